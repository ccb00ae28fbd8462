"""The sentences, items and rows of the best passages, each with the chance that it answers.

Pure functions. `python -m bench.fit` fits the weights in spots.json.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.answer import literals
from bot.answer.excerpts import Excerpt, excerpts
from bot.answer.quote import procedure
from bot.answer.tables.rows import Rows
from bot.answer.tables.table import Row
from knowledge.document import Hit
from knowledge.search import fitted
from knowledge.search.fitted import Signals
from knowledge.search.query import Query, Ranked
from knowledge.search.situation import Situation, misfits
from knowledge.text import cases, english, keywords, periods
from knowledge.text.cases import PLACE, Case
from knowledge.text.markup import LINK, plain

WEIGHTS = Path(__file__).with_name("spots.json")

_UNRELATED = -8  # About the logit of a heading that has nothing to do with the question.
_MARGIN = 2  # A sentence that answers beats its heading by this logit or more.
_UNRELATED_COSINE = 0.28  # With a margin: on the labelled handbooks, no right guess had under 0.33.
_FOR_THE_OWN = 1.0  # In log odds.
_FIGURE = r"\d|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|half|once|twice)\b"
_DECIDES = re.compile(r"\b(?:decide|decision|agreed?\b|outcome|resolved)", re.I)
_ADDRESS = r"\]\(|@|#\w|http"
_RULES = re.compile(r"\b(?:must|only|unless|can|may|not|no)\b|n['’]t\b")
# By what a question asks for, what its answer tends to hold.
_KINDS = [
    (re.compile(asks, re.I), re.compile(holds))
    for asks, holds in {
        r"\bhow (?:much|many|long|often|big|far|soon|early|quickly|old)"
        r"|\b(?:limit|budget|rate|allowance|cost|amount|maximum|minimum)\b": _FIGURE,
        r"\bwhen\b|what (?:day|time|date)|deadline": _FIGURE
        + r"|day\b|week|month|year|quarter|before|after|annual",
        r"\b(?:who|whom|contact)\b": r"@|#\w|manager|team|lead|director|(?<=[a-z,] )[A-Z][a-z]+",
        r"\bwhere\b|how (?:do|can) (?:i|we)"
        r"|\b(?:which|what) (?:\w+ )?(?:tool|channel|app|system|form|email|link)": _ADDRESS,
    }.items()
]


@dataclass(frozen=True)
class Spot:
    """One excerpt of a hit, or the chosen rows of the table that it belongs to."""

    hit: Hit
    n: int
    signals: Signals = field(default_factory=dict)
    merit: float = 0.0
    """The log odds that it answers, up to a constant that all spots share."""
    rows: Rows | None = None
    beside: tuple[int, ...] = ()
    """The excerpts that say the same for other cases, if nothing says which is meant."""
    instead_of: frozenset[int] = frozenset()
    """Those for other cases, if it is known which is meant. They do not introduce it."""

    @property
    def excerpt(self) -> Excerpt:
        return excerpts(self.hit.passage.text)[self.n]

    @property
    def is_about_it(self) -> bool:
        """False if neither the reranker nor the embedder sees the question's subject in it."""
        return (self.signals.get("cosine") or 1) >= _UNRELATED_COSINE


@dataclass(frozen=True)
class Pinpointed(Ranked):
    """A search's result, with the very words that answer."""

    spots: Sequence[Spot] = ()
    """The best first. Those for another case or time are left out."""
    around: Sequence[Hit] = ()
    """The best spot's hit among its neighbours on its page, in their order."""
    side_by_side: Sequence[Hit] = ()
    """Passages that are compared, or that each hold for another case."""
    open_cases: Sequence[Case] = ()
    """Those that the answer differs by, if nothing says which is meant."""
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By passage, the parts of its place that must be shown with it."""
    signals: Signals = field(default_factory=dict)
    """Those from which the confidence was worked out, if the spots changed it."""

    @property
    def table(self) -> Sequence[Row]:
        """All rows of the best spot's table, if it is in one."""
        return rows.table.rows if self.spots and (rows := self.spots[0].rows) else ()

    @property
    def is_worked_out(self) -> bool:
        return bool(self.spots and (rows := self.spots[0].rows) and rows.is_worked_out)

    @property
    def rows_first(self) -> "Pinpointed":
        """For a chat model. A reranker cannot tell which part of a rota has this week in it."""
        rows = self.spots[0].rows if self.spots else None
        first = [row.hit for row in rows.chosen] if rows and rows.finding == "exact" else []
        every = (*first, *self.hits[:1], *self.side_by_side, *self.hits)
        return replace(self, hits=list({hit.passage.id: hit for hit in every}.values()))

    @property
    def odds(self) -> list[float]:
        """For each spot, its chance."""
        odds = [math.exp(each.merit - self.spots[0].merit) for each in self.spots]
        return [each / sum(odds) for each in odds]


def as_judged(hit: Hit, n: int) -> str:
    """An excerpt as the reranker reads it: behind its headings, and whatever introduces it."""
    every, words = excerpts(hit.passage.text), list[str]()
    at: int | None = n
    while at is not None:
        words.insert(0, plain(every[at].text))
        at = every[at].lead
    return f"{hit.passage.place}\n{' '.join(words)}"


