"""Say so when another good passage gives a different figure, or a cited page is deprecated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from bot.answer import links, literals, wording
from bot.answer.excerpts import Excerpt, excerpts
from bot.answer.types import Citation, Written
from bot.answer.write.claims import words_of
from knowledge.document import Hit
from knowledge.search import twins
from knowledge.search.situation import Situation
from knowledge.text import cases, keywords
from knowledge.text.markup import plain

_RIVALS = 5
_SAME_FRAME = 0.8  # The share of the shorter statement's words, figures aside, that both have.
_LONGEST = 300
_CONTRASTS = frozenset(("non", "not", "no", "part", "other", "extra", "addit"))
_LABEL = re.compile(r"\b[^\W\d]{3,} \d+\b")


def with_rival(
    written: Written, question: str, hits: Sequence[Hit], situation: Situation
) -> Written:
    """Add a passage that says the same as the answer with another figure, if there is one.

    The text only grows, since what has been streamed cannot be taken back.
    """
    for ours, hit, theirs in _conflicts(written, question, hits, situation):
        citations = list(written.citations)
        if not (rival := next((each for each in citations if each.hit == hit), None)):
            citations.append(rival := Citation(len(citations) + 1, hit, theirs.written))
        lines = [_dated(ours[0], ours[1]), _dated(rival, theirs)]
        text = "\n".join([f"{written.text}\n\n**The pages give different figures:**", *lines])
        return replace(written, text=text, citations=citations)
    return written


def with_warning(written: Written) -> Written:
    """Add a note on each cited passage that is deprecated, from chat or perhaps misread."""
    old = "".join(f"[{each.n}]" for each in written.citations if each.hit.is_deprecated)
    scans = "".join(f"[{each.n}]" for each in written.citations if each.hit.passage.is_from_a_scan)
    text = written.text
    if old:
        text += f"\n\nNote: {old} is from a page that is marked as deprecated."
    if scans:
        text += (
            f"\n\nNote: {scans} was read from a scan, so check names and figures in the original."
        )
    for each in (each for each in written.citations if each.hit.is_conversation):
        text += f"\n\nNote: [{each.n}] is from {wording.conversation(each.hit)}, not from the wiki."
    return replace(written, text=text)


def _dated(citation: Citation, excerpt: Excerpt) -> str:
    hit = citation.hit
    when = f"updated {wording.date(hit.updated_at)}" if hit.updated_at else "undated"
    when = wording.conversation(hit) if hit.is_conversation else when
    line = f"{wording.place(hit).replace('*', '')} ({when}): {words_of(excerpt.text)}"
    known = links.addresses(f"{wording.place(hit)} {hit.passage.text}")
    return f"- {links.only_known(line, known)} [{citation.n}]"


def _conflicts(
    written: Written, question: str, hits: Sequence[Hit], situation: Situation
) -> Iterator[tuple[tuple[Citation, Excerpt], Hit, Excerpt]]:
    asked = set(keywords.terms(question))
    shown = set(literals.terms(re.sub(r"\[\d+\]", "", written.text)))
    for citation in written.citations:
        others = [hit for hit in hits[:_RIVALS] if hit.page != citation.hit.page]
        others = [hit for hit in others if not _is_for_another_case(hit, citation.hit, situation)]
        for ours in _statements(citation.hit) if others else ():
            numbers = {each for found in _quantities(ours).values() for each in found}
            if not numbers & shown or asked.isdisjoint(_frame(ours)):
                continue
            # A statement that lacks the question's "domestic" is about other trips.
            about, label = asked & _subject(citation.hit, ours), _labels(citation.hit, ours)
            for hit in others:
                for theirs in _statements(hit):
                    if label and _labels(hit, theirs) - label:
                        continue
                    if about <= _subject(hit, theirs) and _disagree(ours, theirs):
                        yield (citation, ours), hit, theirs


def _is_for_another_case(hit: Hit, ours: Hit, situation: Situation) -> bool:
    """Another country's figure is no conflict, and nor is another year's."""
    one, other = situation.scope_of(hit.passage), situation.scope_of(ours.passage)
    is_apart = cases.differing([one.cases, other.cases]) or one.period != other.period
    return bool(is_apart) or twins.are_different_cases(ours, hit)


def _statements(hit: Hit) -> list[Excerpt]:
    return [
        each
        for each in excerpts(hit.passage.text)
        if each.kind != "code" and len(plain(each.text)) <= _LONGEST and _quantities(each)
    ]


def _quantities(excerpt: Excerpt) -> dict[str, set[str]]:
    return literals.quantities(words_of(excerpt.text))


def _frame(excerpt: Excerpt) -> list[str]:
    """Its terms, without the figures."""
    words = keywords.words(literals.respelt(words_of(excerpt.text)))
    return [keywords.stem(each) for each in words if not each[0].isdecimal()]


def _subject(hit: Hit, excerpt: Excerpt) -> set[str]:
    return {*_frame(excerpt), *keywords.terms(hit.passage.place)}


def _labels(hit: Hit, excerpt: Excerpt) -> set[str]:
    """Find names such as "Level 3" that the heading has too. Their number is no quantity."""
    said, heading = (
        set(_LABEL.findall(each.lower())) for each in (excerpt.text, hit.passage.place)
    )
    return said & heading


def _disagree(one: Excerpt, other: Excerpt) -> bool:
    """One may say more than the other. If it has a word in place of the other's, it is no match."""
    first, second = _frame(one), _frame(other)
    common = len({*first} & {*second})
    is_contained = common >= max(2, _SAME_FRAME * min(len({*first}), len({*second})))
    edits = {each[0] for each in SequenceMatcher(None, first, second).get_opcodes()}
    if not is_contained or "replace" in edits or _CONTRASTS & ({*first} ^ {*second}):
        return False
    ours, theirs = _quantities(one), _quantities(other)
    return any(
        ours[unit] - theirs[unit] and theirs[unit] - ours[unit]
        for unit in ours.keys() & theirs.keys()
    )
