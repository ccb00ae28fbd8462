"""What people say about the last answer, in the place of pressing one of its buttons."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.answer.intents.reading import opening_of
from bot.answer.types import Question
from bot.chat import buttons
from bot.chat.actions.dispatch import Actions
from bot.chat.context import ReplyContext
from bot.chat.messages import ButtonPress
from bot.chat.platform import Reply
from bot.people import Viewer
from bot.store import Store, answers, exchanges, feedback
from bot.store.answers import StoredAnswer
from knowledge.models.chat import Message


@dataclass(frozen=True)
class Rejection:
    """An answer that someone has called wrong, and so a question to be answered otherwise."""

    answer: StoredAnswer
    passages: frozenset[str]
    """All that has been shown for that question here."""

    async def question(self, store: Store, said: Question, sources: Sequence[str]) -> Question:
        """What was said, as a request for the next best answer."""
        first = self.answer
        may_reuse = await store.read(
            answers.may_see, first.pages("context"), said.audience, sources
        )
        # Its query stands alone, but may hold words of the pages that were shown before it.
        asked = Message("user", first.trace.query if may_reuse else first.question)
        return replace(said, history=(asked,), rejected=self.passages)


async def reject(context: ReplyContext, asker: Viewer) -> Rejection | Reply | None:
    """Count "that's wrong" as a vote against the last answer. None if there was no answer here."""
    giver = asker.email or context.message.sender
    return await reject_last(
        context.store, await _answers_here(context), context.message.text, giver
    )


async def reject_last(
    store: Store, earlier: Sequence[StoredAnswer], text: str, giver: str
) -> Rejection | Reply | None:
    """As `reject`, for a conversation's answers as `open_to_remarks` gives them."""
    if not earlier:
        return None
    last = earlier[-1]
    is_a_decline = not last.text or not last.is_released or not last.shows_passages
    if not is_a_decline:
        reason = text if opening_of(text) else ""
        if last.intent != "wrong":  # That one was only a guess, after a vote.
            await store.write(feedback.vote, last.id, giver, helpful=False, reason=reason)
    if is_a_decline or last.intent not in ("question", "wrong", "contact", "links"):
        said = "Sorry about that. I have nothing better to offer."
        return Reply(said, buttons=(buttons.ask_a_person(last.id),))
    same = [each for each in earlier if each.question == last.question]
    return Rejection(same[0], frozenset(use.passage for each in same for use in each.used("cited")))


async def hand_over(context: ReplyContext, asker: Viewer, actions: Actions) -> bool:
    """Do as "Ask a person" does for the last answer. False if there was no answer here."""
    if not (earlier := await _answers_here(context)):
        return False
    press = ButtonPress(**context.message.envelope, action="person", value=earlier[-1].id)
    reply = await actions.handle(context.platform, press, asker)
    await context.say(reply)
    return True


def open_to_remarks(given: Iterable[StoredAnswer]) -> list[StoredAnswer]:
    """Without the bot's words about itself."""
    return [each for each in given if each.intent not in ("person", "abilities", "chatter")]


async def _answers_here(context: ReplyContext) -> list[StoredAnswer]:
    job = context.job
    found = await context.store.read(exchanges.answers_before, job.message, job.received_at)
    return open_to_remarks(each for _, each in found)
