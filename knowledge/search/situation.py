"""Who asks and when, and so which of several like passages holds. Pure functions.

A passage's place says what it is for: "Germany > Sick pay", "Rates 2024", "from 1 March 2027".
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property, lru_cache
from typing import NamedTuple

from knowledge.document import Hit, Passage, digest
from knowledge.search.query import Query
from knowledge.text import cases, keywords, periods
from knowledge.text.cases import PLACE, Case, Vocabulary
from knowledge.text.markup import plain
from knowledge.text.periods import Period, When

_COMPARED = 16
# Days. A page for a quarter or a year replaces the one before, and minutes do not.
_AN_EDITION = 80
_LONG_AGO = date(2000, 1, 1)
_SAME_SUBJECT = 0.6  # The share of the words of two places that both have.
_SAYS_NO_SUBJECT = frozenset(
    keywords.terms(
        "revised new old updated draft version employees staff until till before through"
    )
)


@dataclass(frozen=True)
class Situation:
    """The asker's attributes, and the day that it is for them. It gives no right to read."""

    attributes: Mapping[str, str] = field(default_factory=dict)
    """Such as {"country": "Germany"}. It never holds a name or an address."""
    today: date = field(default_factory=lambda: datetime.now(UTC).date())
    vocabulary: Vocabulary = field(default_factory=Vocabulary)

    @cached_property
    def own_cases(self) -> list[Case]:
        return self.vocabulary.cases_of(self.attributes)

    @cached_property
    def key(self) -> str:
        """For the cache, so that it hands nobody another person's case or another day's."""
        return digest(self.own_cases, self.today, self.vocabulary.key)

    def named(self, query: Query) -> list[Case]:
        """The cases that the question names. "And in Spain?" replaces that of the one before."""
        return _first_of_each_kind(*map(self.vocabulary.named_in, (query.text, query.antecedent)))

    def wanted(self, query: Query) -> list[Case]:
        """Those that it names, and the asker's own of any other kind."""
        return _first_of_each_kind(self.named(query), self.own_cases)

    def in_the_words_of(self, passage: Passage, query: Query) -> Query:
        """No reranker knows that Hamburg is in Germany, so the query gets the passage's place."""
        named = [each for each in self.named(query) if each.kind == PLACE]
        for case in self.scope_of(passage).cases if len(named) == 1 else ():
            if case.closeness(named[0]) and case != named[0]:
                around = re.split(re.escape(named[0].name), query.text, flags=re.I)
                return replace(query, text=case.name.join(around))
        return query

    def when(self, query: Query) -> When:
        own = periods.asked_about(query.text, self.today)
        return own or periods.asked_about(query.antecedent, self.today)

    def period_of(self, text: str) -> Period | None:
        """Of the first date in it that has a year."""
        return _scope((text,), 1, self.vocabulary, self.today).period

    def scope_of(self, passage: Passage, *, day_first: bool = True) -> "Scope":
        steps = (*passage.labels, passage.title, *passage.headings)
        return _scope(steps, len(passage.labels) + 1, self.vocabulary, self.today, day_first)


class Scope(NamedTuple):
    """What a passage's place says that it is for."""

    cases: tuple[Case, ...]
    period: Period | None
    """It has no end if the passage only says from when it applies."""
    subject: frozenset[str]
    """The other terms of its place."""
    series: frozenset[str]
    """Those down to the date. All sections of a meeting's minutes share them."""


def traits(hits: Sequence[Hit], query: Query, situation: Situation) -> list[dict[str, float]]:
    """For each hit, how far it is for the wanted case and time. `features` has the weights."""
    scopes = [situation.scope_of(hit.passage) for hit in hits]
    found = _by_case(hits, scopes, situation.wanted(query), situation.vocabulary)
    # Where 03/04/2026 can be read in two ways, a hit must fit in both.
    for order in periods.possible_orders(hit.passage.place for hit in hits):
        scopes = [situation.scope_of(hit.passage, day_first=order) for hit in hits]
        for n, misfit in _by_time(hits, scopes, query, situation):
            found[n]["another_time"] = max(misfit, found[n].get("another_time", 0))
    return found


def _by_time(
    hits: Sequence[Hit], scopes: Sequence[Scope], query: Query, situation: Situation
) -> Iterator[tuple[int, float]]:
    """The position of each hit that is for another time, and how far it is."""
    when = situation.when(query)
    asked = frozenset(keywords.terms(query.standalone) if when else ())
    for members in _series(hits, scopes, asked):
        off = misfits({scopes[n].period for n in members}, when, situation.today)
        for n in members:
            # A page for one year may still speak of another.
            is_spoken_of = when.is_written_out and hits[n].share_of(when.words) == 1
            if (misfit := off.get(scopes[n].period)) and not is_spoken_of:
                yield n, misfit


def are_alternatives(one: Scope, other: Scope) -> bool:
    """True for the same subject, and another case or time."""
    if cases.differing([one.cases, other.cases]):
        return one.subject == other.subject or _are_alike(one.subject, other.subject)
    is_dated = one.period and other.period and one.period != other.period
    return bool(is_dated) and _are_alike(one.series, other.series)


