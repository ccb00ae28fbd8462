"""Word a request's messages as they are sent, for whoever gets each, and send them."""

from dataclasses import dataclass, replace

from bot.admin.services import AdminServices
from bot.answer.log import AnswerLog
from bot.answer.wording import ago, linked, literal, quoted
from bot.chat import colleagues
from bot.chat.context import ReplyContext
from bot.chat.messages import Errand
from bot.chat.platform import Button, Field, Place, Reply
from bot.people import Viewer
from bot.requests import steps
from bot.store import answers, proposals, replies, requests
from bot.store.answers import StoredAnswer
from bot.store.proposals import Proposal
from bot.store.requests import Request
from bot.teaching import forms
from bot.teaching.gathering import Gatherer
from knowledge import access
from knowledge.access import EVERYONE, Reader
from knowledge.catalog import documents
from knowledge.document import digest

_PAGES_TRIED = 3


async def with_its_thread(
    services: AdminServices, stored: StoredAnswer, reader: Reader | None
) -> str:
    """The question so that it stands alone. A model may have put a page's words into that."""
    if not (stored.trace.decision or {}).get("used_thread"):
        return stored.question
    audience, sources = reader and (reader,), services.sources.with_verified
    may_see = await services.store.read(
        answers.may_see, stored.pages("context"), audience or None, sources
    )
    return stored.trace.query if may_see else stored.question


def button(label: str, step: str, request: Request) -> Button:
    return Button(label, f"request_{step}", f"request-{request.number}")


async def run(
    services: AdminServices, log: AnswerLog, context: ReplyContext, errand: Errand
) -> None:
    request = await services.store.read(
        requests.load, int(errand.channel.removeprefix(requests.LINE))
    )
    stored = await log.load(request.answer) if request else None
    found = await colleagues.named(services.people, context.platform, filter(None, [errand.asker]))
    if not (request and stored) or (errand.asker and not found):  # Erased, or they have left.
        return await context.ignore()
    writer = _Writer(services, log, context, errand, request, stored)
    if not (reply := await (writer.to_expert(found[0]) if found else writer.to_asker())):
        return await context.ignore()
    if found or not request.channel:
        recipient = replace(errand, asker=found[0].person.id if found else request.asker)
        channel, thread = (await context.platform.private_place(recipient)).channel, ""
    else:
        channel, thread = request.channel, request.thread
    return await context.say(reply, Place(errand, channel, thread))


