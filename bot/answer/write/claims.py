"""Hold a written sentence against the passages: which of them it rests on, and what they say of it.

Figures, dates, names and a plain "not" are compared here. A judge decides on the other words.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeVar

from bot.answer import links, literals
from bot.answer.excerpts import excerpts
from knowledge.document import ENGLISH, Hit
from knowledge.text import english, keywords, language
from knowledge.text.markup import LIST_MARK, figures, plain, sentences

K = TypeVar("K")

Standing = Literal["supported", "doubtful", "contradicted"]

_WORTH_A_CITATION = 2  # So many of the sentence's terms that no other cited passage has.
# How much better another literal of the page must fit a literal's place, from 0 to 1. They were
# chosen on the even half of `bench.claims`.
_IN_DOUBT, _DISPLACED = 0.2, 0.45
_NEAREST = 2
_RESTATES = 0.6  # The share of a statement's terms that its opposite must have.
_CONDITION = re.compile(r"\b(?:if not?|unless|without|except|neither|nor)\b", re.I)
_BOUND = re.compile(
    r"\b(?:least|most|than|over|under|up to|within|after|before|once|between|from|until|minimum"
    r"|maximum|or (?:more|less|fewer))\b",
    re.I,
)
_CAPITALISED_RUN = re.compile(r"\b[A-Z][a-z]+(?: (?:(?:of|and|for|the|&) ){0,2}[A-Z][a-z]+)+")


@dataclass(frozen=True)
class Statement:
    """A sentence, an item or a row of a passage."""

    hit: Hit
    markdown: str

    @cached_property
    def words(self) -> str:
        return words_of(self.markdown)

    @property
    def on_one_line(self) -> str:
        """As Markdown, without its list mark or its fences."""
        return " ".join(re.sub(r"(```|~~~)\w*", "`", _unlisted(self.markdown)).split())

    @property
    def headings(self) -> tuple[str, ...]:
        return literals.terms(self.hit.passage.place)


@dataclass(frozen=True)
class Claim:
    """A written sentence, with the passages that it has to agree with."""

    words: str
    question: str
    evidence: Sequence[Hit]
    """The sections that it rests on."""
    cited: Sequence[Hit]
    """Of those sections, the passages that hold its words."""
    fewest: Sequence[Hit]
    """The fewest sections that hold its words, whatever the model cited."""

    @classmethod
    def of(
        cls, sentence: str, question: str, sections: Sequence[Sequence[Hit]], named: Collection[int]
    ) -> "Claim":
        """Find a sentence's evidence. `named` are the sections that the model cited, if any.

        Models leave citations out, so any other section that holds more of the sentence is added.
        """
        words = words_of(sentence)
        wanted, addresses = {*literals.terms(words)}, links.addresses(sentence)
        held = dict[int, set[str]]()
        for n, section in enumerate(sections):
            if n in named or wanted not in held.values():  # None beats the first that holds all.
                held[n] = wanted & _terms_in(section)
        numbers = _figures_in(words)
        chosen = [sections[n] for n in _covering(held, named, numbers)]
        fewest = [hit for n in _covering(held, (), numbers) for hit in sections[n]]
        cited = [
            hit
            for section in chosen
            for hit in _covering({hit: wanted & _terms_in([hit]) for hit in section})
        ]
        for hit in (hit for section in (*chosen, *sections) for hit in section if addresses):
            if found := addresses & links.addresses(hit.passage.text):
                cited, addresses = [*cited, hit], addresses - found
        evidence = [*(hit for section in chosen for hit in section), *cited]
        return cls(
            words, question, list(dict.fromkeys(evidence)), list(dict.fromkeys(cited)), fewest
        )

    @cached_property
    def terms(self) -> list[str]:
        """Its words, without figures and without a "yes" or "no"."""
        return [
            each
            for each in literals.terms(self.words)
            if not each[0].isdecimal() and each not in ("yes", "no", "not")
        ]

    @cached_property
    def known_terms(self) -> set[str]:
        """Those of the evidence and of the question. An acronym counts as its full form does."""
        known = _terms_in(self.evidence) | {*literals.terms(self.question)}
        for text in (self.question, *(hit.passage.search_text for hit in self.evidence)):
            known.update(_acronyms(text))
        for name in _CAPITALISED_RUN.findall(self.words):
            known.update(literals.terms(name) if _initials(name) in known else ())
        return known

    @property
    def tells_anything(self) -> bool:
        """False if it has nothing of the passages but the question's words, as a bare "Yes" has."""
        own = {*literals.terms(self.words)} - {*literals.terms(self.question), "yes", "no", "not"}
        return self.is_a_translation or not own.isdisjoint(_terms_in(self.evidence))

    @cached_property
    def statements(self) -> list[Statement]:
        """Those of the evidence, the nearest first."""
        own = {*self.terms}
        found = [
            Statement(hit, each.text)
            for hit in self.evidence
            for each in excerpts(hit.passage.text)
        ]

        def nearness(each: Statement) -> tuple[int, int]:
            return len(own.intersection(literals.terms(each.words))), len(own & {*each.headings})

        return sorted(found, key=nearness, reverse=True)

    @cached_property
    def language(self) -> str:
        return language.of(self.words, self.evidence[0].passage.language)

    @property
    def is_a_translation(self) -> bool:
        return all(hit.passage.language != self.language for hit in self.evidence)

    @property
    def is_english(self) -> bool:
        return self.language == ENGLISH and not self.is_a_translation


