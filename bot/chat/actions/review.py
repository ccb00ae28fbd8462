"""On a sensitive subject, an answer is a draft until an expert approves or edits it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot.answer import wording
from bot.answer.types import Answer
from bot.app import App
from bot.chat import audience, buttons
from bot.chat.actions.handover import names
from bot.chat.actions.press import MAX_TYPED, NOT_YOURS, Press
from bot.chat.audience import Viewer
from bot.chat.context import ReplyContext
from bot.chat.platform import Button, Field, Place, Platform, Reply
from bot.chat.record import restore
from bot.store import answers, controls, inbox
from bot.store.answers import StoredAnswer
from bot.store.controls import Subject
from bot.store.inbox import Sent
from knowledge.errors import ChatError
from knowledge.text import keywords

_HELD = "An expert checks my answers about {subject} first."
_WAITING = f"{_HELD} I've sent them a draft, and will post it once they approve."
_OUTDATED = "A page changed while my answer was being checked. Please ask again."
_DECIDED = Reply("That draft has been dealt with already.")


def subject_of(subjects: Sequence[Subject], answer: Answer) -> Subject | None:
    """The first whose words stand in the question, the answer or the headings that it cites."""
    if not subjects or not answer.quoted:
        return None
    cited = [citation.hit.passage for citation in answer.quoted]
    headings = [words for each in cited for words in (each.title, *each.headings)]
    said = set(keywords.terms(" ".join([answer.query, answer.text, *headings])))
    for subject in subjects:
        phrases = filter(None, (set(keywords.terms(each)) for each in subject.words))
        if any(phrase <= said for phrase in phrases):
            return subject
    return None


async def hold(
    errand: ReplyContext, subject: Subject, stored: StoredAnswer, answer: Answer
) -> Reply:
    """Store the draft, and return what the asker is told meanwhile."""
    app, key = errand.app, stored.id
    experts = await _able(app, errand.platform, subject.experts, stored)
    stored = replace(
        stored, trace={**stored.trace, "subject": subject.name, "experts": subject.experts}
    )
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
        await _send_drafts(app, errand.platform, experts, stored, answer)
    return reply


async def notice_if_held(app: App, key: str) -> Reply | None:
    """For a second attempt at a reply: the first may have sent its draft to the experts already."""
    stored = await app.catalog.read(answers.load, key)
    if stored and stored.review == "waiting" and stored.trace.get("drafts"):
        return Reply(_WAITING.format(subject=stored.trace["subject"]))
    return None


async def consent(press: Press) -> Reply | None:
    app, stored = press.app, press.stored
    if not press.is_by_asker:
        return NOT_YOURS
    if stored.review != "consent":
        return Reply("I've sent it already.")
    answer = await restore(app, stored, (press.presser.reader,))
    experts = await _able(app, press.platform, await _experts(press), stored)
    if not answer or not experts:
        return Reply(_OUTDATED)
    await _send_drafts(app, press.platform, experts, stored, answer)
    waiting = Reply(_WAITING.format(subject=stored.trace["subject"]))
    if not press.sent.reply_id:
        return replace(waiting, closes=True)
    await press.platform.replace(Place.of(press.sent), press.sent.reply_id, waiting)
    return None


async def approve(press: Press) -> Reply | None:
    if refusal := await _refusal(press):
        return refusal
    app, stored = press.app, press.stored
    answer = await restore(app, stored, await audience.of_reply(app, press.platform, press.sent))
    if not answer:
        await void(app, press.platform, stored, press.sent)
        return None
    is_edited = bool(press.typed) and press.typed.split() != stored.text.split()
    answer.text = press.typed if is_edited else stored.text
    who = press.presser.person.name or press.presser.email or "an expert"
    note = f"{'Edited' if is_edited else 'Approved'} by {who}."
    reply = buttons.reply_for(answer, is_sure=True, is_private=False, note=note)
    approved = replace(stored, text=answer.text, review="edited" if is_edited else "approved")
    await _conclude(app, press.platform, approved, press.sent, reply, f"{note} I've posted it.")
    return None


async def reject(press: Press) -> Reply | None:
    if refusal := await _refusal(press):
        return refusal
    reply = Reply(
        "An expert did not approve my answer to this, so I won't post it.",
        buttons=(buttons.ask_a_person(press.stored.id),),
    )
    rejected = replace(press.stored, review="rejected")
    await _conclude(press.app, press.platform, rejected, press.sent, reply, "It was rejected.")
    return None


async def void(app: App, platform: Platform, stored: StoredAnswer, sent: Sent | None) -> None:
    """For a draft whose pages or readers have changed, or whose asker was never told of it."""
    voided, outcome = replace(stored, text="", review="rejected"), "It is out of date."
    await _conclude(app, platform, voided, sent, Reply(_OUTDATED), outcome)


async def close_drafts(platform: Platform, stored: StoredAnswer, outcome: str) -> None:
    for channel, draft_id in stored.trace.get("drafts", ()):
        with suppress(ChatError):
            place = Place.at(stored.platform, channel)
            await platform.replace(place, draft_id, Reply(f"This draft is closed. {outcome}"))


async def _experts(press: Press) -> list[str]:
    """The subject's present ones. If it is no longer sensitive, those that it had."""
    trace = press.stored.trace
    subjects = await press.app.catalog.read(controls.subjects)
    present = (each.experts for each in subjects if each.name == trace.get("subject"))
    return next(present, trace.get("experts", []))


