"""What one person may see of requests and do with them, in chat, on the web or in the shell."""

from dataclasses import dataclass

from bot.admin.services import AdminServices
from bot.chat import colleagues
from bot.chat.platform import Platform
from bot.people import Viewer
from bot.requests import steps
from bot.requests.routing import Router, can_see
from bot.store import answers, replies, requests
from bot.store.requests import Request
from knowledge.errors import UsageError


@dataclass(frozen=True)
class Roles:
    """Each method returns what to tell them, or raises UsageError."""

    services: AdminServices
    platform: Platform | None
    """Their chat, if they have come through one."""
    someone: Viewer | None
    """None for an operator, who counts as an admin."""

    @property
    def name(self) -> str:
        return colleagues.as_named([self.someone])[0] if self.someone else ""

    @property
    def is_admin(self) -> bool:
        return not self.someone or self.services.people.is_admin(self.someone)

    def is_asker(self, request: Request) -> bool:
        if not (self.someone and self.platform):
            return False
        return (self.platform.name, self.someone.person.id) == (request.platform, request.asker)

    def is_asked(self, request: Request) -> bool:
        someone = self.someone
        return bool(someone and someone.is_member and someone.is_among(frozenset(request.experts)))

    def is_expert(self, request: Request) -> bool:
        """An admin may stand in for any expert."""
        return self.is_asked(request) or (self.is_admin and not self.is_asker(request))

    def may_know_of(self, request: Request) -> bool:
        return self.is_asker(request) or self.is_expert(request)

    def may_read(self, request: Request) -> bool:
        """An admin is not shown what was asked in a private channel."""
        if request.privacy == "channel":
            return self.is_asker(request) or self.is_asked(request)
        return self.may_know_of(request)

    async def find(self, number: str) -> Request:
        digits = number.removeprefix("#")
        is_a_number = digits.isascii() and digits.isdecimal() and len(digits) < 10
        request = (
            await self.services.store.read(requests.load, int(digits)) if is_a_number else None
        )
        if not (request and self.may_know_of(request)):
            raise UsageError("That is no request of yours, or it has been erased.")
        return request

    async def take(self, step: str, request: Request, whom: str = "") -> str:
        """`whom` is the person who claims it for an operator, or to whom it is passed."""
        write, number = self.services.store.write, request.number
        if step == "reopen":
            request = await write(steps.reopen, number)
            return f"Request {number} is open again, with {steps.written(request.experts)}."
        if step == "resolve":
            is_theirs = self.is_expert(request) and self.may_read(request)
            await write(steps.resolve, number, self.name if is_theirs else "")
            return f"Request {number} is resolved."
        if not self.is_expert(request):
            raise UsageError("Only one of its experts or an admin can do that.")
        if step == "pass":
            request = await write(steps.pass_on, number, self.name, await self._next(request, whom))
            return f"I've passed request {number} on to {steps.written(request.experts)}."
        if not (expert := whom or self.name):
            raise UsageError("Say who claims it: --by EMAIL")
        if self.someone and not self.may_read(request):
            raise UsageError("It was asked in a private channel. Reply in its thread to claim it.")
        await write(steps.claim, number, expert)
        return f"Request {number} is {f'with {steps.written([whom])}' if whom else 'yours'}."

    async def write(self, request: Request, text: str) -> str:
        store, number = self.services.store, request.number
        if not text:
            raise UsageError("Write your reply in the box first.")
        if self.is_asker(request):
            request = await store.write(steps.note_the_askers_words, number, text)
            return f"I've sent that to {steps.written(request.in_charge)}."
        if not (self.is_expert(request) and self.name):
            raise UsageError("Only one of its experts or an admin can reply.")
        await store.write(steps.note_an_experts_words, number, self.name, text)
        return "I've sent that to the asker. Press Resolve once it is dealt with."

    async def _next(self, request: Request, whom: str) -> list[str]:
        """The person named, or else its other experts, or else the next circle."""
        services, platform = self.services, self.platform
        if not whom and (
            others := [e for e in request.experts if e not in (self.name, request.holder)]
        ):
            return others
        if not platform or platform.name != request.platform:
            raise UsageError(f"Pass it on in {request.platform.title()}, where it was asked.")
        stored = await services.store.read(answers.load, request.answer)
        sent = await services.store.read(replies.sent, request.answer)
        room = await platform.room(sent.message) if sent and not request.is_direct else None
        found = []
        if whom:
            found = [
                e
                for e in await colleagues.named(services.people, platform, [whom])
                if can_see(e, room)
            ]
        elif stored:
            without = [request.asker, *request.experts, *request.passed_by]
            found = await Router(services, platform, stored, request.channel).experts(room, without)
        if not found:
            raise UsageError(
                "I know of no such colleague who can see it."
                if whom
                else f"I know nobody else. Write `/footnote requests pass {request.number} PERSON`."
            )
        return colleagues.as_named(found)