@dataclass(frozen=True)
class Verdict:
    """What the passages say of a sentence."""

    standing: Standing
    instead: Statement | None = None
    """Unless it is supported: the page's own words on the matter, if it has any."""

    @classmethod
    def doubting(cls, claim: Claim) -> "Verdict":
        for nearest in claim.statements[:1]:
            shared = {*claim.terms}.intersection(literals.terms(nearest.words))
            if len(shared) >= min(_WORTH_A_CITATION, len(claim.terms)):
                return cls("doubtful", nearest)
        return cls("doubtful")


SUPPORTED = Verdict("supported")


def words_of(markdown: str) -> str:
    """A sentence's plain words, without its list mark."""
    return plain(_unlisted(markdown))


def _unlisted(markdown: str) -> str:
    mark = LIST_MARK.match(text := markdown.lstrip("\n"))
    return text[mark.end() :] if mark else text


def by_its_literals(claim: Claim) -> Verdict:
    """The worst that its figures, dates, names, identifiers and negation show."""
    whole = " ".join(
        [claim.question, *(f"{h.passage.place} {h.passage.text}" for h in claim.evidence)]
    )
    codes, addresses = keywords.identifiers(claim.words), links.addresses(claim.words)
    is_new = bool(codes and codes - {*keywords.words(whole)})
    is_new |= bool(addresses and addresses - links.addresses(whole))
    if claim.is_english:
        verdicts = [
            *(_of_a_literal(e, claim) for e in literals.of(claim.words)),
            *_opposites(claim),
        ]
    else:  # Its words cannot be compared, and German gives every noun a capital.
        verdicts = []
        is_new |= bool(figures(claim.words) - figures(whole) - claim.known_terms - {"0"})
    verdicts.append(Verdict.doubting(claim) if is_new else SUPPORTED)
    return min(
        verdicts, key=lambda each: ("contradicted", "doubtful", "supported").index(each.standing)
    )


def _of_a_literal(ours: literals.Literal, claim: Claim) -> Verdict:
    """To be somewhere in the passages is not enough, since most of them hold a 3 or a Monday."""
    written, fits, rivals = literals.of(claim.words), [], []
    for statement in claim.statements:
        if ours.value in (*statement.headings, *_acronyms(statement.words)):
            fits.append(1.0)
        for theirs in literals.of(statement.words):
            is_said = theirs.value in claim.terms or any(map(theirs.equals, written))
            if ours.equals(theirs):
                fits.append(ours.fit_in_place_of(theirs, statement.headings))
            elif ours.could_be_mistaken_for(theirs) and not is_said:
                rivals.append((ours.fit_in_place_of(theirs, statement.headings), statement))
    best, rival = max(rivals, key=lambda each: each[0], default=(0.0, None))
    lead = best - max(fits, default=0.0)
    least = _DISPLACED if ours.kind == literals.NAME else _IN_DOUBT
    if ours.value in literals.terms(claim.question):
        # It is the asker's own case, unless it agrees to a guess where the page is exact.
        is_exact = rival and not _BOUND.search(rival.words)
        is_agreed = is_exact and not english.NEGATION.search(claim.words)
        return Verdict("contradicted", rival) if is_agreed and lead >= _DISPLACED else SUPPORTED
    if ours.kind == literals.FIGURE:
        if ours.follows_from(_operands(ours, claim)):
            return SUPPORTED
    elif ours.value in claim.known_terms and not (
        fits and ours.kind != literals.DOER and lead >= least
    ):
        return SUPPORTED  # The page may write it in lower case, or at the start of a sentence.
    if lead >= _DISPLACED:
        return Verdict("contradicted", rival)
    is_borne_out = (fits and lead < _IN_DOUBT) or ours.value in _shortened(claim)
    return SUPPORTED if is_borne_out or ours.kind == literals.DOER else Verdict.doubting(claim)


