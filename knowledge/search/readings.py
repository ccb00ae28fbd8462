"""A query can be read in several ways. Each is searched, and here the results become one.

It may be put in the glossary's other words, be meant with its thread or without, and be answered
by the wiki or by a conversation in chat. `python -m bench.fit_follow_ups` fits follow_up.json.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from knowledge.document import Hit
from knowledge.models import Embedder
from knowledge.search import fitted
from knowledge.search.query import DOUBT, Query, Ranked, best_first
from knowledge.text import english, keywords
from knowledge.text.glossary import Glossary

WEIGHTS = Path(__file__).with_name("follow_up.json")
CLEAR_LEAD = 0.35
"""What a conversation needs in confidence over a sure page. `bench.conversations` scores it."""
_WORTH_OF_THE_WORDS = 0.3  # Beside a confidence. Not tuned on a set.
_THREAD_LEADS = 0.7  # A sure reply on the old subject does more harm than a missed follow-up.
_BRIEF = 3  # In terms.
_PAGES_AHEAD, _CONVERSATIONS_BEHIND = 5, 2


@dataclass(frozen=True)
class Reading:
    """One way to search for a query."""

    query: Query
    phrases: str = ""
    """Those of its words that come from the glossary."""
    leaves_chat_out: bool = False
    is_a_guess: bool = False
    """It takes an ordinary word for an acronym, as "cab" for CAB."""

    @property
    def alone(self) -> "Reading":
        return replace(self, query=replace(self.query, context="", antecedent=""))


def of(query: Query, glossary: Glossary, embedder: Embedder | None) -> Iterator[Reading]:
    for text, phrases, guessed in glossary.wordings(query.text):
        is_a_word = any(not (embedder and embedder.stumbles_on(e)) for e in guessed.split())
        reading = Reading(replace(query, text=text), phrases, is_a_guess=is_a_word)
        if query.context and not query.is_a_fragment:
            yield reading.alone
        yield reading


def stands_alone(found: Ranked) -> bool:
    """True if a question needs no earlier one. Its thread may still say which page is meant.

    A brief one that points back, as "is it paid?" does, needs it whatever it finds by itself.
    """
    text = found.query.text
    leans = english.points_back(text) and len(set(keywords.terms(text))) <= _BRIEF
    return found.is_confident and not leans


def as_one(results: Mapping[Reading, Ranked], likeness: float) -> Ranked:
    """`likeness` is the cosine of the question and its thread."""
    everywhere = {r: found for r, found in results.items() if not r.leaves_chat_out}
    in_the_wiki = {r: found for r, found in results.items() if r.leaves_chat_out}
    found = _with_or_without_the_thread(everywhere, likeness)
    if in_the_wiki:
        found = _wiki_first(found, _with_or_without_the_thread(in_the_wiki, likeness))
    degraded = dict.fromkeys(step for each in results.values() for step in each.degraded)
    return replace(found, degraded=tuple(degraded), cached=all(e.cached for e in results.values()))


def _with_or_without_the_thread(results: Mapping[Reading, Ranked], likeness: float) -> Ranked:
    alone, joined = (
        _in_the_best_words({r: e for r, e in results.items() if bool(r.query.context) is wanted})
        for wanted in (False, True)
    )
    if not (alone and alone.hits and joined and joined.hits):
        return joined or alone or Ranked(Query(""))
    signs = signs_of_a_follow_up(alone, joined, likeness)
    follows_up = fitted.chance(fitted.weights_in(WEIGHTS), signs)
    if _has_another_subject(alone.query.text, joined.hits[0]):
        follows_up = min(follows_up, _THREAD_LEADS)
    return mixed(alone, joined, follows_up)


def _has_another_subject(question: str, best: Hit) -> bool:
    """True for "do I get a company car?", if the thread's best hit says nothing of cars."""
    subject = {*keywords.terms(question)} - keywords.LIGHT
    is_whole = subject and english.is_yes_or_no(question) and not english.points_back(question)
    return bool(is_whole) and subject.isdisjoint(keywords.terms(best.passage.search_text))


def mixed(alone: Ranked, joined: Ranked, follows_up: float) -> Ranked:
    """Both results in one order, each weighed by the chance that the question was meant so.

    One of them leads: it gives the best hit and the confidence, and only its hits are quoted.
    """
    chances = defaultdict[str, float](float)
    for found, share in ((alone, 1 - follows_up), (joined, follows_up)):
        for key, chance in found.chances.items():
            chances[key] += share * chance
    leader, other = (joined, alone) if follows_up > _THREAD_LEADS else (alone, joined)
    hits = {hit.passage.id: hit.scored(0) for hit in other.hits}
    hits |= {hit.passage.id: hit for hit in leader.hits}
    chances[leader.hits[0].passage.id] = max(chances.values()) * 1.01
    lowest = min(chances.values())
    ordered = best_first(
        hit.scored(DOUBT * math.log(chances[key] / lowest), hit.relevance)
        for key, hit in hits.items()
    )
    return replace(leader, hits=ordered)


def signs_of_a_follow_up(alone: Ranked, joined: Ranked, likeness: float) -> fitted.Signals:
    text = alone.query.text
    return {
        "likeness": likeness,
        "confidence_alone": min(alone.confidence / alone.scale.sure, 2),
        "points_back": float(english.points_back(text)),
        "length": math.log(len(set(keywords.terms(text))) + 1),
        "words_found": joined.hits[0].share_of(text),
    }


def _in_the_best_words(results: Mapping[Reading, Ranked]) -> Ranked | None:
    """A model may be sure of a passage that lacks a word which it does not know."""

    def merit(reading: Reading) -> float:
        found, phrases = results[reading], reading.phrases
        if reading.is_a_guess and not _bears_out(found, phrases):
            return -1.0
        held = found.hits[0].share_of(phrases) if phrases and found.hits else 0.0
        return found.confidence + _WORTH_OF_THE_WORDS * held

    return results[max(results, key=merit)] if results else None


def _bears_out(found: Ranked, phrases: str) -> bool:
    """True if the best hit also has most of the question's other words, if there are any."""
    rest = {*keywords.terms(found.query.text)} - {*keywords.terms(phrases)} - keywords.LIGHT
    held = (
        rest.intersection(keywords.terms(found.hits[0].passage.search_text)) if found.hits else ()
    )
    return len(held) > len(rest) / 2 or not rest


def _wiki_first(everywhere: Ranked, wiki: Ranked) -> Ranked:
    """A conversation opens with a question, so it matches one better than any page does.

    That says little about its answer. So the wiki leads, if it has a sure answer of its own.
    """
    is_ahead = everywhere.confidence > wiki.confidence + (CLEAR_LEAD if wiki.is_confident else 0)
    if not wiki.hits or (everywhere.hits[0].is_conversation and is_ahead):
        return everywhere
    # A chat model may still read the best of them. With no relevance, they are not quoted.
    ahead, behind = wiki.hits[:_PAGES_AHEAD], wiki.hits[_PAGES_AHEAD:]
    best: Sequence[Hit] = [hit for hit in everywhere.hits[:_PAGES_AHEAD] if hit.is_conversation]
    conversations = [hit.scored(ahead[-1].score) for hit in best[:_CONVERSATIONS_BEHIND]]
    return replace(wiki, hits=[*ahead, *conversations, *behind])
