"""What people say about the last answer, in the place of pressing one of its buttons."""

from dataclasses import dataclass

from bot.answer.intents.reading import opening_of
from bot.chat import buttons
from bot.chat.actions.dispatch import Actions
from bot.chat.context import ReplyContext
from bot.chat.messages import ButtonPress
from bot.chat.platform import Reply
from bot.people import Viewer
from bot.store import exchanges, feedback
from bot.store.answers import StoredAnswer


@dataclass(frozen=True)
class Rejection:
    """An answer that someone has called wrong, and so a question to be answered otherwise."""

    answer: StoredAnswer
    passages: frozenset[str]
    """All that has been shown for that question here."""


async def reject(context: ReplyContext, asker: Viewer) -> Rejection | Reply | None:
    """Count "that's wrong" as a vote against the last answer. None if there was no answer here."""
    if not (earlier := await _answers_here(context)):
        return None
    last, text = earlier[-1], context.message.text
    is_a_decline = not last.text or not last.is_released or not last.shows_passages
    if not is_a_decline:
        reason = text if opening_of(text) else ""
        giver = asker.email or context.message.sender
        if last.intent != "wrong":  # That one was only a guess, after a vote.
            await context.store.write(feedback.vote, last.id, giver, helpful=False, reason=reason)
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


async def _answers_here(context: ReplyContext) -> list[StoredAnswer]:
    """Oldest first, and without the bot's words about itself."""
    job = context.job
    found = await context.store.read(exchanges.answers_before, job.message, job.received_at)
    return [each for _, each in found if each.intent not in ("person", "abilities", "chatter")]
