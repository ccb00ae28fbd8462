"""On a sensitive subject, an answer is a draft until an expert approves or edits it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.answer import wording
from bot.answer.types import Answer
from bot.app import App
from bot.conversation import audience, buttons
from bot.conversation.audience import Viewer
from bot.conversation.errand import Errand
from bot.conversation.handover import names
from bot.conversation.platform import Button, Field, Place, Platform, Reply
from bot.conversation.press import MAX_TYPED, NOT_YOURS, Press
from bot.conversation.record import restore
from knowledge.catalog import answers, controls, inbox
from knowledge.catalog.answers import Record
from knowledge.catalog.controls import Subject
from knowledge.errors import ChatError
from knowledge.index import keywords

_HELD = "An expert checks my answers about {subject} first."
_WAITING = f"{_HELD} I've sent them a draft, and will post it once they approve."
_OUTDATED = "A page changed while my answer was being checked. Please ask again."
_DECIDED = Reply("That draft has been dealt with already.", closes=True)


def subject_of(subjects: Sequence[Subject], answer: Answer) -> Subject | None:
    """The first whose words stand in the question, the answer or the headings that it cites."""
    if not subjects or answer.status != "answered":
        return None
    cited = [citation.hit.passage for citation in answer.citations]
    headings = [words for each in cited for words in (each.title, *each.headings)]
    said = set(keywords.terms(" ".join([answer.query, answer.text, *headings])))
    for subject in subjects:
        phrases = filter(None, (set(keywords.terms(each)) for each in subject.words))
        if any(phrase <= said for phrase in phrases):
            return subject
    return None


async def hold(errand: Errand, subject: Subject, stored: Record, answer: Answer) -> Reply:
    """Store the draft, and return what the asker is told meanwhile."""
    app, key = errand.app, stored.id
    experts = await _able(app, errand.platform, subject, stored)
    stored = replace(stored, trace={**stored.trace, "subject": subject.name})
    held = _HELD.format(subject=subject.name)
    if not experts:
        stored = replace(stored, review="rejected")
        reply = Reply(f"{held} None can check this one.", buttons=(buttons.ask_a_person(key),))
    elif stored.privacy == "private":
        stored = replace(stored, review="consent")
        reply = Reply(
            f"{held} May I send your question to {names(experts)}, without your name?",
            buttons=(Button("Send it", "consent", key),),
        )
    else:
        stored, reply = (
            replace(stored, review="waiting"),
            Reply(_WAITING.format(subject=subject.name)),
        )
    await app.catalog.write(answers.save, stored, answer.generation)
    if stored.review == "waiting":
        await _send_drafts(errand.platform, experts, stored, answer)
    return reply


async def consent(press: Press) -> Reply | None:
    app, stored = press.app, press.stored
    if not press.is_by_asker:
        return NOT_YOURS
    if stored.review != "consent":
        return Reply("I've sent it already.")
    subject, answer = await _subject(press), await restore(app, stored, (press.presser.reader,))
    experts = await _able(app, press.platform, subject, stored) if subject else []
    if not answer or not experts:
        return Reply(_OUTDATED)
    await _send_drafts(press.platform, experts, stored, answer)
    await app.catalog.write(answers.advance, stored.id, ["consent"], "waiting")
    waiting = Reply(_WAITING.format(subject=stored.trace["subject"]))
    if not press.sent.reply_id:
        return replace(waiting, closes=True)
    await press.platform.replace(Place.of(press.sent), press.sent.reply_id, waiting)
    return None


async def approve(press: Press) -> Reply:
    if refusal := await _refusal(press):
        return refusal
    app, stored = press.app, press.stored
    answer = await restore(app, stored, await audience.of_reply(app, press.platform, press.sent))
    if not answer:
        await _conclude(press, replace(stored, review="rejected"), Reply(_OUTDATED))
        return Reply("Its pages or its readers have changed, so I did not post it.", closes=True)
    is_edited = bool(press.typed) and press.typed.split() != stored.text.split()
    answer.text = press.typed if is_edited else stored.text
    who = press.presser.person.name or press.presser.email or "an expert"
    note = f"{'Edited' if is_edited else 'Approved'} by {who}."
    reply = buttons.reply_for(answer, is_sure=True, is_private=False, note=note)
    approved = replace(stored, text=answer.text, review="edited" if is_edited else "approved")
    await _conclude(press, approved, reply)
    return Reply("Thanks. I've posted it.", closes=True)


async def reject(press: Press) -> Reply:
    if refusal := await _refusal(press):
        return refusal
    reply = Reply(
        "An expert did not approve my answer to this, so I won't post it.",
        buttons=(buttons.ask_a_person(press.stored.id),),
    )
    await _conclude(press, replace(press.stored, review="rejected"), reply)
    return Reply("Thanks. I've told them that there is no approved answer.", closes=True)


async def _subject(press: Press) -> Subject | None:
    subjects = await press.app.catalog.read(controls.subjects)
    return next((each for each in subjects if each.name == press.stored.trace.get("subject")), None)


async def _refusal(press: Press) -> Reply | None:
    """Presses on one answer take turns, so two experts cannot both decide."""
    subject = await _subject(press)
    is_expert = (
        subject and press.presser.is_member and press.presser.is_among(frozenset(subject.experts))
    )
    if not is_expert or press.stored.review in ("", "consent"):
        return NOT_YOURS
    return None if press.stored.review == "waiting" else _DECIDED


async def _able(app: App, platform: Platform, subject: Subject, stored: Record) -> list[Viewer]:
    """The subject's experts who may read all that the draft rests on."""
    pages = stored.pages("cited", "given" if stored.output_tokens else "cited")
    return [
        each
        for each in await audience.named(app, platform, subject.experts)
        if await app.catalog.read(answers.may_see, pages, (each.reader,), app.pipeline.sources)
    ]


async def _send_drafts(
    platform: Platform, experts: list[Viewer], stored: Record, answer: Answer
) -> None:
    asked = f"Someone asked {wording.literal(stored.question, 400)}. Shall I post this answer?"
    draft = Reply(
        f"{asked}\n\n{answer.text}",
        replace(answer, degraded=[]),
        field=Field("Edit it here, if need be", answer.text * (len(answer.text) <= MAX_TYPED)),
        buttons=(Button("Approve", "approve", stored.id), Button("Reject", "reject", stored.id)),
    )
    for expert in experts:
        await platform.tell(expert.person.id, draft)


async def _conclude(press: Press, stored: Record, reply: Reply) -> None:
    """The reply takes the place of the notice. An edit notifies nobody, so a line follows it."""
    catalog, platform, sent = press.app.catalog, press.platform, press.sent
    if sent.reply_id:
        await platform.replace(Place.of(sent), sent.reply_id, reply)
    else:
        place = await platform.private_place(sent.message)
        await catalog.write(
            inbox.move_reply, stored.id, place.channel, await platform.post(place, reply)
        )
    await catalog.write(answers.revise, stored)
    if sent.reply_id:
        asker = (await platform.person(sent.message.asker),) if sent.in_channel else ()
        with suppress(ChatError):
            await platform.post(
                Place.of(sent), Reply("An expert has looked: see above.", people=asker)
            )
