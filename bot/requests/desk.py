"""Requests in chat: "Ask a person", a request's own buttons, and what people write about one."""

from dataclasses import dataclass, replace

from bot.admin.services import AdminServices
from bot.answer.log import AnswerLog
from bot.answer.wording import quoted
from bot.chat import audience, colleagues
from bot.chat.actions.press import MAX_TYPED, NOT_YOURS, Press
from bot.chat.context import ReplyContext
from bot.chat.feature import Feature
from bot.chat.messages import ButtonPress, ChatQuestion, Errand
from bot.chat.platform import Button, Field, Platform, Reply
from bot.people import Viewer
from bot.requests import errands, steps
from bot.requests.roles import Roles
from bot.requests.routing import Router
from bot.store import requests
from bot.store.requests import Request
from bot.teaching.gathering import Gatherer
from knowledge.errors import UsageError

_NO_FILES = "I can pass on only text, and no files."


@dataclass(frozen=True)
class RequestDesk(Feature):
    """Opens requests, and hears what is said in their threads."""

    services: AdminServices
    log: AnswerLog

    async def ask_a_person(self, press: Press) -> Reply | None:
        """In a channel it opens a request there. Otherwise it first shows what would be sent."""
        if earlier := await self.services.store.read(requests.of_answer, press.stored.id):
            return _where_it_stands(earlier)
        if press.sent.in_channel:
            room = await press.platform.room(press.sent.message)
            if experts := await self._router(press).experts(room, [self._asker(press)]):
                made = self._request(press, experts, press.sent.channel, press.sent.thread)
                made = replace(made, privacy="public" if room.is_public else "channel")
                await self.services.store.write(steps.begin, made)
                return None
        if not press.is_by_asker:
            return Reply("No expert can see this channel. Whoever asked can send it to one.")
        experts = await self._router(press).experts(None, [self._asker(press)])
        question = await errands.with_its_thread(self.services, press.stored, press.presser.reader)
        return Reply(
            f"I'll send {colleagues.listed(experts) or 'the admins'} your name, this question and "
            f"the pages that I tried. They may pass it on, and the admins can see it.\n\n"
            + quoted(question),
            field=Field(
                "What do you need?" if press.stored.intent == "person" else "Anything to add?"
            ),
            buttons=(Button("Send it", "person_agreed", press.stored.id),),
        )

    async def send_it(self, press: Press) -> Reply:
        if not press.is_by_asker:
            return NOT_YOURS
        experts = await self._router(press).experts(None, [self._asker(press)])
        sent = press.sent
        place = ("", "") if sent.in_channel else (sent.channel, sent.thread)
        made = replace(self._request(press, experts, *place), note=press.typed)
        number = (await self.services.store.write(steps.begin, made)).number
        if experts:
            text = f"I've sent it to {colleagues.listed(experts)}, as request {number}."
            return Reply(f"{text} I'll bring you their reply.", closes=True)
        contact = self.services.settings.answer.help_contact.rstrip(".")
        text = f"I know of nobody to write to, so it waits in the admins' list as request {number}."
        return Reply(f"{text} You can also ask {contact}." if contact else text, closes=True)

    async def on_press(
        self, platform: Platform, press: ButtonPress, presser: Viewer
    ) -> Reply | None:
        if not press.action.startswith("request_"):
            return None
        roles, text = Roles(self.services, platform, presser), press.text.strip()[:MAX_TYPED]
        step = press.action.removeprefix("request_")
        try:
            request = await roles.find(press.value.removeprefix("request-"))
            if step == "reply" or (text and step == "resolve"):
                said = await roles.write(request, text)
            return Reply(said if step == "reply" else await roles.take(step, request))
        except UsageError as error:
            return Reply(str(error))

    async def has_dealt_with(self, context: ReplyContext) -> bool:
        message = context.message
        if isinstance(message, Errand) and message.channel.startswith(requests.LINE):
            await errands.run(self.services, self.log, context, message)
            return True
        if not isinstance(message, ChatQuestion) or message.addressing in ("mention", "overheard"):
            return False
        if not message.thread:
            return False
        if not (request := await context.store.read(requests.in_thread, message)):
            return False
        sender = await audience.sender(self.services.people, context.platform, message)
        if message.in_channel:
            return await self._overhear(context, message, request, sender)
        is_their_conversation = (message.channel, message.thread) == (
            request.channel,
            request.thread,
        )
        if is_their_conversation and request.status != "claimed":
            return False
        try:
            text = await self._in_full(context, message, sender)
            said = await Roles(self.services, context.platform, sender).write(request, text)
        except UsageError as error:
            said = str(error)
        await context.say(Reply(said, note=_NO_FILES if message.has_files else ""))
        return True

    async def _overhear(
        self, context: ReplyContext, message: ChatQuestion, request: Request, sender: Viewer
    ) -> bool:
        """The bot keeps out of a thread that a person has taken."""
        roles = Roles(self.services, context.platform, sender)
        # Until the admins are called on, one of them may only be passing by.
        is_helping = roles.is_asked(request) or (request.nudges == 2 and roles.is_expert(request))
        if (
            (is_helping or roles.is_asker(request))
            and request.status != "resolved"
            and message.text
        ):
            await roles.write(request, await self._in_full(context, message, sender))
        if not (request.holder or is_helping):
            return False
        await context.ignore()
        return True

    async def _in_full(self, context: ReplyContext, message: ChatQuestion, sender: Viewer) -> str:
        screen = self.services.answerer.screen
        return await Gatherer(self.log, context.platform, sender, screen).in_own_words(message)

    def _router(self, press: Press) -> Router:
        return Router(self.services, press.platform, press.stored, press.sent.message.channel)

    def _asker(self, press: Press) -> str:
        return press.presser.person.id if press.is_by_asker else press.sent.message.asker

    def _request(self, press: Press, experts: list[Viewer], channel: str, thread: str) -> Request:
        platform, named = press.platform.name, colleagues.as_named(experts)
        return Request(
            press.stored.id, platform, self._asker(press), channel, thread, "direct", named
        )


def _where_it_stands(request: Request) -> Reply:
    if request.status == "resolved":
        reopen = errands.button("Reopen", "reopen", request)
        return Reply(f"That was request {request.number}, which is resolved.", buttons=(reopen,))
    names = steps.written(request.in_charge)
    return Reply(f"I've asked already. It is request {request.number}, and is with {names}.")