async def _refusal(press: Press) -> Reply | None:
    """Presses on one answer take turns, so two experts cannot both decide."""
    is_expert = press.presser.is_member and press.presser.is_among(frozenset(await _experts(press)))
    if not is_expert or press.stored.review in ("", "consent"):
        return NOT_YOURS
    return None if press.stored.review == "waiting" else _DECIDED


async def _able(
    app: App, platform: Platform, experts: list[str], stored: StoredAnswer
) -> list[Viewer]:
    """Those who may read all that the draft rests on."""
    pages = stored.rests_on
    return [
        each
        for each in await audience.named(app, platform, experts)
        if await app.catalog.read(answers.may_see, pages, (each.reader,), app.pipeline.sources)
    ]


async def _send_drafts(
    app: App, platform: Platform, experts: list[Viewer], stored: StoredAnswer, answer: Answer
) -> None:
    asked = f"Someone asked {wording.literal(stored.question, 400)}. Shall I post this answer?"
    draft = Reply(
        f"{asked}\n\n{answer.text}",
        replace(answer, degraded=[]),
        field=Field("Edit it here, if need be", answer.text * (len(answer.text) <= MAX_TYPED)),
        buttons=(Button("Approve", "approve", stored.id), Button("Reject", "reject", stored.id)),
    )
    told = await audience.tell_each(platform, experts, draft)
    await app.catalog.write(answers.await_review, stored.id, told)


async def _conclude(
    app: App,
    platform: Platform,
    stored: StoredAnswer,
    sent: Sent | None,
    reply: Reply,
    outcome: str,
) -> None:
    """The reply takes the place of the notice, and the outcome that of each expert's draft."""
    if sent and sent.reply_id:
        await platform.replace(Place.of(sent), sent.reply_id, reply)
    elif sent:
        place = await platform.private_place(sent.message)
        reply_id = await platform.post(place, reply)
        await app.catalog.write(inbox.move_reply, stored.id, place.channel, reply_id)
    await app.catalog.write(answers.revise, stored)
    await close_drafts(platform, stored, outcome)
    if sent and sent.reply_id and stored.text:  # An edit notifies nobody.
        asker = (await platform.person(sent.message.asker),) if sent.in_channel else ()
        with suppress(ChatError):
            await platform.post(
                Place.of(sent), Reply("An expert has looked: see above.", people=asker)
            )
