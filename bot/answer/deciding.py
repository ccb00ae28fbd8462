"""The one place that chooses the reply to a question: sure, unsure or none, from what, and why.

Pure functions. `compose` puts the choice into words, and `reasons` explains it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

from bot.answer.excerpts import excerpts
from bot.answer.finding import Findings, Found
from bot.answer.quote.spots import Pinpointed
from bot.answer.settings import AnswerSettings
from bot.answer.types import Answer, Finding, Reason
from bot.answer.verified import CLEAR, LIKELY, Match
from knowledge.document import Hit
from knowledge.search.query import Doubt, Query, Ranked, in_turns
from knowledge.text import english, keywords
from knowledge.text.cases import Case
from knowledge.text.glossary import Entry

_FOR_A_WRITER = 0.75  # Of the confidence that a guess needs. Nonsense stays under that.
_WHILE_LEARNING = 0.06  # A better page may be out of reach, so a sure reply needs more confidence.
_ROOM_TO_SPARE = 0.5  # Of the way from the threshold to certainty.
_WORTH_A_GUESS = ("doubtful", "no_subject", *get_args(Doubt))


@dataclass(frozen=True)
class Decision:
    """What a reply is made of, and why. With none of it, the question is declined."""

    finding: Finding
    verified: Sequence[Match] = ()
    write_from: Ranked | None = None
    """For the chat model. If it fails, the reply is as it would be without one."""
    quote_from: Sequence[Pinpointed] = ()
    """The searches that have a sure answer."""
    guess_from: Pinpointed | None = None
    unanswered: Sequence[str] = ()
    """Those of the message's questions for which there is nothing to quote."""
    meanings: Sequence[Entry] = ()

    @property
    def shown(self) -> list[Pinpointed]:
        """The searches whose passages a reply with no chat model quotes."""
        return [*self.quote_from, *filter(None, [self.guess_from])]

    @property
    def open_cases(self) -> tuple[Case, ...]:
        """Those that the answer differs by, if nothing says which is meant."""
        of_answers = (case for each in self.verified for case in each.open_cases)
        return tuple(dict.fromkeys([*of_answers, *(c for e in self.shown for c in e.open_cases)]))


def decide(
    found: Findings,
    settings: AnswerSettings,
    for_the_writer: Callable[[Sequence[Hit]], Sequence[Hit]] = lambda _: (),
    only_if: Callable[[Sequence[Hit]], bool] = bool,
) -> Decision:
    """The first case that holds decides.

    `for_the_writer` gives the hits that a chat model may see. Hits that fail `only_if` go unused.
    """
    whole, *parts = (_as_far_as_wanted(each, only_if) for each in (found.whole, *found.parts))
    pages, match, meanings = whole.pages, whole.verified, found.meanings
    finding = finding_on(pages, settings)
    sure = [pages] if finding == "confident" else []
    verified_parts = [each.verified for each in parts if each.verified and _answers_only(each)]
    open_parts = [each.pages for each in parts if not _answers_only(each)]
    sure_parts = [each for each in open_parts if is_sure(each, settings)]
    unanswered = [each.query.text for each in open_parts if each not in sure_parts]

    def to_write(ranked: Ranked) -> Ranked | None:
        is_worth_it = _has_any(ranked) and ranked.confidence >= _least_to_write(ranked, settings)
        hits = for_the_writer(ranked.hits) if is_worth_it else ()
        return replace(ranked, hits=hits) if hits else None

    if verified_parts:
        rest = to_write(_as_one(open_parts)) if open_parts else None
        return Decision("in_parts", verified_parts, rest, sure_parts, unanswered=unanswered)
    if match and whole.is_settled:
        return Decision("verified", [match, *match.beside])
    if match and match.chance >= LIKELY and sure and not meanings:  # It may correct that page.
        return Decision("verified_above", [match], quote_from=sure)
    if match and not sure and not meanings:
        is_a_long_shot = match.chance < LIKELY and is_near(pages, settings)
        return Decision("verified_maybe", [match], guess_from=pages if is_a_long_shot else None)
    for_writing = to_write(found.research.ahead_of(pages.rows_first) if pages.hits else pages)
    if sure and pages.is_worked_out and len({each.hit.passage.id for each in pages.table}) > 1:
        for_writing = None  # A model would count or compare only the part that it is given.
    if sure_parts:
        return Decision("in_parts", (), for_writing, sure_parts, unanswered=unanswered)
    if sure or meanings:
        return Decision(finding if sure else "glossary", (), for_writing, sure, meanings=meanings)
    return Decision(
        finding, (), for_writing, guess_from=pages if is_near(pages, settings) else None
    )


