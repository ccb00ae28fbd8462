"""Decide what kind of reply a search has earned: a sure one, an unsure one, or none."""

from dataclasses import dataclass
from typing import Literal

from bot.answer.settings import AnswerSettings
from knowledge.search import fitted
from knowledge.search.query import KEYWORDS, Retrieval
from knowledge.text import keywords


@dataclass(frozen=True)
class Scale:
    """What the numbers of one kind of reranker mean."""

    sure: float
    near: float
    """The confidence from which the best hit is shown as a guess, unless a fit has its own."""
    close: float
    """The relevance from which a page is listed as close, when a chat model finds no answer."""
    rival: float
    """Another hit is quoted beside the best if its relevance is at least this share of that's."""
    filler: float
    """Likewise, while the reply is still short."""


# By provider. Those for keywords were tuned on the german and chinese sets, and the local shares
# on the handbooks. Cohere's are unmeasured.
_SCALES = {
    "local": Scale(fitted.SURE, near=0.2, close=0.2, rival=0.45, filler=0.04),
    "cohere": Scale(0.2, near=0.08, close=0.08, rival=0.9, filler=0.9),
    KEYWORDS: Scale(0.3, near=0.25, close=0.25, rival=1.0, filler=1.0),
}
_FOR_A_WRITER = 0.75  # Of `near`. Nonsense stays under that.


Finding = Literal[
    "nothing", "too_low", "no_subject", "unknown_subject", "doubtful", "confident", "model_saw_none"
]


@dataclass(frozen=True)
class Decision:
    """What was made of one search, and against which numbers. A trace puts it into words."""

    finding: Finding
    threshold: float
    least: float
    """Below this confidence, nothing is shown and the chat model is not asked."""


def decide(settings: AnswerSettings, found: Retrieval, *, has_writer: bool) -> Decision:
    sure_from, least = threshold(settings, found.reranker), _least(settings, found)
    if has_writer:
        screen = _least(settings, found, _FOR_A_WRITER)
        least = min(least, max(screen, settings.thresholds.get(found.reranker, 0)))
    finding: Finding = "confident"
    if not _has_any(found):
        finding = "nothing"
    elif found.confidence < least:
        finding = "too_low"
    elif found.confidence < sure_from:
        finding = "doubtful"
    elif not is_sure(settings, found):
        finding = "unknown_subject" if found.is_unknown_subject else "no_subject"
    return Decision(finding, sure_from, least)


def scale_of(reranker: str) -> Scale:
    return _SCALES[reranker.partition(":")[0]]


def threshold(settings: AnswerSettings, reranker: str) -> float:
    """The confidence from which a reply is sure."""
    return settings.thresholds.get(reranker, scale_of(reranker).sure)


def is_near(settings: AnswerSettings, found: Retrieval, leniency: float = 1.0) -> bool:
    """True if the best hit is worth showing as a guess."""
    return _has_any(found) and found.confidence >= _least(settings, found, leniency)


def is_sure(settings: AnswerSettings, found: Retrieval) -> bool:
    """True if the best hit clears the threshold.

    It is never True for a question that names no subject, or a subject that no page names.
    """
    has_subject = bool(keywords.terms(found.query.standalone)) and not found.is_unknown_subject
    is_confident = found.confidence >= threshold(settings, found.reranker)
    return is_near(settings, found) and is_confident and has_subject


def is_worth_writing(settings: AnswerSettings, found: Retrieval) -> bool:
    """True if the hits should go to the chat model.

    The model judges for itself, so only hopeless results are kept from it, unless the settings give
    a threshold.
    """
    is_hopeless = not is_near(settings, found, _FOR_A_WRITER)
    return not is_hopeless and found.confidence >= settings.thresholds.get(found.reranker, 0)


def _least(settings: AnswerSettings, found: Retrieval, leniency: float = 1.0) -> float:
    near = scale_of(found.reranker).near if found.near is None else found.near
    return min(near * leniency, threshold(settings, found.reranker))


def _has_any(found: Retrieval) -> bool:
    return bool(found.hits) and any(map(str.isalnum, found.query.standalone))
