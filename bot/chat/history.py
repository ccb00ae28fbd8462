"""The turns that came before a question."""

from collections.abc import Sequence

from bot.app import App
from bot.chat.platform import Said
from bot.store import answers
from bot.store.answers import Exchange
from bot.store.inbox import Incoming
from knowledge.access import Audience
from knowledge.document import PageKey
from knowledge.models.chat import Message

_TURNS = 12


async def recall(
    app: App, message: Incoming, at: float, thread: Sequence[Said], readers: Audience
) -> tuple[tuple[Message, ...], set[PageKey]]:
    """The turns before a message that came `at` that time, and the pages that they rest on."""
    if message.thread == message.origin:  # It starts a thread.
        return (), set()
    at = message.details.get("asked_at", at)
    exchanges = await app.catalog.read(
        answers.exchanges_before, message, at, readers, app.pipeline.context_sources
    )
    return _merge(thread, exchanges), {page for each in exchanges for page in each.pages}


def _merge(thread: Sequence[Said], exchanges: Sequence[Exchange]) -> tuple[Message, ...]:
    """People's words come from the thread where it can be read, and from the bot's own records.

    The bot's words come only from the records, which have been checked for this audience.
    """
    questions = {said.id: said.text for said in thread if not said.by_bot}
    questions |= {each.message_id: each.question for each in exchanges}
    answers = {each.message_id: each.answer for each in exchanges}
    turns = []
    for key in sorted(questions):
        turns += [Message("user", questions[key]), Message("assistant", answers.get(key, ""))]
    return tuple(turn for turn in turns if turn.text)[-_TURNS:]