@dataclass(frozen=True)
class _Writer:
    services: AdminServices
    log: AnswerLog
    context: ReplyContext
    errand: Errand
    request: Request
    stored: StoredAnswer

    async def to_asker(self) -> Reply | None:
        """In a channel, everyone in the thread reads it."""
        request, errand = self.request, self.errand
        subject = f"request {request.number}"
        if request.is_direct:
            subject = f"your {subject}, {literal(self.stored.question, 80)}"
        match errand.action:
            case "ask" if request.status == "open":
                experts = await self._named(request.experts)
                text = (
                    f"Could you help with this question? It is {subject}. A reply here claims it."
                )
                return Reply(text, people=tuple(e.person for e in experts), buttons=self._steps)
            case "claimed" if request.holder:
                return Reply(f"{await self._names([request.holder])} has taken {subject}.")
            case "passed":
                return Reply(f"I've passed {subject} on to {await self._names(request.experts)}.")
            case "answer":
                text = f"{await self._names([errand.value])} writes about {subject}:"
                done = button("That solves it", "resolve", request)
                return self._with_a_box(f"{text}\n\n{quoted(errand.text)}", done)
            case "resolved" if request.status == "resolved":
                text = f"{subject[0].upper()}{subject[1:]}{',' * request.is_direct} is resolved."
                return Reply(text, buttons=(button("Reopen", "reopen", request),))
        return None

    async def to_expert(self, expert: Viewer) -> Reply | None:
        request, number = self.request, self.request.number
        if self.errand.action == "offer":
            return await self._offer(expert)
        if request.status == "resolved":
            return None
        waiting = f"Request {number}, made {ago(request.opened_at)}, still waits for an answer."
        match self.errand.action:
            case "ask":
                return await self._card(f"Could you help with request {number}?", expert)
            case "remind" if request.waiting_since:
                return await self._card(waiting, expert)
            case "escalate" if request.waiting_since:
                names = await self._names(request.in_charge)
                return await self._card(f"{waiting} It is with {names}.", expert)
            case "follow_up":
                text = f"{await self._asker()} writes about request {number}:"
                return self._with_a_box(f"{text}\n\n{quoted(self.errand.text)}", *self._steps)
        return None

    async def _card(self, opening: str, expert: Viewer) -> Reply:
        """The question, its thread in brief, and what the bot tried."""
        request, stored = self.request, self.stored
        if request.privacy == "channel" and not expert.is_among(frozenset(request.experts)):
            return Reply(f"{opening} It was asked in a private channel.", buttons=self._steps[1:])
        parts = [f"{opening} {await self._asker()} asks:", quoted(stored.question)]
        if (
            whole := await with_its_thread(self.services, stored, expert.reader)
        ) != stored.question:
            parts.append(f"With what came before: {literal(whole, 600)}")
        if request.note:
            parts += ["They add:", quoted(request.note)]
        parts.append(await self._what_was_tried(expert))
        if request.is_direct:
            return self._with_a_box("\n\n".join(parts), *self._steps)
        parts.append("Please answer in its thread, where I mentioned the experts.")
        return Reply("\n\n".join(parts), buttons=self._steps)

    async def _what_was_tried(self, expert: Viewer) -> str:
        """A page that the expert may not read is left out, without a word."""
        shown = list(dict.fromkeys(each.page for each in self.stored.used("cited", "closest")))
        sources = self.services.sources.with_verified
        pages = await self.services.store.read(
            documents.summaries, shown, (expert.reader,), sources
        )
        links = [linked(pages[key].title, pages[key].url) for key in shown if key in pages]
        if not links:
            return "I had nothing that helped."
        how = "I answered from" if self.stored.status == "answered" else "The nearest that I found:"
        return f"{how} {', '.join(links[:_PAGES_TRIED])}."

    async def _offer(self, expert: Viewer) -> Reply | None:
        request, stored, platform = self.request, self.stored, self.context.platform
        sent = await self.services.store.read(replies.sent, stored.id)
        if not request.reply:
            return None
        if sent and not request.is_direct:
            gatherer = Gatherer(self.log, platform, expert, self.services.answerer.screen)
            readers = await gatherer.readers_of(sent.message)
        else:
            asker = await self.services.people.viewer(await platform.person(request.asker))
            readers = access.rule([EVERYONE], colleagues.as_named([expert, asker]))
        question = await with_its_thread(self.services, stored, expert.reader)
        proposal = Proposal(
            digest("offer", stored.id, request.resolved_at),
            f"{request.platform}:{expert.person.id}",
            request.channel,
            request.note if stored.intent == "person" else question,
            request.reply,
            readers,
            invited=[request.holder],
            miss=stored.id,
        )
        await self.services.store.write(proposals.put, proposal)
        text = (
            f"Request {request.number} is resolved. Shall I keep your answer for the next person "
            f"who asks? The question was {literal(proposal.question)}. You can edit both first."
        )
        return Reply(text, buttons=(forms.opener(proposal.id),))

    @property
    def _steps(self) -> tuple[Button, ...]:
        every = {"claim": "Claim", "pass": "Pass on", "resolve": "Resolve"}
        made = tuple(button(label, step, self.request) for step, label in every.items())
        return made[1:] if self.request.holder and self.errand.action != "escalate" else made

    def _with_a_box(self, text: str, *more: Button) -> Reply:
        send = button("Send reply", "reply", self.request)
        return Reply(text, field=Field("Your reply"), buttons=(send, *more))

    async def _asker(self) -> str:
        person = await self.context.platform.person(self.request.asker)
        return literal(person.name or person.email or person.id)

    async def _named(self, names: list[str]) -> list[Viewer]:
        return await colleagues.named(self.services.people, self.context.platform, names)

    async def _names(self, names: list[str]) -> str:
        return colleagues.listed(await self._named(names)) or steps.written(names)
