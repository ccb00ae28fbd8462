"""Stored answers as an admin may see them: with no name, and no page that they may not read."""

import re
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.answer import reasons
from bot.answer.explain import Explanation, explain_answer
from bot.answer.log import AnswerLog
from bot.store import answers, disclosure, feedback, versions
from bot.store.answers import StoredAnswer
from bot.store.versions import Version
from knowledge.access import Reader
from knowledge.catalog import documents, passages
from knowledge.document import Hit
from knowledge.text.copying import words_of

_MARK = re.compile(r"\[\d{1,2}\]")
_SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.M)


@dataclass(frozen=True)
class Votes:
    """What people thought of an answer."""

    helpful: int
    unhelpful: int
    reasons: list[str]
    """Those that this reader may see."""
    hidden_reasons: int


@dataclass(frozen=True)
class Traced:
    """One stored answer, with its text and an explanation of how it was made."""

    question: str
    outcome: str
    created_at: float
    text: str | None
    """None if it was withdrawn, or this reader may not see it."""
    is_out_of_date: bool
    """Its passages have changed, and nothing has corrected it."""
    earlier: list[Version]
    """Oldest first. One that this reader may not see has no text."""
    votes: Votes
    explanation: Explanation
    passed_over: list[tuple[int, Hit]]
    """The passages that were found and not used, each with its place in the search."""
    next_step: str


async def one(log: AnswerLog, reader: Reader, key: str, own: str = "") -> Traced | None:
    """The trace of one answer. None if there is none that this reader may see."""
    stored = await log.load(key) if key.isalnum() else None
    if not stored or not await log.store.read(disclosure.may_show, stored, own):
        return None
    found = await explain_answer(log, stored, (reader,), with_retired=True)
    is_secluded = stored.privacy != "public" and stored.asker != own
    # Its query may hold the questions before this one, which nobody agreed to share.
    has_private_context = is_secluded and stored.trace.query != stored.question
    if has_private_context:
        found = replace(found, query=None, steps=[])
    # Many ask for a summary in the same words, each about another private thread.
    is_closed = is_secluded and stored.intent == "thread_summary"
    is_up_to_date = bool(await log.restore(stored, (reader,)))

    def read(db: Connection) -> tuple[str, list[Version], Votes]:
        def checked(version: Version, *, is_current: bool = False) -> Version:
            is_shown = is_current or _may_read(db, log, reader, stored, version)
            if is_closed or (has_private_context and version.is_by_model):
                is_shown = False
            text = version.text if is_shown else ""
            if text and not is_current:
                text = _without_deleted_words(db, version, stored.text if is_up_to_date else "")
            return replace(version, text=text, pages=[])

        earlier = [checked(each) for each in versions.earlier(db, key)]
        text = checked(Version.of(stored), is_current=is_up_to_date).text
        return text, earlier, _votes(db, log, reader, stored, own)

    text, earlier, votes = await log.store.read(read)
    is_searched = found.query and stored.trace.ranked  # They would tell of a hidden query.
    passed_over = await log.store.read(_passed_over, log, reader, stored) if is_searched else []
    next_step = reasons.next_step(stored)
    outcome = reasons.outcome(stored.status, is_unsure=stored.is_unsure)
    is_out_of_date = bool(text) and not is_up_to_date
    facts = stored.question, outcome, stored.created_at
    return Traced(
        *facts, text or None, is_out_of_date, earlier, votes, found, passed_over, next_step
    )


def _passed_over(
    db: Connection, log: AnswerLog, reader: Reader, stored: StoredAnswer
) -> list[tuple[int, Hit]]:
    """Retired pages are among them, since they were not when it was asked."""
    snapshot = log.snapshots.read(db, (reader,), log.sources.with_verified)
    ranked, used = stored.trace.ranked, {each.passage for each in stored.uses}
    found = passages.readable(db, ranked, snapshot.rule_ids, snapshot.sources)
    return [(n, found[key]) for n, key in enumerate(ranked, 1) if key in found.keys() - used]


def _without_deleted_words(db: Connection, version: Version, reply_now: str) -> str:
    """Leave out each sentence that has left its page, unless only a figure in it has changed."""

    def spelling(text: str) -> str:
        words = words_of(_MARK.sub("", text))
        return f" {' '.join('0' if each.isdecimal() else each for each in words)} "

    pages = (
        each.document for page in version.pages for each in documents.load(db, page[0], page[1:])
    )
    today = "".join(map(spelling, [reply_now, *(f"{e.title} {e.markdown}" for e in pages)]))
    return _SENTENCE.sub(
        lambda said: said[0] if spelling(said[0]).rstrip() + " " in today else "…", version.text
    )


def _may_read(
    db: Connection, log: AnswerLog, reader: Reader, stored: StoredAnswer, version: Version
) -> bool:
    """Its words may since have been cut from a page, so that the page could be opened to more.

    So the reader must pass the rules that its pages had then, as well as those that they have now.
    """
    sources = log.sources.with_verified
    if not version.text or not answers.may_see(db, version.pages, (reader,), sources):
        return False
    if any(theirs <= reader for theirs in stored.readers):
        return True
    if version.rules is None:
        return False
    return log.snapshots.read(db, (reader,), sources).rule_ids >= {*version.rules}


def _votes(db: Connection, log: AnswerLog, reader: Reader, stored: StoredAnswer, own: str) -> Votes:
    """A reason may quote any version of the answer. On the web pages, only its asker can vote."""
    votes, pages = feedback.votes_on(db, stored.id), stored.rests_on | stored.pages("lost")
    is_open = stored.asker == own or (
        stored.privacy != "private"
        and answers.may_see(db, pages, (reader,), log.sources.with_verified)
    )
    helpful = sum(each.is_helpful for each in votes)
    told = [each.reason for each in votes if each.reason]
    return Votes(
        helpful, len(votes) - helpful, told if is_open else [], 0 if is_open else len(told)
    )
