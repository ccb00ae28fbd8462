"""With no chat model, search for a question by itself and with its thread, and choose between them.

The numbers were tuned with MiniLM on the follow-ups of the four handbooks, on samples of the
threads and policies sets, and on handbook questions that follow an unrelated one.
"""

from collections.abc import Sequence
from dataclasses import replace

from bot.answer import deciding, rewrite
from bot.answer.settings import AnswerSettings
from knowledge.access import Audience
from knowledge.index import keywords
from knowledge.query import Query, Retrieval
from knowledge.search import Search

_SAME_SUBJECT = 0.28  # A cosine. Nine in ten unrelated questions stay under it.
_FEW_TERMS = 3
_BEYOND_DOUBT = 0.7
_ANSWERS_IT, _TOUCHES_IT = 0.5, 0.25  # Shares of the question's own words.


async def search(
    engine: Search,
    settings: AnswerSettings,
    query: Query,
    audience: Audience,
    sources: Sequence[str],
) -> Retrieval:
    if not query.context or rewrite.is_a_fragment(query.text):
        return await engine.run(query, audience, sources)
    alone = await engine.run(replace(query, context="", antecedent=""), audience, sources)
    points_back = bool(query.antecedent) and rewrite.points_back(query.text)
    is_brief = len(set(keywords.terms(query.text))) <= _FEW_TERMS
    is_related = await engine.likeness(query.text, query.context) > _SAME_SUBJECT
    if points_back and is_brief and (is_related or alone.confidence < _BEYOND_DOUBT):
        return await engine.run(query, audience, sources)
    if deciding.is_sure(settings, alone):
        # The thread may still say which of several pages on one subject is meant.
        steered = replace(query, antecedent="")
        return await engine.run(steered, audience, sources) if is_related else alone
    joined = await engine.run(query, audience, sources)
    if is_related or not query.antecedent or not joined.hits:
        return joined
    # The earlier question finds its own answer again, whatever is asked now.
    held = keywords.coverage(query.text, joined.hits[0].passage.search_text)
    return joined if held > (_TOUCHES_IT if points_back else _ANSWERS_IT) else alone
