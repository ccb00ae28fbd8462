"""Write to people about verified answers: their owners, earlier askers, and a gap's assignee.

Each is marked as done first, since a message that is lost does less harm than one that repeats.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import structlog

from bot.admin.services import AdminServices
from bot.answer.log import Asked, to_stored
from bot.answer.types import Answer, Question
from bot.answer.warm_up import load_models
from bot.answer.wording import date, literal
from bot.chat import audience, buttons, colleagues
from bot.chat.platform import Button, Place, Platform, Reply
from bot.people import Viewer
from bot.store import announcements, answers, controls, erasure, proposals, replies
from bot.store.answers import StoredAnswer
from bot.teaching import forms
from bot.teaching.changes import ALL_STAFF
from knowledge import access
from knowledge.access import Rule
from knowledge.catalog import verified
from knowledge.errors import ChatError

log = structlog.get_logger()

_GAPS_PER_ANSWER = 10


@dataclass(frozen=True)
class Messenger:
    """Sends what is due, on the platforms that are connected."""

    services: AdminServices
    platforms: Mapping[str, Platform]

    async def send(self) -> None:
        if self.platforms and not await self.services.store.read(controls.is_stopped):
            await self._ask_assignees()
            await self._ask_owners()
            await self._tell_askers()

    async def _ask_assignees(self) -> None:
        store = self.services.store
        for proposal in await store.read(proposals.assigned):
            await store.write(proposals.put, replace(proposal, state="sent"))
            text = f"An admin asks you to answer {literal(proposal.question, 400)}. I could not."
            offer = forms.opener(proposal.id, "Write a verified answer")
            await self._tell(proposal.invited, Reply(text, buttons=(offer,)), ALL_STAFF)

    async def _ask_owners(self) -> None:
        """If the owner has left, or may no longer read it, the admins who may are asked."""
        catalog = self.services.store.catalog
        for answer in await catalog.read(verified.to_review):
            await catalog.write(verified.mark, answer, is_owner_asked=True)
            owner, reminder = (
                [f"user:{answer.owner}"] if answer.owner else [],
                forms.reminder(answer),
            )
            if not await self._tell(owner, reminder, answer.rule):
                await self._tell(self.services.people.admins, reminder, answer.rule)

    async def _tell(self, named: Collection[str], reply: Reply, rule: Rule) -> bool:
        """Write to those of them who pass the rule, on the first platform that reaches any."""
        for platform in self.platforms.values():
            try:
                found = await colleagues.named(self.services.people, platform, named)
                able = [each for each in found if access.allows(rule, (each.reader,))]
                if await colleagues.tell_each(platform, able, reply):
                    return True
            except ChatError as error:
                log.warning("someone could not be written to", cause=str(error))
        return False

    async def _tell_askers(self) -> None:
        store, grouper = self.services.store, self.services.gaps.grouper
        if not (new := await store.read(verified.to_announce)):
            return
        await load_models(self.services.answerer.parts)  # The first answer needs one more.
        await grouper.group(batches=50)
        near = await grouper.nearest_gaps([each.question for each in new], _GAPS_PER_ANSWER)
        askers: dict[str, Viewer] = {}
        for miss in await store.read(announcements.misses, near):
            platform, sent = (
                self.platforms.get(miss.platform),
                await store.read(replies.sent, miss.id),
            )
            if not (platform and sent):
                continue
            if miss.asker not in askers:
                askers[miss.asker] = await audience.sender(
                    self.services.people, platform, sent.message
                )
            asker = askers[miss.asker]
            question = Question(
                miss.trace.query, audience=(asker.reader,), deep=False, intent="question"
            )
            situation = await audience.situation(
                self.services.people, platform, sent.message, asker, in_channel=False
            )
            question = replace(question, situation=situation)
            if answer := await self._news_for(asker, question, miss, {each.id for each in new}):
                asked = Asked(replace(question, text=miss.question), miss.asker, asker.email)
                await store.write(answers.save, to_stored(asked, answer))
                await self._announce(platform, asker, miss, answer)
        for each in new:
            await store.catalog.write(verified.mark, each, is_announced=True)

    async def _news_for(
        self, asker: Viewer, question: Question, miss: StoredAnswer, new: set[str]
    ) -> Answer | None:
        """The new verified answer that they would be given now, unless they know of it."""
        people, answerer = self.services.people, self.services.answerer
        if not (asker.person.is_known and people.is_in_pilot(asker, None)):
            return None
        match = await answerer.verified_match(question)
        if not match or match.answer.id not in new:
            return None
        if match.answer.verified_by == asker.email or match.hit.page in miss.pages("cited"):
            return None
        answer = await answerer.answer(question, await answerer.gates())
        if answer.status != "answered" or answer.sensitive_subject or not answer.verified:
            return None
        is_news = await self.services.store.write(announcements.claim, miss, answer.verified.id)
        return answer if is_news else None

    async def _announce(
        self, platform: Platform, asker: Viewer, miss: StoredAnswer, answer: Answer
    ) -> None:
        """It is recorded as a reply, so that it is corrected and withdrawn like any other."""
        store = self.services.store
        reply = buttons.reply_for(
            answer, is_sure=self.services.answerer.is_sure(answer), is_private=True
        )
        opening = f"On {date(miss.created_at)} you asked {literal(miss.question)}. Now I know:"
        mute = Button("Stop these messages", "mute", answer.id)
        reply = replace(reply, text=f"{opening}\n\n{reply.text}", buttons=(*reply.buttons, mute))
        try:
            channel, reply_id = await platform.tell(asker.person.id, reply)
            if await store.write(replies.add_later, miss.id, channel, reply_id, answer.id):
                return
            await platform.delete(Place.at(miss.platform, channel), reply_id)
        except ChatError as error:
            log.warning("an asker could not be written to", cause=str(error))
        await store.write(erasure.delete_answers, [answer.id])
