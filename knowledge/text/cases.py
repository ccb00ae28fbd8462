"""The cases that a rule can differ by: a country, an office, a team or a kind of contract.

Common places and contracts are built in. A company's directory adds its own words.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from knowledge.text import keywords

PLACE = "place"
_WORD = re.compile(r"[^\W_]+")
_LEADS_TO_A_CASE = re.compile(r"\s?\b(?:in|for|at|as)(?: the| an?)? $", re.I)
_NOWHERE = re.compile(r"remote|home|hybrid|field|virtual|none|head|\bhq\b|main", re.I)
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_CODE = re.compile(r"(?:^[\W\d]*|(?<=[(\[]))([A-Z]{2,3})(?=[)\]:]| [-–—]|\*\*)")
_CONTRACTS = {
    "contract": (
        "permanent",
        "fixed-term",
        "temporary=temp",
        "contractor=freelancer=freelance",
        "intern",
        "apprentice",
    ),
    "hours": ("full-time", "part-time"),
}
# In a wiki these are departments and words, and no countries.
_NO_CODES = frozenset("HR ID IS IT MY NO QA SA CO MA PE TH ARE EST FIN MAR PER ROI KEN DEN".split())  # noqa: SIM905

Words = tuple[str, ...]


@dataclass(frozen=True)
class Case:
    """One value of an attribute, such as the team Sales or the place Berlin."""

    kind: str
    path: tuple[str, ...]
    """From the widest to itself, as in ("Germany", "Berlin")."""

    @property
    def name(self) -> str:
        return self.path[-1]

    def closeness(self, other: "Case") -> int:
        """0 unless one of the two lies within the other. Then the depth that they share."""
        depth = min(len(self.path), len(other.path))
        return depth * (self.kind == other.kind and self.path[:depth] == other.path[:depth])


class Vocabulary:
    """Finds the cases that a text names. Two with the same words are equal."""

    def __init__(self, own: Mapping[Words, Case] | None = None) -> None:
        """`own` holds the company's, which go before those that are built in."""
        self._by_words = dict(own or {})
        self.key = hashlib.sha256(
            repr(sorted(self._by_words.items())).encode(errors="replace")
        ).hexdigest()

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and other.key == self.key

    @classmethod
    def of(cls, people: Iterable[Mapping[str, str]]) -> "Vocabulary":
        """From the attributes of these people, who may be many thousands."""
        facts = {(e.get("country", ""), *pair) for e in people for pair in e.items()}
        return cls().including(*({"country": c, kind: value} for c, kind, value in sorted(facts)))

    def including(self, *people: Mapping[str, str]) -> "Vocabulary":
        """With the words of these people's cases. A town counts as in their country."""
        found = defaultdict[Words, set[Case]](set)
        for case in (each for attributes in people for each in self.cases_of(attributes)):
            if self.named_in(case.name) != [case] and _words(case.name) not in self._by_words:
                found[_words(case.name)].add(case)
        # A row that gives the country says more than one that does not.
        own = {
            words: max(each, key=lambda e: (len(e.path), e.path)) for words, each in found.items()
        }
        return Vocabulary(self._by_words | own) if own else self

    def cases_of(self, attributes: Mapping[str, str]) -> list[Case]:
        """A person's cases. Of their places, only the narrowest is kept."""
        country = attributes.get("country", "")
        places = [_countries()[country.upper()]] if country.upper() in _countries() else []
        others = []
        for kind, value in sorted(attributes.items(), key=lambda pair: pair[0] != "country"):
            if kind == "timezone" or (kind == "country" and places):
                continue
            named = self.named_in(value) if kind in ("country", PLACE) or len(value) > 2 else []
            if kind not in ("country", "office", PLACE):  # The team "US Sales" is in no place.
                named = [each for each in named if each.kind in (kind, *_CONTRACTS)]
            fitting = [e for e in named if e.kind != PLACE or not places or e.closeness(places[-1])]
            places += [each for each in fitting if each.kind == PLACE]
            others += [each for each in fitting if each.kind != PLACE]
            if fitting or not re.search(r"[^\W\d]{2}", value) or value.lower() in ("yes", "no"):
                continue
            if (
                kind in ("country", "office")
                and (places or kind == "country")
                and not _NOWHERE.search(value)
            ):
                places.append(Case(PLACE, (*(places[0].path if places else ()), value)))
            else:
                others.append(Case(kind, (value,)))
        return [*sorted(places, key=lambda each: len(each.path))[-1:], *others]

    def named_in(self, text: str) -> list[Case]:
        """In their order. A code such as "DE" counts only where it stands apart."""
        if (code := text.strip().upper()) in _countries() and code not in _NO_CODES:
            return [_countries()[code]]
        return list(dict.fromkeys(case for case, _ in self._scan(_spelt_out(text))))

    def without(self, text: str) -> str:
        """The text with the cases taken out, and so without the "in" of "in Spain"."""
        if text.strip().upper() in _countries().keys() - _NO_CODES:
            return ""
        words = list(_WORD.finditer(text := _spelt_out(text)))
        for _, at in reversed(list(self._scan(text))):
            before = _LEADS_TO_A_CASE.sub("", text[: words[at.start].start()])
            text = before + text[words[at[-1]].end() :]
        return text

    def terms_in(self, text: str) -> frozenset[str]:
        """Those of the text's terms that only its cases have."""
        return frozenset(keywords.terms(text)).difference(keywords.terms(self.without(text)))

    def _scan(self, text: str) -> Iterator[tuple[Case, range]]:
        """Each case, with the positions of its words."""
        written, words, at = _WORD.findall(text), _words(text), 0
        built_in, with_capitals = _built_in()
        while at < len(words):
            for end in range(min(at + 4, len(words)), at, -1):
                key, case = words[at:end], None
                if key not in with_capitals or _is_a_name(written, at, with_capitals[key]):
                    case = self._by_words.get(key) or built_in.get(key)
                if case and (key != ("it",) or written[at] == "IT"):
                    yield case, range(at, end)
                    at = end - 1
                    break
            at += 1


