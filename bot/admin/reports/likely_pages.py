"""Tell a question that the bot missed from one that no page answers.

The search has failed on it once, so its scores say next to nothing. Single sentences are a second
opinion: a passage about many things can hide the one that fits. `python -m bench.gaps` scores it.
"""

from collections.abc import Collection

from bot.answer.pipeline import Pipeline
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
    pipeline: Pipeline, question: str, audience: Audience, rejected: Collection[str] = ()
) -> tuple[float, PageKey] | None:
    """Its cosine and its page, outside the `rejected` passages. None if no embedder can say."""
    retriever = await pipeline.search.retriever(audience, ())
    embedder, classifier = retriever.embedder, await pipeline.intents.classifier(retriever)
    if not (embedder and classifier):
        return None
    found = await pipeline.search.run(Query(question), audience, pipeline.sources)
    hidden = retriever.inside_only if embedder.is_outside else ()
    hits = [h for h in found.hits if h.passage.id not in rejected and h.page[0] not in hidden]
    pages = {
        sentence: hit.page
        for hit in hits[:_PASSAGES]
        for sentence in sentences(plain(hit.passage.text))[:_SENTENCES]
    }
    asked, *vectors = await embedder.embed_queries([found.query.text[:1000], *pages])
    cosines = (classifier.cosine(asked, each) for each in vectors)
    return max(zip(cosines, pages.values(), strict=True), default=(0.0, ("", "")))