def _by_case(
    hits: Sequence[Hit], scopes: Sequence[Scope], wanted: Sequence[Case], vocabulary: Vocabulary
) -> list[dict[str, float]]:
    """A folder called "Finance" is no case, unless another team has the same page. A country is."""
    found: list[dict[str, float]] = [{} for _ in hits]
    for kind in {each.kind for each in wanted}:
        own = [each for each in wanted if each.kind == kind]
        depths = {n: _depth(e.cases, own) for n, e in enumerate(scopes)}
        marked = {n: depth for n, depth in depths.items() if depth is not None}
        distinct = {(scopes[n], depth) for n, depth in marked.items()}
        spoken_of = {  # A passage that only mentions a country counts half.
            n: _depth(_one_country_in(hit.passage, vocabulary), own)
            for n, hit in enumerate(hits[:_COMPARED])
            if kind == PLACE and n not in marked
        }
        has_its_own = any(marked.values()) or any(spoken_of.values())
        for n, depth in marked.items():
            others = ((e, d) for e, d in distinct if e.cases != scopes[n].cases)
            rivals = [d for scope, d in others if are_alternatives(scopes[n], scope)]
            if rivals and depth < max(*rivals, 1):
                found[n]["another_case"] = 1.0
            elif depth and (kind == PLACE or rivals):
                found[n]["own_case"] = 1.0
            elif kind == PLACE:
                found[n]["another_place"] = 1.0
        for n in (n for n, depth in spoken_of.items() if depth is not None and has_its_own):
            found[n]["own_case" if spoken_of[n] else "another_place"] = 0.5
    return found


def _one_country_in(passage: Passage, vocabulary: Vocabulary) -> list[Case]:
    """Its places. Empty if they are in several countries, since it is then for all of them."""
    places = [each for each in vocabulary.named_in(plain(passage.text)) if each.kind == PLACE]
    return places if len({each.path[0] for each in places}) == 1 else []


def _depth(marks: Sequence[Case], wanted: Sequence[Case]) -> int | None:
    """None if no mark is of the wanted kind."""
    pairs = [(mark, each) for mark in marks for each in wanted if mark.kind == each.kind]
    return max((mark.closeness(each) for mark, each in pairs), default=None)


def _series(hits: Sequence[Hit], scopes: Sequence[Scope], asked: frozenset[str]) -> list[list[int]]:
    """The positions of the hits that are the same page, or section, for different times.

    For "the latest town hall", those `asked` words are all that their titles need have in common.
    """
    groups = defaultdict[tuple[frozenset[str], tuple[Case, ...]], list[int]](list)
    dated_pages = {hit.page for hit, scope in zip(hits, scopes, strict=True) if scope.period}
    for n, scope in sorted(enumerate(scopes), key=lambda pair: not pair[1].period):
        words = (scope.series & asked if scope.period else None) or scope.series
        alike = (k for k in groups if k[1] == scope.cases and _are_alike(k[0], words))
        if scope.period:
            groups[next(alike, (words, scope.cases))].append(n)
        elif hits[n].page not in dated_pages and (key := next(alike, None)):
            groups[key].append(n)
    return list(groups.values())


def misfits(editions: Set[Period | None], when: When, today: date) -> dict[Period | None, float]:
    """From 0 to 1, how far each is for another time. None stands for a page with no date."""
    dated = sorted(filter(None, editions))
    are_editions = all(each.days >= _AN_EDITION for each in dated)
    if when.order == "next" and not when.period:
        coming = [each for each in dated if each.last >= today]
        # Next year's list has the next holiday, if none is left in this year's.
        later = 0.3 if are_editions else 1.0
        return {each: later * (each != coming[0]) if each in coming else 1.0 for each in dated}
    if asked := when.period:
        fitting = [each for each in dated if each.overlaps(asked)]
        if when.order == "latest" or all(each.last == date.max for each in fitting):
            fitting = fitting[-1:]
        if fitting or when.is_written_out or (len(dated) > 1 and not are_editions):
            return {e: 1.0 for e in (editions if fitting else dated) if e not in fitting}
    if len(editions) == 1 or not (are_editions or when.order):
        return {}
    day = asked.first if asked else today
    latest = next((each for each in reversed(dated) if each.first <= day), None)
    if None in editions and not when.order and (not latest or latest.last < day):
        return dict.fromkeys(dated, 1.0)
    return {each: 1.0 for each in editions if each != (latest or dated[0])}


@lru_cache(1024)
def _scope(
    steps: tuple[str, ...],
    of_the_page: int,
    vocabulary: Vocabulary,
    today: date,
    day_first: bool = True,
) -> Scope:
    period, depth = None, of_the_page
    for n, step in enumerate(steps):
        # "13 October" under "2026" is of that year. With no year anywhere, it is no edition.
        near = date(period.first.year, 7, 1) if period else today
        if (period or periods.has_a_year(step)) and (
            dates := periods.dates_in(step, near, day_first=day_first)
        ):
            own = dates[0].period
            if periods.is_a_start(step, dates[0]):
                own = Period(own.first, date.max)
            elif periods.is_an_end(step, dates[0]):
                own = Period(_LONG_AGO, own.last)
            if not period or n >= of_the_page or own.days < period.days or own.last == date.max:
                period, depth = own, max(n + 1, of_the_page)
    rest = [keywords.terms(vocabulary.without(periods.without_dates(each))) for each in steps]
    own_terms = [{t for t in each if t.isalpha()} - _SAYS_NO_SUBJECT for each in rest]
    return Scope(
        tuple(dict.fromkeys(case for each in steps for case in vocabulary.named_in(each))),
        period,
        frozenset().union(*own_terms),
        frozenset().union(*own_terms[:depth]),
    )


def _are_alike(one: frozenset[str], other: frozenset[str]) -> bool:
    return len(one & other) >= _SAME_SUBJECT * len(one | other)


def _first_of_each_kind(first: Sequence[Case], second: Sequence[Case]) -> list[Case]:
    kinds = {each.kind for each in first}
    if kinds & {PLACE, "office"}:  # "In Spain" means no office of the asker's own.
        kinds |= {PLACE, "office"}
    return [*first, *(each for each in second if each.kind not in kinds)]
