"""In chat, the reply to a message about danger goes to its sender alone, and nothing is kept."""

from contextlib import suppress
from dataclasses import dataclass

from bot.answer.service import Answerer
from bot.chat import audience, colleagues
from bot.chat.context import ReplyContext
from bot.chat.messages import ButtonPress, ChatQuestion, Command, is_overheard
from bot.chat.platform import Button, Reply
from bot.people import People, Viewer
from bot.store import replies
from knowledge.errors import ChatError, StoreError, UnconfirmedError

_OFFER, _AGREED = "reach_out", "reach_out_agreed"
_WITH_A_REMARK = ("unhelpful", "reason", "wrong_note")  # In other forms, experts write answers.
_MOST_TOLD = 3
_NOTE = "would like someone to get in touch with them personally, as soon as you can."
_COULD_NOT_WRITE = (
    "I couldn't write to you directly. If anyone is in danger now, please call your local "
    "emergency number. [findahelpline.com](https://findahelpline.com) lists free helplines."
)


@dataclass(frozen=True)
class CrisisDesk:
    """Comes before the stop switch, the pilot and every limit."""

    answerer: Answerer
    people: People

    async def has_dealt_with(self, context: ReplyContext) -> bool:
        """Reply to a message about danger, or to a press under that reply. False for any other."""
        message = context.message
        if isinstance(message, ButtonPress) and message.action in (_OFFER, _AGREED):
            await context.say(await self._reach_out(context, message))
            return True
        screen, words = self.answerer.screen, await _words_of(context)
        is_in_a_talk = words and isinstance(message, ChatQuestion) and not is_overheard(message)
        judged = (
            screen.alarm_from(message.sender, words) if is_in_a_talk else screen.danger_in(words)
        )
        if not (alarm := await judged):
            return False
        asker = await audience.sender(self.people, context.platform, message)
        answer = await self.answerer.crisis_reply(alarm, (asker.reader,))
        offer = Button("Ask a colleague to contact me", _OFFER, answer.id)
        has_colleagues = bool(await self._colleagues(context, asker))
        await _in_private(context, Reply(answer.text, answer, buttons=(offer,) * has_colleagues))
        return True

    async def _reach_out(self, context: ReplyContext, press: ButtonPress) -> Reply:
        asker = await audience.sender(self.people, context.platform, press)
        if not (found := await self._colleagues(context, asker)):
            return Reply("I know of nobody here to ask. Please call one of the numbers above.")
        names = colleagues.listed(found)
        if press.action == _OFFER:
            return Reply(
                f"I'll tell {names} that you would like to be contacted, and not why. They may "
                "not see it at once, so please don't wait for them if anyone is in danger.",
                buttons=(Button("Send it", _AGREED, press.value),),
            )
        await colleagues.tell_each(context.platform, found, Reply(_NOTE, people=(asker.person,)))
        return Reply(f"I've asked {names} to contact you.", closes=True)

    async def _colleagues(self, context: ReplyContext, asker: Viewer) -> list[Viewer]:
        """The sources' experts, or else the admins. A failure must not hold up the reply."""
        experts = [each for names in self.people.sources.experts.values() for each in names]
        with suppress(ChatError, StoreError):
            for named in (experts, self.people.admins) if asker.is_member else ():
                found = await colleagues.named(self.people, context.platform, named)
                if others := [each for each in found if each.person.id != asker.person.id]:
                    return others[:_MOST_TOLD]
        return []


async def _words_of(context: ReplyContext) -> str:
    """What a person has said to the bot. A bare mention points at the message above it."""
    message = context.message
    if isinstance(message, ButtonPress):
        return message.text if message.action in _WITH_A_REMARK else ""
    if isinstance(message, Command):
        verb, _, rest = message.text.partition(" ")
        return rest if verb.lower() == "ask" else message.text
    if not isinstance(message, ChatQuestion) or message.workflow is not None or message.is_deep:
        return ""
    if message.text or message.addressing != "mention":
        return "" if message.addressing == "between_people" else message.text
    said = [each for each in await context.platform.said_before(message) if not each.by_bot]
    return said[-1].text if said else ""


async def _in_private(context: ReplyContext, reply: Reply) -> None:
    message = context.message
    try:
        place = await context.platform.private_place(message) if message.in_channel else None
        await context.say(reply, place, despite_stop=True)
    except UnconfirmedError:
        raise
    except ChatError:
        if not message.in_channel or is_overheard(message):
            raise  # The worker tries again.
        await context.say(Reply(_COULD_NOT_WRITE), despite_stop=True)
    await context.store.write(replies.unlink, context.job)
