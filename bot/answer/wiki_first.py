"""Choose between the wiki and a conversation in chat, where a search has found both.

A thread opens with a question, so it matches a question better than any page does. That says
little about its answer. So the wiki is searched by itself, and leads if it has a sure answer.
"""

from dataclasses import replace

from bot.answer import deciding
from bot.answer.settings import AnswerSettings
from knowledge.search.query import Retrieval

CLEAR_LEAD = 0.35
"""In confidence, over a sure answer of the wiki. `python -m bench.conversations` scores it."""
_CONTENDERS = 20
_PAGES_AHEAD = 5


def chats_in(found: Retrieval) -> set[str]:
    """The sources of the conversations that may have shaped this result."""
    return {hit.page[0] for hit in found.hits[:_CONTENDERS] if hit.is_conversation}


def choose(settings: AnswerSettings, both: Retrieval, wiki: Retrieval) -> Retrieval:
    """`both` is the result with the conversations, and `wiki` the one without."""
    margin = CLEAR_LEAD if deciding.is_sure(settings, wiki) else 0
    if not wiki.hits or (
        both.hits[0].is_conversation and both.confidence > wiki.confidence + margin
    ):
        return both
    # A chat model may still read the best of them. They are not quoted.
    ahead, behind = wiki.hits[:_PAGES_AHEAD], wiki.hits[_PAGES_AHEAD:]
    threads = [hit for hit in both.hits[:_PAGES_AHEAD] if hit.is_conversation][:2]
    threads = [replace(hit, score=ahead[-1].score, relevance=0.0) for hit in threads]
    return replace(wiki, hits=[*ahead, *threads, *behind])
