"""Find where two passages give different figures, dates or contacts, and name no different case."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from bot.answer import literals
from bot.answer.excerpts import excerpts
from bot.answer.write.claims import words_of
from bot.store.findings import Pair
from knowledge.document import Hit, Passage
from knowledge.search import twins
from knowledge.search.situation import Situation
from knowledge.text import cases

_LONGEST = 500
_CONTACTS = {
    "address": re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"),
    "channel": re.compile(r"(?<![\w/&])[#~][a-z][\w-]{2,79}", re.I),
}
_ADDRESS = re.compile(r"https?://\S+")
_MAIL_LINK = re.compile(r"mailto:([^\s)?>]+)")
_EVERY_WEEK = re.compile(r"(?<=[a-z]day)s\b")  # As in "on Mondays".
_NO_COUNT = re.compile(
    r"\b(?:third|(?:four|fif|six|seven|eigh|nin|ten)th"
    r"|(?:section|chapter|part|page|article|phase|level|version) \d[\d.]*)\b",
    re.I,
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")


@dataclass(frozen=True)
class Statement:
    """An excerpt that holds a figure, a date or a contact."""

    position: int
    facts: dict[str, set[str]]
    """By what they count, such as "day", or else by their kind."""
    names: frozenset[str]
    text: str


class Difference(NamedTuple):
    """Two statements that would conflict if they were about the same thing."""

    pair: Pair
    texts: tuple[str, str]


@lru_cache(4096)
def statements(passage: Passage) -> list[Statement]:
    found = []
    for position, excerpt in enumerate(excerpts(passage.text)):
        text = _ADDRESS.sub("", words_of(excerpt.text)).strip()
        if excerpt.kind == "code" or len(text) > _LONGEST or text.endswith(":"):
            continue
        facts, rest = defaultdict[str, set[str]](set), _NO_COUNT.sub("", _EVERY_WEEK.sub("", text))
        facts["address"].update(each.lower() for each in _MAIL_LINK.findall(excerpt.text))
        for kind, pattern in _CONTACTS.items():
            facts[kind].update(each.lower() for each in pattern.findall(rest))
            rest = pattern.sub(" ", rest)
        facts.update(literals.quantities(rest := _YEAR.sub(" ", rest)))
        own = literals.of(rest)
        if dated := {each.value for each in own if each.kind in ("month", "weekday")}:
            days = (
                e.value for e in own if e.kind == literals.FIGURE and not dated.isdisjoint(e.around)
            )
            is_weekly = all(each.kind != "month" for each in own)
            facts["weekday" if is_weekly else "date"].add(
                " ".join(sorted(dated.union(() if is_weekly else days)))
            )
        if given := {kind: values for kind, values in facts.items() if values}:
            names = frozenset(each.value for each in own if each.kind == literals.NAME)
            found.append(Statement(position, given, names, text))
    return found


def between(one: Hit, other: Hit, situation: Situation) -> Iterator[Difference]:
    """A fact that the other passage gives anywhere is agreed on."""
    first, second = one.passage, other.passage
    found = [
        (ours, theirs)
        for ours in statements(first)
        for theirs in statements(second)
        if any(
            not (_gives(second, kind, ours) or _gives(first, kind, theirs))
            for kind in ours.facts.keys() & theirs.facts.keys()
        )
        and not _name_different_cases(ours, first, theirs, second, situation)
    ]
    if found and not _are_different_cases(one, other, situation):
        for ours, theirs in found:
            pair = Pair(first.id, second.id, "conflict", ours.position, theirs.position)
            yield Difference(pair, (ours.text, theirs.text))


def _gives(passage: Passage, kind: str, statement: Statement) -> bool:
    own = {value for each in statements(passage) for value in each.facts.get(kind, ())}
    return statement.facts[kind] <= own


def _name_different_cases(
    ours: Statement, one: Passage, theirs: Statement, other: Passage, situation: Situation
) -> bool:
    """As two countries do, two years, or two plans that each have a name."""
    years = [set(_YEAR.findall(each.text)) for each in (ours, theirs)]
    named = [situation.vocabulary.named_in(each.text) for each in (ours, theirs)]
    has_own_names = ours.names.difference(
        literals.terms(other.search_text)
    ) and theirs.names.difference(literals.terms(one.search_text))
    return bool((all(years) and years[0] != years[1]) or cases.differing(named) or has_own_names)


def _are_different_cases(one: Hit, other: Hit, situation: Situation) -> bool:
    own, theirs = situation.scope_of(one.passage), situation.scope_of(other.passage)
    is_apart = cases.differing([own.cases, theirs.cases]) or own.period != theirs.period
    return bool(is_apart) or twins.are_different_cases(one, other)
