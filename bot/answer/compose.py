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
from bot.answer.quote.spots import Pinpointed
from bot.answer.types import Citation, Written
from bot.answer.verified import Match
from bot.answer.write import writer
from bot.answer.write.judges import ClaimCheck, judge_named
from bot.answer.write.pack import MAX_PASSAGES, pack
from ingest.formats.writing import escaped
from knowledge.catalog.sources import first_sync_time_left
from knowledge.models.chat import Chat
from knowledge.search.query import Ranked, best_of_each_page
from knowledge.text import asking, keywords, small_talk

_CLOSEST = 3
_NOTHING = Written("", [])


async def compose(decision: Decision, inquiry: Inquiry, *, is_deep: bool) -> Written:
    """The reply, with whatever a chat model was given for it."""
    meanings = wording.meanings(decision.meanings)
    is_an_order = asking.deed_in(small_talk.without_greeting(inquiry.question.text))
    refusal = Written(wording.CANNOT_ACT if is_an_order else "", [])
    with inquiry.ledger.timed("write"):
        attempt = _NOTHING
        if decision.write_from:
            for opening in filter(None, (refusal.text, meanings)):
                inquiry.watcher.text(f"{opening}\n\n")
            attempt = await write(decision.write_from, inquiry, is_deep=is_deep)
        reply = _sure(decision, attempt, inquiry)
    if meanings:
        reply = _followed_by(Written(meanings, []), reply)
    if not reply.text:
        reply = await _unsure_or_none(decision, attempt, inquiry)
    has_read_them = attempt.is_by_model or attempt.is_the_models_decline
    return replace(
        attempt if has_read_them else replace(attempt, given=()),
        text=_followed_by(refusal, reply).text,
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
        written = await writer.write(
            chat, asked, extracts, check, show, watch, inquiry.searcher.situation
        )
        if written.unverified or check.has_failed:
            ledger.failures["verify"] = None
        return written

    written = await inquiry.with_the_chat_model("write", seconds, checked) or _NOTHING
    if isinstance(error := ledger.failures.get("write"), writer.UnsupportedError):
        written = replace(written, unverified=error.unverified)
    return replace(written, given=[hit for each in extracts for hit in each.hits], dropped=dropped)


def quotations(searches: Sequence[Pinpointed]) -> list[Quotation]:
    """What a sure reply quotes. Several searches share the room, each passing on the rest."""
    chosen: dict[str, Quotation] = {}
    for n, found in enumerate(searches):
        room = (MAX_CHARACTERS - length([*chosen.values()])) // (len(searches) - n)
        for own in quote(found, room):
            if earlier := chosen.get(own.hit.passage.id):
                own = earlier.only(earlier.shown | own.shown).opened_by(own.opening)
            chosen[own.hit.passage.id] = own
    return list(chosen.values())


def _sure(decision: Decision, attempt: Written, inquiry: Inquiry) -> Written:
    """All that is sure. The text is empty if nothing is."""
    if decision.finding in ("verified_above", "verified_maybe"):
        return _NOTHING
    reply, found, unanswered = attempt, decision.write_from, decision.unanswered
    if attempt.is_by_model:
        unanswered = ()  # The model has named them itself.
        if attempt.was_uncited:  # Such a model often misreads, in ways that the check cannot see.
            chosen = quotations(decision.quote_from) or _guessed(decision)
            reply = _above_the_pages(attempt, chosen, is_sure=True)
    elif attempt.is_the_models_decline:
        unanswered = [found.query.text] if found and decision.verified else ()
    elif chosen := quotations(decision.quote_from):
        reply, found = Written(render(chosen), citations_of(chosen)), decision.quote_from[0]
    if found and inquiry.parts.settings.show_conflicts:
        reply = caveats.with_rival(
            reply, found.query.standalone, found.hits, inquiry.searcher.situation
        )
    reply = caveats.with_warning(reply)
    if not attempt.is_by_model and (reply.text or decision.verified):
        reply = _followed_by(Written(wording.depends_on(decision.open_cases), []), reply)
    for match in decision.verified:  # After the pages, which may have been streamed.
        reply = _followed_by(reply, _verified(match, len(reply.citations) + 1))
    return _followed_by(reply, Written("\n\n".join(map(wording.unanswered, unanswered)), []))


async def _unsure_or_none(decision: Decision, attempt: Written, inquiry: Inquiry) -> Written:
    reply = Written(
        wording.DECLINE_IN_CHANNEL if inquiry.question.in_channel else wording.DECLINE, []
    )
    if decision.verified and (chosen := _guessed(decision)):  # The answer is only a long shot.
        reply = _as_a_guess(chosen)
        similar = _verified(decision.verified[0], len(chosen) + 1, is_sure=False)
        reply = _followed_by(reply, _followed_by(Written(wording.ANOTHER_QUESTION, []), similar))
    elif decision.verified:
        similar = _verified(decision.verified[0], 1, is_sure=False)
        reply = _followed_by(Written(wording.MAY_FIT, []), similar)
        reply = _above_the_pages(reply, quotations(decision.quote_from), is_sure=False)
    elif attempt.is_the_models_decline and (found := decision.write_from):
        asked, nearest = found.query.standalone, best_of_each_page(found.hits)[:_CLOSEST]
        close = [h for h in nearest if h.relevance >= found.scale.close and h.share_of(asked)]
        reply = replace(reply, closest=close)
    elif chosen := _guessed(decision):
        reply = _as_a_guess(chosen)
    text, searcher = reply.text, inquiry.searcher
    if contact := inquiry.parts.settings.help_contact.rstrip("."):
        text += ("\n\n" if reply.citations else " ") + f"You can ask {contact}."
    if left := await searcher.snapshot.catalog.read(first_sync_time_left, searcher.sources):
        text += f"\n\nI am still reading the pages ({left}), so try again later."
    return replace(reply, text=text, is_sure=False)


def _guessed(decision: Decision) -> list[Quotation]:
    found = decision.guess_from
    return guess(found) if found else []


def _as_a_guess(chosen: Sequence[Quotation]) -> Written:
    return Written(f"{wording.UNSURE}\n\n{render(chosen, numbers=())}", citations_of(chosen))


def _above_the_pages(reply: Written, chosen: Sequence[Quotation], *, is_sure: bool) -> Written:
    """The reply and then the quotations, unless it has all their words already."""
    said = set(keywords.terms(reply.text))
    if all(said.issuperset(keywords.terms(" ".join(each.said))) for each in chosen):
        return reply
    cited = {each.hit.passage.id for each in reply.citations}
    new = citations_of([e for e in chosen if e.hit.passage.id not in cited], len(cited) + 1)
    numbers = {each.hit.passage.id: each.n for each in (*reply.citations, *new)}
    quoted = render(chosen, [numbers[each.hit.passage.id] for each in chosen if is_sure])
    return _followed_by(reply, Written(f"The pages say:\n\n{quoted}", new))


def _verified(match: Match, n: int, *, is_sure: bool = True) -> Written:
    """The answer word for word, as citation n. Nobody has verified that a guess fits."""
    answer = match.answer
    standing = [f"{wording.standing(answer)} [{n}]"] if is_sure else []
    return Written(
        "\n\n".join([f"**{escaped(answer.question)}**", without_pictures(answer.text), *standing]),
        [Citation(n, match.hit, answer.text, answer)],
        other_pages=tuple(each.page for each in answer.pages if each.limits_readers),
    )


def _followed_by(first: Written, second: Written) -> Written:
    return Written(
        "\n\n".join(filter(None, (first.text, second.text))),
        [*first.citations, *second.citations],
        other_pages=(*first.other_pages, *second.other_pages),
    )