def finding_on(found: Ranked, settings: AnswerSettings) -> Finding:
    """What one search of the pages has earned by itself."""
    if not _has_any(found):
        return "nothing"
    if found.confidence < _least_to_guess(found, settings):
        return "too_low"
    if not excerpts(found.hits[0].passage.text):
        return "unquotable"
    if found.confidence < _threshold(found, settings):
        return "doubtful"
    if found.doubt:
        return found.doubt
    return "confident" if keywords.terms(found.query.standalone) else "no_subject"


def is_sure(found: Ranked, settings: AnswerSettings) -> bool:
    return finding_on(found, settings) == "confident"


def is_near(found: Ranked, settings: AnswerSettings) -> bool:
    """True if the best hit is worth showing, at least as a guess."""
    return finding_on(found, settings) in ("confident", *_WORTH_A_GUESS)


def reason_for(decision: Decision, found: Ranked, settings: AnswerSettings) -> Reason:
    """The decision as a trace keeps it."""
    least = _least_to_write if decision.write_from else _least_to_guess
    limits = _threshold(found, settings), least(found, settings)
    return Reason(decision.finding, *limits, used_thread=bool(found.query.context))


def is_beyond_doubt(answer: Answer) -> bool:
    """True if it cleared its threshold with room to spare, and nothing fell back."""
    if answer.status != "answered" or {"search", "learning", "rerank"} & {*answer.degraded}:
        return False
    if answer.verified:
        return answer.confidence >= CLEAR
    if not answer.decision:
        return answer.intent != "contact"
    least = answer.decision.threshold
    return answer.confidence >= least + (1 - least) * _ROOM_TO_SPARE


def _threshold(found: Ranked, settings: AnswerSettings) -> float:
    usual = settings.thresholds.get(found.reranker, found.scale.sure)
    return usual + _WHILE_LEARNING * (1 - usual) if "learning" in found.degraded else usual


def _least_to_guess(found: Ranked, settings: AnswerSettings) -> float:
    return min(found.scale.near, _threshold(found, settings))


def _least_to_write(found: Ranked, settings: AnswerSettings) -> float:
    """The model judges for itself, so only the hopeless is kept from it, unless an admin says."""
    return settings.thresholds.get(found.reranker, found.scale.near * _FOR_A_WRITER)


def _has_any(found: Ranked) -> bool:
    return bool(found.hits) and any(map(str.isalnum, found.query.standalone))


def _as_far_as_wanted(found: Found, only_if: Callable[[Sequence[Hit]], bool]) -> Found:
    pages, match = found.pages, found.verified
    return Found(
        pages if only_if(pages.hits) else replace(pages, hits=()),
        match if match and only_if([match.hit]) else None,
    )


def _answers_only(part: Found) -> bool:
    """True if a verified answer fits this part, and was not written for several questions."""
    saved = part.verified.answer.question if part.verified else ""
    return part.is_settled and not english.questions_in(saved)


def _as_one(parts: Sequence[Ranked]) -> Ranked:
    """For a chat model that is to answer all these questions: their hits take turns."""
    hits = in_turns(each.hits for each in parts)
    asked = Query(" ".join(each.query.text for each in parts))
    return replace(max(parts, key=lambda each: each.confidence), query=asked, hits=hits)
