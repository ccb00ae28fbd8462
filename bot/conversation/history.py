"""The turns that came before a question."""

from collections.abc import Sequence

from bot.conversation.platform import Said
from knowledge.catalog.answers import Exchange
from knowledge.models import Message

_TURNS = 12


def merge(thread: Sequence[Said], exchanges: Sequence[Exchange]) -> tuple[Message, ...]:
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