def closest(marks: Sequence[Sequence[Case]], wanted: Sequence[Case]) -> list[int]:
    """Of alternatives that each name some cases, the positions of those nearest to a wanted one."""
    found: set[int] = set()
    for case in wanted:
        depths = [max((case.closeness(each) for each in own), default=0) for own in marks]
        found.update(n for n, depth in enumerate(depths) if depth and depth == max(depths))
    return sorted(found)


def differing(marks: Sequence[Sequence[Case]]) -> str | None:
    """The kind in which these alternatives are for different cases, if there is one."""
    for kind in dict.fromkeys(each.kind for own in marks for each in own):
        sets = [{each for each in own if each.kind == kind} for own in marks]
        if any(one and other and one.isdisjoint(other) for one in sets for other in sets):
            return kind
    return None


def _spelt_out(text: str) -> str:
    """With the country's name in the place of a flag, and of a code as in "NL:" or "(NL)"."""

    def name(code: str) -> str:
        return _countries()[code].name if code in _countries() else code

    text = _FLAG.sub(
        lambda flag: name("".join(chr(ord(e) - 0x1F1E6 + 65) for e in flag[0])) + ":", text
    )
    return _CODE.sub(lambda m: m[0] if m[1] in _NO_CODES else m[0].replace(m[1], name(m[1])), text)


def _is_a_name(written: Sequence[str], at: int, spelling: str) -> bool:
    """ "US" is a country, and so is "the us" or a folder called "us"."""
    return written[at] == spelling or len(written) == 1 or written[at - 1 : at] in (["the"], ["in"])


@lru_cache(1024)
def _words(text: str) -> Words:
    """Folded and in the singular. Stems would take "internal" for "intern"."""
    folded = (keywords.fold(word) for word in _WORD.findall(text))
    return tuple(word.removesuffix("s") if len(word) > 4 else word for word in folded)


def _lines() -> list[list[str]]:
    lines = Path(__file__).with_name("places.tsv").read_text(encoding="utf-8").splitlines()
    return [[*line.split("\t"), ""][:3] for line in lines if not line.startswith("#")]


def _first(names: str) -> str:
    return names.partition("=")[0].strip(" *")


@cache
def _countries() -> dict[str, Case]:
    return {
        code: Case(PLACE, (_first(names),))
        for codes, names, _ in _lines()
        for code in codes.split(",")
    }


@cache
def _built_in() -> tuple[dict[Words, Case], dict[Words, str]]:
    """The cases by their words, and the spelling of those that need their capital."""
    named = [(e, Case(kind, (_first(e),))) for kind, every in _CONTRACTS.items() for e in every]
    for _, country, parts in _lines():
        named.append((country, Case(PLACE, (_first(country),))))
        for group in filter(None, parts.split(";")):
            region, _, cities = group.rpartition(":")
            above = tuple(map(_first, filter(None, (country, region))))
            named += [(region, Case(PLACE, above))] if region else []
            named += [(each, Case(PLACE, (*above, _first(each)))) for each in cities.split(",")]
    pairs = [(name.strip(), case) for names, case in named for name in names.split("=")]
    return (
        {_words(name): case for name, case in pairs},
        {_words(name): name.rstrip("*") for name, _ in pairs if name.endswith("*")},
    )
