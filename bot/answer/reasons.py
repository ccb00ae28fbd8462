"""Say in plain words why a reply was sure, unsure or a decline. No page is named or quoted."""

from bot.answer.types import Finding, Reason
from bot.answer.verified import CLEAR
from bot.store.answers import StoredAnswer

_WORDS: dict[Finding, str] = {
    "nothing": "The search found no passage at all, among the pages that its readers may see.",
    "too_low": "Nothing came near: {figures} For this search, even a guess needed {least}.",
    "doubtful": "The best passage may hold the answer, but that is in doubt: {figures} "
    "For this search, {least} was enough to show it as a guess.",
    "no_subject": "The question names no subject, so no passage can surely answer it, although "
    "{figures}",
    "unknown_subject": "The question is about something that no page names, so the best passage "
    "may be about something else, although {figures}",
    "another_case": "The passage that fits best is for another place, team or contract than the "
    "one that was asked about, although {figures}",
    "another_time": "The best passage is for another time than the one that was asked about, "
    "although {figures}",
    "unclear_table": "The answer may be in a table, but it is unclear which rows are meant, or no "
    "row fits, although {figures}",
    "confident": "The best passage very probably holds the answer: {figures}",
    "model_saw_none": "The chat model read the best passages, and gave no answer that they "
    "support. It may have missed one, so read them. For the search, {figures}",
    "written": "The chat model read the best passages, and found the answer in them. The model "
    "decides that, and the search only has to come near. For the search, {figures}",
    "unquotable": "The best passage held nothing that could be quoted, and {figures}",
    "in_parts": "The message held several questions, and at least one had a sure answer. "
    "For the message as a whole, {figures}",
    "glossary": "The glossary explains the term. No page added a sure answer: {figures}",
    "verified": "A verified answer fits the question. {chance}",
    "verified_above": "A verified answer may fit the question, and so does a page. {chance}",
    "verified_maybe": "A verified answer may fit the question, and no page surely does. {chance}",
}
_WITH_THE_THREAD = "It was taken for a follow-up, and searched for together with its thread."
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
    if stored.trace.decision and stored.trace.confidence is not None:
        return _in_words(Reason(**stored.trace.decision), stored.trace.confidence)
    if stored.intent not in ("question", "command"):
        return f"The message was read as {_REQUESTS.get(stored.intent, 'no question')}."
    return "The threshold that it was measured against was not recorded."


def _in_words(reason: Reason, confidence: float) -> str:
    limits = reason.threshold, reason.least
    digits = 4 if any(f"{confidence:.2f}" == f"{each:.2f}" for each in limits) else 2
    purpose, limit = "a sure reply", reason.threshold
    if reason.finding in ("written", "model_saw_none"):
        purpose, limit = "asking the model", reason.least
    figures = (
        f"the confidence was {confidence:.{digits}f} on a scale from 0 to 1, and the threshold "
        f"for {purpose} is {limit:.{digits}f}."
    )
    chance = (
        f"The chance of that was {confidence:.2f} on a scale from 0 to 1. From {CLEAR:.2f}, or "
        "if the chat model agrees, it is a sure reply."
    )
    least = f"{reason.least:.{digits}f}"
    said = _WORDS[reason.finding].format(figures=figures, chance=chance, least=least)
    return f"{said} {_WITH_THE_THREAD}" if reason.used_thread else said
