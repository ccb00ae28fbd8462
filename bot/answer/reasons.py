"""Say in plain words why a reply was sure, unsure or a decline. No page is named or quoted."""

from bot.answer.deciding import Decision
from bot.answer.verified.matching import LIKELY
from bot.store.answers import StoredAnswer
from knowledge.document import VERIFIED

_OF_A_FINDING = {
    "nothing": "The search found no passage at all, among the pages that its readers may see.",
    "too_low": "Nothing came near: {figures} For this search, even a guess needed {least}.",
    "doubtful": "The best passage may hold the answer, but that is in doubt: {figures} "
    "For this search, {least} was enough to show it as a guess.",
    "no_subject": "The question names no subject, so no passage can surely answer it, although "
    "{figures}",
    "unknown_subject": "The question is about something that no page names, so the best passage "
    "may be about something else, although {figures}",
    "confident": "The best passage very probably holds the answer: {figures}",
    "model_saw_none": "The chat model read the best passages, and gave no answer that they "
    "support. It may have missed one, so read them. For the search, {figures}",
}
_WRITTEN = (
    "The chat model read the best passages, and found the answer in them. The model decides that, "
    "and the search only has to come near. For the search, {figures}"
)
_IN_PARTS = (
    "The message held several questions, and at least one had a sure answer. "
    "For the message as a whole, {figures}"
)
_REQUESTS = {
    "links": "a request for a page",
    "summary": "a request to sum up a page",
    "changes": "a request for a page's changes",
    "contact": "a question about whom to ask",
    "abilities": "a question about the bot itself",
    "thread_summary": "a request to sum up the thread",
    "wrong": "a complaint about the answer before, so the next best was looked for",
    "person": "a request for a person",
}


def outcome(status: str, *, is_unsure: bool) -> str:
    """The kind of reply, in a word."""
    return "unsure" if is_unsure else {"answered": "sure", "error": "failed"}.get(status, status)


def why(stored: StoredAnswer) -> str:
    if stored.status == "error":
        return "Something failed before there was an answer."
    if stored.review:
        return f"Its subject is sensitive ({stored.review.subject}), so an expert must check it."
    confidence, cited = stored.trace.confidence, stored.used("cited", "lost")
    if stored.trace.decision and confidence is not None:
        return _of_a_search(stored, confidence, Decision(**stored.trace.decision))
    if stored.intent not in ("question", "command"):
        return f"The message was read as {_REQUESTS.get(stored.intent, 'no question')}."
    if confidence is not None and any(each.source == VERIFIED for each in cited):
        return (
            f"A verified answer {'may fit' if stored.is_unsure else 'fits'} the question. The "
            f"chance of that was {confidence:.2f} on a scale from 0 to 1. From {LIKELY:.2f}, it "
            "is a sure reply by itself."
        )
    return "The threshold that it was measured against was not recorded."


def _of_a_search(stored: StoredAnswer, confidence: float, decision: Decision) -> str:
    limits = decision.threshold, decision.least
    digits = 4 if any(f"{confidence:.2f}" == f"{each:.2f}" for each in limits) else 2
    purpose, limit = "a sure reply", decision.threshold
    if stored.is_by_model or decision.finding == "model_saw_none":
        purpose, limit = "asking the model", decision.least
    figures = (
        f"the confidence was {confidence:.{digits}f} on a scale from 0 to 1, and the threshold "
        f"for {purpose} is {limit:.{digits}f}."
    )
    words = _OF_A_FINDING[decision.finding]
    if stored.is_by_model:
        words = _WRITTEN
    elif stored.status == "answered" and not stored.used("cited", "lost"):
        words = "The glossary explains the term. No page added a sure answer: {figures}"
    elif stored.status == "answered" and decision.finding != "confident":
        words = _IN_PARTS
    elif not stored.shows_passages and decision.finding in ("confident", "doubtful"):
        words = "The best passages held nothing that could be quoted, and {figures}"
    return words.format(figures=figures, least=f"{decision.least:.{digits}f}")
