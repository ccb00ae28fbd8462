"""Say so when another good passage gives a different figure, or a cited page is deprecated."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.answer import links, verify, wording
from bot.answer.excerpts import Excerpt, excerpts
from bot.answer.types import Citation
from bot.answer.write import Written
from knowledge.document import Hit
from knowledge.index import keywords
from knowledge.markup import figures, plain

_RIVALS = 5
_GOOD = 0.6  # Of the best hit's score.
_SAME_FRAME = 0.6  # The share of their words, figures aside, that two statements have in common.
_LONGEST = 300
_QUANTITY = re.compile(r"(?<![\w.-])([$€£¥]?) ?(\d+(?:[.,]\d+)*) ?(%|[^\W\d_]*)")


def with_rival(written: Written, question: str, hits: Sequence[Hit]) -> Written:
    """The text only grows, since what has been streamed cannot be taken back."""
    for ours, hit, theirs in _conflicts(written, question, hits):
        citations = list(written.citations)
        if not (rival := next((each for each in citations if each.hit == hit), None)):
            citations.append(rival := Citation(len(citations) + 1, hit, theirs.written))
        lines = [_dated(ours[0], ours[1]), _dated(rival, theirs)]
        text = "\n".join([f"{written.text}\n\n**The pages give different figures:**", *lines])
        return replace(written, text=text, citations=citations)
    return written


def with_warning(written: Written) -> Written:
    marks = "".join(f"[{each.n}]" for each in written.citations if each.hit.is_deprecated)
    note = f"\n\nNote: {marks} is from a page that is marked as deprecated."
    return replace(written, text=written.text + note) if marks else written


def _dated(citation: Citation, excerpt: Excerpt) -> str:
    hit = citation.hit
    when = f"updated {wording.date(hit.updated_at)}" if hit.updated_at else "undated"
    line = f"{wording.place(hit).replace('*', '')} ({when}): {verify.claim(excerpt.text)}"
    known = links.addresses(f"{wording.place(hit)} {hit.passage.text}")
    return f"- {links.only_known(line, known)} [{citation.n}]"


def _conflicts(
    written: Written, question: str, hits: Sequence[Hit]
) -> Iterator[tuple[tuple[Citation, Excerpt], Hit, Excerpt]]:
    asked, shown = set(keywords.terms(question)), figures(re.sub(r"\[\d+\]", "", written.text))
    rivals = [hit for hit in hits[:_RIVALS] if hit.score >= _GOOD * hits[0].score]
    for citation in written.citations:
        about = asked.intersection(keywords.terms(citation.hit.passage.search_text))
        for ours in _statements(citation.hit):
            if not figures(verify.claim(ours.text)) & shown or asked.isdisjoint(_frame(ours)):
                continue
            for hit in rivals:
                # A page that lacks the question's "Berlin" is about another office.
                is_alike = about <= set(keywords.terms(hit.passage.search_text))
                if hit.page != citation.hit.page and is_alike:
                    twin = max(_statements(hit), key=lambda s: _overlap(ours, s), default=None)
                    if twin and _overlap(ours, twin) >= _SAME_FRAME and _differ(ours, twin):
                        yield (citation, ours), hit, twin


def _statements(hit: Hit) -> list[Excerpt]:
    return [
        each
        for each in excerpts(hit.passage.text)
        if each.kind != "code" and len(plain(each.text)) <= _LONGEST and _quantities(each)
    ]


def _frame(excerpt: Excerpt) -> set[str]:
    return {term for term in keywords.terms(plain(excerpt.text)) if not term[0].isdecimal()}


def _overlap(one: Excerpt, other: Excerpt) -> float:
    first, second = _frame(one), _frame(other)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _quantities(excerpt: Excerpt) -> dict[str, set[str]]:
    """By unit: a currency, or the word that follows."""
    found: dict[str, set[str]] = {}
    for currency, number, unit in _QUANTITY.findall(verify.claim(excerpt.text)):
        found.setdefault(currency or keywords.stem(unit.lower()), set()).update(figures(number))
    return found


def _differ(one: Excerpt, other: Excerpt) -> bool:
    first, second = _quantities(one), _quantities(other)
    return any(
        first[unit] - second[unit] and second[unit] - first[unit]
        for unit in first.keys() & second.keys()
    )