def signals(spot: Spot, logit: float, cosine: float, found: Ranked) -> Signals:
    """`logit` is what the reranker made of it. `cosine` is 0 if the embedder was not asked."""
    best, question = found.hits[0], found.query.text
    text, asked = spot.excerpt.text, {*keywords.terms(question)} - keywords.LIGHT
    words = LINK.sub(r"\g<label>]()", text).lstrip("0123456789.- " if spot.excerpt.step else "")
    is_decided = _DECIDES.search(question) and _DECIDES.search(f"{spot.hit.passage.section} {text}")
    is_its_kind = any(asks.search(question) and has.search(words) for asks, has in _KINDS)
    return {
        "logit": logit,
        "cosine": cosine,
        "passage": spot.hit.score - best.score,
        "same_page": float(spot.hit.page == best.page),
        "opens": float(not spot.n),
        "figure": float(bool(re.search(_FIGURE, words))),
        "steps": float(bool(procedure.ASKS_HOW.search(question)) and _is_of_a_procedure(spot)),
        "asked": len(asked.intersection(keywords.terms(words))) / (len(asked) or 1),
        "rules": float(english.is_yes_or_no(question) and bool(_RULES.search(words))),
        "kind": float(bool(is_its_kind or is_decided)),
    }


def _is_of_a_procedure(spot: Spot) -> bool:
    every = excerpts(spot.hit.passage.text)
    return any(e.step is not None and (e.lead == spot.n or e is spot.excerpt) for e in every)


def signals_of_an_answer(found: Pinpointed, heading: float, sentence: float) -> Signals:
    """What the confidence is worked out from, once the best spot is known.

    `heading` and `sentence` are the reranker's logits for its place alone, and its words alone.
    """
    asked = {*keywords.terms(found.query.text)} - keywords.LIGHT
    lacks_a_word = not asked.issubset(keywords.terms(found.spots[0].hit.passage.search_text))
    # A page on the right subject pleases the reranker, whether or not any sentence answers.
    heading_ahead = max(heading - max(sentence - _MARGIN, _UNRELATED), 0)
    return {
        "passage": fitted.logit(found.confidence),
        "only_the_subject": lacks_a_word * heading_ahead,
    }


def for_the_case(spots: Sequence[Spot], query: Query, situation: Situation) -> list[Spot]:
    """Of one passage's spots that speak of several cases or times, the wanted one leads.

    It gets the merit of the best, since often only the first names the subject.
    """
    said = {spot.n: plain(spot.excerpt.text) for spot in spots}
    marks = {n: situation.vocabulary.named_in(text) for n, text in said.items()}
    marked = sorted((spot for spot in spots if marks[spot.n]), key=lambda spot: -spot.merit)
    if not marked:
        return _for_the_time(spots, query, situation)
    wanted = situation.wanted(query)

    def is_like(one: Spot, other: Spot) -> bool:
        return _are_parallel(said[one.n], said[other.n], situation)

    alike = [each for each in marked if is_like(each, marked[0])]
    group = marked if cases.differing([marks[e.n] for e in marked]) == PLACE and wanted else alike
    kinds = {cases.differing([marks[each.n] for each in group])}
    own = [
        group[at]
        for at in cases.closest([marks[e.n] for e in group], [e for e in wanted if e.kind in kinds])
    ]
    if not own and None not in kinds:
        is_open = cases.differing([marks[each.n] for each in alike])
        beside = tuple(sorted(each.n for each in alike)) if is_open else ()
        return [replace(e, beside=beside) if e is marked[0] else e for e in spots]
    if own:  # Two cases that the question compares are shown together.
        beside = tuple(each.n for each in own) if cases.differing([marks[e.n] for e in own]) else ()
        rest = [each for each in spots if each not in group or each in own[1:]]
        others = frozenset(each.n for each in group if each not in own)
        merit = marked[0].merit + _FOR_THE_OWN
        return [replace(own[0], merit=merit, beside=beside, instead_of=others), *rest]
    # One case is an exception to a rule for everyone.
    exception, general = marked[0], [e for e in spots if not marks[e.n] and is_like(e, marked[0])]
    known = [e for e in wanted if e.kind in {each.kind for each in marks[exception.n]}]
    if not (general and known):
        return _for_the_time(spots, query, situation)
    rule = max(each.merit for each in general)
    is_theirs = cases.closest([marks[exception.n]], known)
    merit = max(rule, exception.merit) + _FOR_THE_OWN if is_theirs else rule - _FOR_THE_OWN
    return [replace(each, merit=merit) if each is exception else each for each in spots]


def _for_the_time(spots: Sequence[Spot], query: Query, situation: Situation) -> list[Spot]:
    """As for the entries of a change log, or for a figure and the one that will replace it."""
    said, when = {spot.n: plain(spot.excerpt.text) for spot in spots}, situation.when(query)
    dated = {n: period for n, text in said.items() if (period := situation.period_of(text))}
    if len(dated) < 2:
        return list(spots)
    best = max((each for each in spots if each.n in dated), key=lambda spot: spot.merit)
    group = [n for n in dated if when or _are_parallel(said[n], said[best.n], situation)]
    off = misfits({dated[n] for n in group}, when, situation.today)
    wanted = [each for each in spots if each.n in group and not off.get(dated[each.n])]
    if not 0 < len(wanted) < len(group):
        return list(spots)
    own = max(wanted, key=lambda spot: spot.merit)
    rest = [e for e in spots if e is not own and (e in wanted or e.n not in group)]
    return [replace(own, merit=best.merit + _FOR_THE_OWN), *rest]


def _are_parallel(one: str, other: str, situation: Situation) -> bool:
    """True if they give figures of one kind, or have the same frame. A mere mention is neither."""
    rests = [periods.without_dates(situation.vocabulary.without(each)) for each in (one, other)]
    if all(re.match(r"\W*[:–—]", each) for each in rests):
        return True
    units = [
        {"money" if e in literals.CURRENCIES else e for e in literals.quantities(each)}
        for each in rests
    ]
    own, theirs = ({*keywords.terms(each)} for each in rests)
    return bool(units[0] & units[1]) or len(own & theirs) >= min(len(own), len(theirs)) / 2