def _shortened(claim: Claim) -> set[str]:
    """The initials of two or three words in a row that the page has, and the sentence has not."""
    found = set()
    for statement in claim.statements[:_NEAREST]:
        theirs = literals.terms(statement.words)
        initials = "".join(" " if each in claim.terms else each[0] for each in theirs)
        found |= {initials[at : at + n] for n in (2, 3) for at in range(len(initials) - n + 1)}
    return {each for each in found if each.isalpha()}


def _operands(result: literals.Literal, claim: Claim) -> list[literals.Literal]:
    """The figures that a sentence may calculate with."""
    own = [e for e in literals.of(claim.words) if e is not result and e.value in claim.known_terms]
    nearest = [each for near in claim.statements[:1] for each in literals.of(near.words)]
    every = (*own, *nearest, *literals.of(claim.question))
    return list({(each.value, each.unit): each for each in every}.values())


def _opposites(claim: Claim) -> Iterator[Verdict]:
    """A contradiction, if the claim only repeats the page with a "not" put in or left out."""

    def content(text: str) -> set[str]:
        return {*literals.terms(english.NEGATION.sub(" ", text))}

    said = re.sub(r"^\W*no\b[,.]", "", claim.words, flags=re.I)
    own, denies = content(said), bool(english.NEGATION.search(said))
    if not (denies or any(english.NEGATION.search(hit.passage.text) for hit in claim.evidence)):
        return
    repeated = {
        text: statement
        for statement in claim.statements
        for text in (statement.words, *sentences(statement.words))
        if own <= (theirs := content(text)) and len(own) >= max(_RESTATES * len(theirs), 3)
    }
    is_reversed = all(bool(english.NEGATION.search(each)) != denies for each in repeated)
    if repeated and is_reversed and not any(map(_CONDITION.search, (said, *repeated))):
        yield Verdict("contradicted", next(iter(repeated.values())))


def _covering(
    held: Mapping[K, set[str]], first: Collection[K] = (), figures: Collection[str] = ()
) -> list[K]:
    """At least one of the keys, and then each that adds enough terms to those before it.

    The `figures` alone add nothing, or any page that has the same sum would bear it out.
    """
    chosen = list(dict.fromkeys(first))
    while True:
        covered = {term for key in chosen for term in held[key]}
        gains = {key: len(terms.difference(covered, figures)) for key, terms in held.items()}
        best = max(held, key=lambda key: (gains[key], len(held[key])))
        if chosen and gains[best] < _WORTH_A_CITATION:
            return chosen
        chosen.append(best)


def _figures_in(words: str) -> set[str]:
    found = (each for each in literals.of(words) if each.kind == literals.FIGURE)
    return {term for each in found for term in (each.value, each.unit)}


def _terms_in(hits: Sequence[Hit]) -> set[str]:
    return {term for hit in hits for term in literals.terms(hit.passage.search_text)}


def _acronyms(text: str) -> set[str]:
    """Those that its names would have. A run of capitalised words may hold several names."""
    runs = _CAPITALISED_RUN.findall(text)
    return {_initials(name) for run in runs for name in (run, *run.split(" and "))}


def _initials(name: str) -> str:
    return keywords.stem("".join(filter(str.isupper, name)).lower())
