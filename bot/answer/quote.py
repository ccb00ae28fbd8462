"""Answer in the pages' own words: choose the few sentences, list items or rows that fit best."""

import json
from collections.abc import Iterator, Sequence

from bot.answer.quotation import MAX_CHARACTERS, Quotation, render
from bot.answer.types import Citation
from bot.answer.write import Written
from knowledge import hop, ranking
from knowledge.cache import Cache
from knowledge.document import Hit, digest
from knowledge.index import keywords
from knowledge.markup import plain
from knowledge.models import Reranker
from knowledge.query import Query

PASSAGES = 3
_HOPS_AMONG = 6

# In logits, and tuned on the handbook and manuals sets.
_MARGIN = 5.0
_MARGIN_IN_OTHER_PASSAGES = 1.5
_PASSAGE_WEIGHT = 10
_COVERAGE_WEIGHT = 10
_MOST_SCORED = 18
_SHORT_PASSAGE = 300

_Key = tuple[int, int]
"""A passage's position, and an excerpt's position in it."""


async def quote(
    query: Query, hits: Sequence[Hit], scorer: Reranker | None, cache: Cache
) -> Written:
    """Without a `scorer`, excerpts are chosen by the question's keywords."""
    question, news = query.standalone, query.news
    passages = [Quotation.of(hit) for hit in hits[:PASSAGES]]
    labelled = {
        (at, n): f"{each.hit.passage.section or each.hit.passage.title}: {plain(excerpt.text)}"
        for at, each in enumerate(passages)
        for n, excerpt in enumerate(each.excerpts)
    }
    behind = [_PASSAGE_WEIGHT * (hits[0].score - each.hit.score) for each in passages]
    scores = {
        (at, n): _COVERAGE_WEIGHT * keywords.coverage(question, text) - behind[at] - at
        for (at, n), text in labelled.items()
    }
    if scorer and len(scores) > 1:
        keys = sorted(scores, key=lambda key: -scores[key])[:_MOST_SCORED]
        judged = await _scored(scorer, cache, question, {labelled[key] for key in keys})
        scores = {key: ranking.logit(judged[labelled[key]]) - behind[key[0]] for key in keys}
    for key in scores:
        scores[key] += _PASSAGE_WEIGHT * ranking.news_bonus(news, labelled[key])
    if not scores:
        return Written("", [])
    chosen = _compose(passages, scores, question)
    chosen += _next_hop(chosen, question, hits)
    spare = max(MAX_CHARACTERS - len(render(chosen, link_room=0)), 0)
    citations = [Citation(n, each.hit, each.written) for n, each in enumerate(chosen, 1)]
    return Written(render(chosen, link_room=spare), citations)


async def _scored(
    scorer: Reranker, cache: Cache, question: str, texts: set[str]
) -> dict[str, float]:
    ordered = sorted(texts)
    key = f"excerpts:{digest(scorer.name, question.casefold(), ordered)}"
    if remembered := await cache.get(key):
        scores = json.loads(remembered)
    else:
        scores = await scorer.rerank(question, ordered)
        await cache.put(key, json.dumps(scores).encode())
    return dict(zip(ordered, scores, strict=True))


def _wishes(passages: list[Quotation], scores: dict[_Key, float]) -> Iterator[tuple[int, set[int]]]:
    """Sets of excerpts, each to be shown whole or not at all, the most wanted first."""
    best, *others = sorted(scores, key=lambda key: (-scores[key], key))
    home, first = best
    passage = passages[home]
    introduced = passage.introduced_by(first)
    yield home, passage.with_leads(*introduced[:1] or [first])
    # One step of five is no answer, and neither is half of a short section.
    yield home, passage.with_leads(*introduced or passage.same_list(first))
    if len(plain(passage.hit.passage.text)) < _SHORT_PASSAGE and passage.is_prose:
        yield home, set(range(len(passage.excerpts)))
    for at, n in others:
        margin = _MARGIN if at in (0, home) else _MARGIN_IN_OTHER_PASSAGES
        if scores[best] - scores[at, n] <= margin:
            yield at, passages[at].with_leads(n, *passages[at].introduced_by(n))
    # The next sentence often holds the figure that the best one only announces.
    for n in (*introduced, *passage.neighbours(first)):
        yield home, passage.with_leads(n, *passage.introduced_by(n))


def _compose(
    passages: list[Quotation], scores: dict[_Key, float], question: str
) -> list[Quotation]:
    (home, needed), *wishes = _wishes(passages, scores)
    chosen = {home: passages[home].showing(needed).shortened(question)}
    for at, wish in wishes:
        elsewhere = {words for key, each in chosen.items() if key != at for words in each.said}
        larger = chosen.get(at, passages[at]).showing(wish)
        trial = chosen | {at: larger}
        fits = len(render(trial.values(), link_room=0)) <= MAX_CHARACTERS
        if fits and elsewhere.isdisjoint(larger.said):  # Two pages may say the same.
            chosen = trial
    return list(chosen.values())


def _next_hop(chosen: list[Quotation], question: str, hits: Sequence[Hit]) -> list[Quotation]:
    """Where the graph led from one good passage to another, neither makes sense alone."""
    by_id = {hit.passage.id: hit for hit in hits}
    quoted = {each.hit.passage.id for each in chosen}
    for hit in hits[:_HOPS_AMONG]:
        seed = by_id.get(hit.via)
        if seed and len(quoted & {hit.via, hit.passage.id}) == 1:
            residue = hop.residue_of(question, seed)
            if keywords.coverage(residue, hit.passage.search_text):
                missing, sought = (hit, residue) if hit.via in quoted else (seed, hit.passage.title)
                return _best_for(missing, sought)
    return []


def _best_for(hit: Hit, words: str) -> list[Quotation]:
    passage = Quotation.of(hit)
    fits = [keywords.coverage(words, plain(each.text)) for each in passage.excerpts]
    if not fits:
        return []
    return [passage.showing(passage.with_leads(fits.index(max(fits)))).shortened(words)]
