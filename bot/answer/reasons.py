"""Say in plain words why a reply was sure, unsure or a decline. No page is named or quoted."""

from bot.answer.types import Finding, Reason
from bot.answer.verified import CLEAR
from bot.store.answers import StoredAnswer

_WORDS: dict[Finding, str] = {
    "nothing": "The search found no passage at all, among the pages that its readers may see.",
    "too_low": "Nothing came near: {figures} Even a guess needs {least}.",
    "doubtful": "The best passage may hold the answer, but that is in doubt: {figures} "
    "From {least}, it is shown as a guess.",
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
    "confident": "The best passage {likelihood}: {figures}",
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
_REWORD = (
    "If one of the passages found has the answer, put the asker's words into it, or into the "
    "glossary. If none has, write a page or a verified answer."
)
_IF_WRONG = (
    "If the answer is wrong, correct or retire its page. If the right passage was found and passed "
    "over, give it a heading in the asker's words, or write a verified answer."
)
_CHECK_VERIFIED = "If that answer is not for this question, write one that is."
_NEXT_STEPS: dict[Finding, str] = {
    "nothing": "Check under Sources that the page has been read, and under Admin who may see it.",
    "too_low": _REWORD,
    "doubtful": _REWORD,
    "no_subject": "Nothing needs mending: the asker has to say what it is about.",
    "unknown_subject": "If the wiki has another word for it, add the two to the glossary. If it "
    "does not cover it, write a page or a verified answer.",
    "another_case": "Add that case to the page, or name in its heading whom it is for.",
    "another_time": "Add that time to the page, or correct the dates in its heading.",
    "unclear_table": "Give the table's columns and rows the names that people ask by.",
    "confident": _IF_WRONG,
    "model_saw_none": "If a passage does have the answer, say it there in one plain sentence. "
    "Otherwise write a page or a verified answer.",
    "written": _IF_WRONG,
    "unquotable": "Put the answer on that page as text.",
    "in_parts": "To see why a part went unanswered, ask it by itself.",
    "glossary": "If people need more than the term's meaning, write a page or a verified answer.",
    "verified": "If the answer is wrong, edit it under Verified answers.",
    "verified_above": _CHECK_VERIFIED,
    "verified_maybe": _CHECK_VERIFIED,
}
_CLOSE, _VERY_PROBABLE = 0.1, 0.9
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


def next_step(stored: StoredAnswer) -> str:
    """What an admin can do about it. It may be empty."""
    if stored.status == "error":
        return (
            "The Dashboard shows a model or a source that fails, and the bot's log has the cause."
        )
    return _NEXT_STEPS[stored.trace.decision["finding"]] if stored.trace.decision else ""


def _in_words(reason: Reason, confidence: float) -> str:
    purpose, limit = "a sure reply", reason.threshold
    if reason.finding in ("written", "model_saw_none"):
        purpose, limit = "asking the model", reason.least
    figures = (
        f"the confidence was {_beside(confidence, reason.least, reason.threshold)} on a scale "
        f"from 0 to 1, and the threshold for {purpose} is {limit:.2f}."
    )
    chance = (
        f"The chance of that was {_beside(confidence, CLEAR)} on a scale from 0 to 1. From "
        f"{CLEAR:.2f}, or if the chat model agrees, it is a sure reply."
    )
    likelihood = f"{'very ' if confidence >= _VERY_PROBABLE else ''}probably holds the answer"
    if confidence < min(reason.threshold + _CLOSE, _VERY_PROBABLE):
        likelihood = "was only just good enough for a sure reply"
    said = _WORDS[reason.finding].format(
        figures=figures, chance=chance, likelihood=likelihood, least=f"{reason.least:.2f}"
    )
    return f"{said} {_WITH_THE_THREAD}" if reason.used_thread else said


def _beside(confidence: float, *limits: float) -> str:
    """To two places. If that makes it look like a limit, words say on which side it lies."""
    for limit in limits:
        if f"{confidence:.2f}" == f"{limit:.2f}":
            return f"just {'under' if confidence < limit else 'over'} {limit:.2f}"
    return f"{confidence:.2f}"
