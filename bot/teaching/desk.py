"""The ways in which teaching begins in a chat, and the buttons that it goes on with."""

from dataclasses import dataclass, replace

from bot.answer import links
from bot.answer.log import AnswerLog
from bot.answer.schemas import Intent
from bot.chat import audience, colleagues, intent
from bot.chat.actions.press import NOT_YOURS, Press
from bot.chat.context import ReplyContext
from bot.chat.messages import SHORTCUT, ButtonPress, ChatQuestion, Incoming
from bot.chat.platform import Button, Platform, Reply
from bot.people import Viewer
from bot.store import announcements, feedback, proposals
from bot.store.proposals import Proposal
from bot.teaching import forms
from bot.teaching.gathering import Gatherer
from bot.teaching.keeper import MAX_TEXT, Keeper
from bot.teaching.saving import Saving
from bot.teaching.teachers import Teachers
from knowledge import access
from knowledge.access import EVERYONE
from knowledge.document import digest
from knowledge.errors import UsageError

_ON_A_PROPOSAL = ("open_proposal", "save", "suggest", "discard")
_ON_AN_ANSWER = ("review_answer", "confirm_answer", "remove_answer")
_OFFER = "Shall I keep your answer for the next person who asks? You can edit it first."
MUTED = "I won't tell you of new answers. `/footnote notifications on` undoes that."


@dataclass(frozen=True)
class TeachingDesk:
    """Takes "remember that", the message shortcut, and an expert's reply to a hand-over."""

    log: AnswerLog
    keeper: Keeper
    teachers: Teachers

    async def on_intent(
        self, platform: Platform, message: ChatQuestion, asker: Viewer, meant: Intent
    ) -> Reply | None:
        if meant != "remember":
            return None
        try:
            proposal = await self._gatherer(platform, asker).from_thread(message)
            saving = self._saving(platform, message, asker)
            return await saving.begin(proposal, is_seen_by_others=message.in_channel)
        except UsageError as error:
            return Reply(links.only_known(str(error), ()))

    async def on_press(
        self, platform: Platform, press: ButtonPress, presser: Viewer
    ) -> Reply | None:
        try:
            return await self._on_press(platform, press, presser)
        except UsageError as error:  # The form stays, with what they typed.
            return Reply(links.only_known(str(error), ()))

    async def on_overheard(self, context: ReplyContext, message: ChatQuestion) -> Reply | None:
        """If this is an expert's reply after "Ask a person", offer once to save it.

        Their further replies join the proposal in silence. Nothing else is kept.
        """
        store, platform, people = context.store, context.platform, self.teachers.people
        key = await store.read(feedback.handed_over_in, message)
        stored = await self.log.load(key) if key else None
        if not stored or stored.asker == message.sender or intent.is_pleasantry(message.text):
            return None
        expert = await audience.sender(people, platform, message)
        if not (await self.teachers.of(expert, message.sender, message.channel)).is_expert:
            return None
        gatherer = self._gatherer(platform, expert)
        text, key = await gatherer.in_own_words(message), digest("offer", stored.id)
        earlier = await store.read(proposals.load, key)
        is_retry = earlier and earlier.text == text and context.job.attempt > 1
        if earlier and not is_retry:
            if earlier.state == "open" and earlier.sender == message.sender:
                longer = f"{earlier.text}\n\n{text}"[: MAX_TEXT + 1]
                await store.write(proposals.put, replace(earlier, text=longer))
            return None
        readers = await gatherer.readers_of(message)
        made = Proposal(key, message.sender, message.channel, stored.question, text, readers)
        await store.write(proposals.put, replace(made, miss=stored.id))
        return Reply(_OFFER, people=(expert.person,), buttons=(forms.opener(key),))

    async def offer_to_experts(self, press: Press, experts: list[Viewer]) -> Button:
        """For a private hand-over: a proposal with the question alone, for those who know of it."""
        invited = colleagues.as_named(experts)
        readers = access.rule([EVERYONE], [*invited, *colleagues.as_named([press.presser])])
        key, message = digest("hand-over", press.stored.id), press.sent.message
        made = Proposal(key, message.sender, message.channel, press.stored.question, "", readers)
        await self.log.store.write(proposals.put, replace(made, invited=invited, state="sent"))
        return forms.opener(key, "Write a verified answer")

    async def _on_press(
        self, platform: Platform, press: ButtonPress, presser: Viewer
    ) -> Reply | None:
        saving, gatherer = (
            self._saving(platform, press, presser),
            self._gatherer(platform, presser),
        )
        if press.action in _ON_A_PROPOSAL:
            return await saving.on_proposal(press)
        if press.action in _ON_AN_ANSWER:
            return await saving.on_answer(press)
        if press.action == SHORTCUT:
            proposal = await gatherer.from_message(press.chosen, press.pressed_in or "")
            return await saving.begin(proposal, is_seen_by_others=False)
        if press.action == "save_draft":
            return await self._from_a_draft(press, gatherer, saving)
        if press.action == "mute":
            await self.log.store.write(
                announcements.set_muted, presser.email or press.sender, is_muted=True
            )
            return Reply(MUTED)
        return None

    async def _from_a_draft(self, press: ButtonPress, gatherer: Gatherer, saving: Saving) -> Reply:
        """An answer that one of its subject's experts has approved."""
        stored, sent = await self.log.load(press.value), await self.log.sent(press.value)
        if not (stored and sent and stored.review and stored.is_released):
            return Reply("I no longer have that answer.")
        teacher = await self.teachers.of(saving.someone, press.sender, "")
        if (
            stored.review.subject not in teacher.subjects
            and stored.review.reviewer != teacher.actor
        ):
            return NOT_YOURS
        place = sent.message
        if not sent.in_channel:  # It may have been asked in a channel, and answered in private.
            place = ChatQuestion(**place.envelope, addressing="direct")
        return await saving.begin(await gatherer.from_reply(stored, place), is_seen_by_others=False)

    def _gatherer(self, platform: Platform, saver: Viewer) -> Gatherer:
        return Gatherer(self.log, platform, saver, self.keeper.answerer.screen)

    def _saving(self, platform: Platform, message: Incoming, someone: Viewer) -> Saving:
        return Saving(self.log, self.keeper, self.teachers, platform, message, someone)
