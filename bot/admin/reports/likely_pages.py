"""Tell a question that the bot missed from one that no page answers.

The search has failed on it once, so its scores say next to nothing. Single sentences are a second
opinion: a passage about many things can hide the one that fits. `python -m bench.gaps` scores it.
"""

from collections.abc import Collection

from bot.answer.parts import Parts
from knowledge.access import Audience
from knowledge.document import PageKey
from knowledge.search.query import Query
from knowledge.text.markup import plain, sentences

LIKELY = 0.36
"""The cosine from which a sentence probably answers. Tuned on the dxw and meltano sets."""
HOPELESS = ("nothing", "too_low")
"""After these findings of a search, a sentence that seems near is so by chance."""
_PASSAGES, _SENTENCES = 5, 8


async def nearest_sentence(
    parts: Parts, question: str, audience: Audience, rejected: Collection[str] = ()
) -> tuple[float, PageKey] | None:
    """Its cosine and its page, outside the `rejected` passages. None if no embedder can say."""
    searcher = await parts.search.open(audience, parts.sources)
    classifier = await parts.intents.classifier(searcher.vectors)
    if not (classifier and (embedder := searcher.vectors.embedder)):
        return None
    found = await searcher.find(Query(question))
    allowed = parts.search.clearance.hits_for(embedder, found.hits, needs=0)
    hits = [hit for hit in allowed if hit.passage.id not in rejected]
    pages = {
        sentence: hit.page
        for hit in hits[:_PASSAGES]
        for sentence in sentences(plain(hit.passage.text))[:_SENTENCES]
    }
    asked, *vectors = await embedder.embed_queries([found.query.text[:1000], *pages])
    cosines = (classifier.cosine(asked, each) for each in vectors)
    return max(zip(cosines, pages.values(), strict=True), default=(0.0, ("", "")))
