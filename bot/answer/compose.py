"""Put a decision into words: verified answers, and the pages as written up or as quoted."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.answer import caveats, wording
from bot.answer.deciding import Decision
from bot.answer.disarming import without_pictures
from bot.answer.parts import Inquiry
from bot.answer.quote.quotation import Quotation, citations_of, length, render
from bot.answer.quote.selection import MAX_CHARACTERS, guess, quote
from bot.answer.types import Citation, Written
from bot.answer.verified import Match
from bot.answer.write import writer
from bot.answer.write.judges import ClaimCheck, judge_named
from bot.answer.write.pack import MAX_PASSAGES, pack
from ingest.formats.writing import escaped
from knowledge.catalog.sources import first_sync_time_left
from knowledge.models.chat import Chat
from knowledge.search.query import Ranked, best_of_each_page
from knowledge.text import keywords

_CLOSEST = 3
_UNSURE = "I'm not sure that this answers it, but it is the nearest I found:"
_MAY_FIT = "I'm not sure that this answers it, but it was verified for a similar question:"
_DECLINE = "I couldn't find an answer to that in the pages I can see."
_DECLINE_IN_CHANNEL = "I found nothing on that in the pages this channel can see."
_NOTHING = Written("", [])


async def compose(decision: Decision, inquiry: Inquiry, *, is_deep: bool) -> Written:
    """The reply, with whatever a chat model was given for it."""
    meanings = wording.meanings(decision.meanings)
    with inquiry.ledger.timed("write"):
        attempt = _NOTHING
        if decision.write_from:
            if meanings:
                inquiry.watcher.text(f"{meanings}\n\n")
            attempt = await write(decision.write_from, inquiry, is_deep=is_deep)
        reply = await _sure(decision, attempt, inquiry)
    if meanings:
        reply = _followed_by(Written(meanings, []), reply)
    if not reply.text:
        reply = await _unsure_or_none(decision, attempt, inquiry)
    has_read_them = attempt.is_by_model or attempt.is_the_models_decline
    return replace(
        attempt if has_read_them else replace(attempt, given=()),
        text=reply.text,
        citations=reply.citations,
        is_sure=reply.is_sure,
        other_pages=reply.other_pages,
        closest=reply.closest,
    )


async def write(found: Ranked, inquiry: Inquiry, *, is_deep: bool = False) -> Written:
    """Have the chat model answer from these hits. The text is empty if it fails or finds none."""
    parts, ledger, room = inquiry.parts, inquiry.ledger, 2 if is_deep else 1
    timeouts, best = parts.search.timeouts, found.hits[: MAX_PASSAGES * room]
    sections = await inquiry.searcher.neighbours(best, in_section=True)
    extracts, dropped = pack(best, sections, parts.settings.context_tokens * room)
    seconds = ledger.seconds_left - timeouts.quoting
    if not is_deep:  # Deep mode has more to read, and a deadline of its own.
        seconds = min(seconds, timeouts.writing)
    unless_overdue = partial(parts.patience.unless_overdue, seconds=seconds)

    async def checked(chat: Chat) -> Written:
        check = ClaimCheck(judge_named(parts.settings.judge, chat, parts.entailment), timeouts.chat)
        watch = aiter if timeouts.waits_for_writing else unless_overdue
        asked, show = found.query.standalone, inquiry.watcher.text
        written = await writer.write(chat, asked, extracts, check, show, watch)
        if written.unverified or check.has_failed:
            ledger.failures["verify"] = None
        return written

    written = await inquiry.with_the_chat_model("write", seconds, checked) or _NOTHING
    if isinstance(error := ledger.failures.get("write"), writer.UnsupportedError):
        written = replace(written, unverified=error.unverified)
    return replace(written, given=[hit for each in extracts for hit in each.hits], dropped=dropped)


async def quotations(searches: Sequence[Ranked], inquiry: Inquiry) -> list[Quotation]:
    """What a sure reply quotes. Several searches share the room, each passing on the rest."""
    chosen: list[Quotation] = []
    for n, found in enumerate(searches):
        room = (MAX_CHARACTERS - length(chosen)) // (len(searches) - n)
        around = await inquiry.searcher.neighbours(found.hits[:1], in_section=False)
        own = quote(found, around.get(found.hits[0].passage.id, []), room)
        shown = {each.hit.passage.id for each in chosen}
        chosen += [each for each in own if each.hit.passage.id not in shown]
    return chosen


async def _sure(decision: Decision, attempt: Written, inquiry: Inquiry) -> Written:
    """All that is sure. The text is empty if nothing is."""
    if decision.finding == "verified_maybe":
        return _NOTHING
    if decision.finding == "verified_above":
        chosen = await quotations(decision.quote_from, inquiry)
        return caveats.with_warning(_above_the_pages(_verified(decision.verified[0], 1), chosen))
    reply, found, unanswered = attempt, decision.write_from, decision.unanswered
    if attempt.is_by_model:
        unanswered = ()  # The model has named them itself.
        if attempt.was_uncited:  # Such a model often misreads, in ways that the check cannot see.
            chosen = await quotations(decision.quote_from, inquiry) or _guessed(decision)
            reply = _above_the_pages(attempt, chosen)
    elif attempt.is_the_models_decline:
        unanswered = [found.query.text] if found and decision.verified else ()
    elif chosen := await quotations(decision.quote_from, inquiry):
        reply, found = Written(render(chosen), citations_of(chosen)), decision.quote_from[0]
    if found and inquiry.parts.settings.show_conflicts:
        reply = caveats.with_rival(reply, found.query.standalone, found.hits)
    reply = caveats.with_warning(reply)
    for match in decision.verified:  # After the pages, which may have been streamed.
        reply = _followed_by(reply, _verified(match, len(reply.citations) + 1))
    return _followed_by(reply, Written("\n\n".join(map(wording.unanswered, unanswered)), []))


async def _unsure_or_none(decision: Decision, attempt: Written, inquiry: Inquiry) -> Written:
    reply = Written(_DECLINE_IN_CHANNEL if inquiry.question.in_channel else _DECLINE, [])
    if decision.verified:
        reply = _followed_by(Written(_MAY_FIT, []), _verified(decision.verified[0], 1, mark=False))
    elif attempt.is_the_models_decline and (found := decision.write_from):
        asked, nearest = found.query.standalone, best_of_each_page(found.hits)[:_CLOSEST]
        close = [h for h in nearest if h.relevance >= found.scale.close and h.share_of(asked)]
        reply = replace(reply, closest=close)
    elif chosen := _guessed(decision):
        reply = Written(f"{_UNSURE}\n\n{render(chosen, numbers=())}", citations_of(chosen))
    text, searcher = reply.text, inquiry.searcher
    if contact := inquiry.parts.settings.help_contact.rstrip("."):
        text += ("\n\n" if reply.citations else " ") + f"You can ask {contact}."
    if left := await searcher.snapshot.catalog.read(first_sync_time_left, searcher.sources):
        text += f"\n\nI am still reading the pages ({left}), so try again later."
    return replace(reply, text=text, is_sure=False)


def _guessed(decision: Decision) -> list[Quotation]:
    found = decision.guess_from
    return guess(found.query.standalone, found.hits) if found else []


def _above_the_pages(reply: Written, chosen: Sequence[Quotation]) -> Written:
    """The reply and then the quotations, unless it has all their words already."""
    said = set(keywords.terms(reply.text))
    if all(said.issuperset(keywords.terms(" ".join(each.said))) for each in chosen):
        return reply
    cited = {each.hit.passage.id for each in reply.citations}
    new = citations_of([e for e in chosen if e.hit.passage.id not in cited], len(cited) + 1)
    numbers = {each.hit.passage.id: each.n for each in (*reply.citations, *new)}
    quoted = render(chosen, [numbers[each.hit.passage.id] for each in chosen])
    return _followed_by(reply, Written(f"The pages say:\n\n{quoted}", new))


def _verified(match: Match, n: int, *, mark: bool = True) -> Written:
    """The answer word for word, with who verified it and when, as citation n."""
    answer = match.answer
    standing = wording.standing(answer) + (f" [{n}]" if mark else "")
    return Written(
        "\n\n".join([f"**{escaped(answer.question)}**", without_pictures(answer.text), standing]),
        [Citation(n, match.hit, answer.text, answer)],
        other_pages=tuple(each.page for each in answer.pages if each.limits_readers),
    )


def _followed_by(first: Written, second: Written) -> Written:
    return Written(
        "\n\n".join(filter(None, (first.text, second.text))),
        [*first.citations, *second.citations],
        other_pages=(*first.other_pages, *second.other_pages),
    )
