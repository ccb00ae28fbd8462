"""Find where two passages give different figures, dates or contacts, and name no different case."""

import calendar
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bot.answer import literals
from bot.answer.excerpts import excerpts
from bot.answer.write.claims import words_of
from knowledge.document import Hit
from knowledge.search import twins
from knowledge.search.situation import Situation
from knowledge.text import cases, keywords

_LONGEST, _LONGEST_BEFORE = 500, 200
_CONTACTS = {
    "address": re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}"),
    "channel": re.compile(r"(?<![\w/&])[#~][a-z][\w-]{2,79}", re.I),
}
_URL = re.compile(r"https?://\S+")
_MAIL_LINK = re.compile(r"mailto:([^\s)?>]+)")
_EVERY_WEEK = re.compile(r"(?<=[a-z]day)s\b")  # As in "on Mondays".
_NO_COUNT = re.compile(
    r"\b(?:third|(?:four|fif|six|seven|eigh|nin|ten)th"
    r"|(?:section|chapter|part|page|article|phase|level|version) \d[\d.]*)\b",
    re.I,
)
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_BEFORE_A_UNIT = re.compile(
    r"\b(?:(?:business|working|calendar|consecutive) |work)(?=hour|day|week|month)"
)
_NO_SUBJECT = frozenset(
    keywords.terms(
        "ask question concern issue feedback help please contact reach email mail message post "
        "send join find visit use need team channel slack out other"
    )
)
_STAND_INS = {
    re.compile("|".join(calendar.day_name)): "Monday",
    re.compile(rf"\b(?:{'|'.join(calendar.month_name[1:])})\b"): "June",
    re.compile(r"\d+(?:[.,:]\d+)*"): "5",
}


@dataclass(frozen=True, eq=False)
class Statement:
    """An excerpt that holds a figure, a date or a contact."""

    hit: Hit
    position: int
    facts: dict[str, set[str]]
    """By what they count, such as "day", or else by their kind."""
    names: frozenset[str]
    text: str
    before: str
    """The excerpt before it, which often names its subject."""


class Difference(NamedTuple):
    """Two statements that would conflict if they were about the same thing."""

    ours: Statement
    theirs: Statement


def statements(hit: Hit) -> list[Statement]:
    found, text = [], ""
    for position, excerpt in enumerate(excerpts(hit.passage.text)):
        before, text = text[-_LONGEST_BEFORE:], _URL.sub("", words_of(excerpt.text)).strip()
        if excerpt.kind == "code" or len(text) > _LONGEST or text.endswith(":"):
            continue
        facts, rest = defaultdict[str, set[str]](set), _NO_COUNT.sub("", _EVERY_WEEK.sub("", text))
        facts["address"].update(each.lower() for each in _MAIL_LINK.findall(excerpt.text))
        for kind, pattern in _CONTACTS.items():
            facts[kind].update(each.lower() for each in pattern.findall(rest))
            rest = pattern.sub(" ", rest)
        rest = _BEFORE_A_UNIT.sub("", _YEAR.sub(" ", rest))
        own = literals.of(rest)
        facts.update(literals.quantities(rest))
        facts.update(_dates(own))
        if given := {kind: values for kind, values in facts.items() if values}:
            names = frozenset(each.value for each in own if each.kind == literals.NAME)
            found.append(Statement(hit, position, given, names, text, before))
    return found


def _dates(own: tuple[literals.Literal, ...]) -> dict[str, set[str]]:
    """A date's month and day count apart, so that "March" agrees with "19 March"."""
    if months := {each.value for each in own if each.kind == "month"}:
        figures = (each for each in own if each.kind == literals.FIGURE and not each.unit)
        return {"date": months | {each.value for each in figures if months & each.around.keys()}}
    return {"weekday": {each.value for each in own if each.kind == "weekday"}}


def levelled(text: str) -> str:
    """With the same value for every fact of a kind, so that a conflict becomes agreement."""
    text = _CONTACTS["channel"].sub("#team", _CONTACTS["address"].sub("team@example.com", text))
    text = literals.respelt(text)
    for pattern, stand_in in _STAND_INS.items():
        text = pattern.sub(stand_in, text)
    return text


def between(
    one: list[Statement], other: list[Statement], situation: Situation
) -> Iterator[Difference]:
    """Of two passages' statements. A fact that the other passage gives anywhere is agreed on."""
    for ours in one:
        for theirs in other:
            kinds = {
                kind
                for kind in ours.facts.keys() & theirs.facts.keys()
                if not (_gives(other, kind, ours) or _gives(one, kind, theirs))
            }
            differ = kinds - _CONTACTS.keys() or (kinds and _share_a_subject(ours, theirs))
            if differ and not _are_different_cases(ours, theirs, situation):
                yield Difference(ours, theirs)


def _gives(passage: list[Statement], kind: str, statement: Statement) -> bool:
    return statement.facts[kind] <= {v for each in passage for v in each.facts.get(kind, ())}


def _share_a_subject(*contacts: Statement) -> bool:
    """A line such as "For questions, contact…" is about its own page, and no other."""
    bare = (_CONTACTS["channel"].sub("", _CONTACTS["address"].sub("", e.text)) for e in contacts)
    return bool(set.intersection(*({*keywords.terms(each)} for each in bare)) - _NO_SUBJECT)


def _are_different_cases(ours: Statement, theirs: Statement, situation: Situation) -> bool:
    """As two countries are, two years, or two plans that each have a name."""
    one, other = ours.hit.passage, theirs.hit.passage
    years = [set(_YEAR.findall(each.text)) for each in (ours, theirs)]
    scopes = situation.scope_of(one), situation.scope_of(other)
    return bool(
        (all(years) and years[0] != years[1])
        or scopes[0].period != scopes[1].period
        or cases.differing([each.cases for each in scopes])
        or cases.differing([situation.vocabulary.named_in(each.text) for each in (ours, theirs)])
        or (
            ours.names.difference(literals.terms(other.search_text))
            and theirs.names.difference(literals.terms(one.search_text))
        )
        or twins.are_different_cases(ours.hit, theirs.hit)
    )
