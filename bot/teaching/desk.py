"""Teaching in chat: how a proposal begins, and the buttons that save it or send it to an expert."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection

from bot.answer import links
from bot.answer.log import AnswerLog
from bot.answer.schemas import Intent
from bot.answer.wording import literal
from bot.chat import colleagues
from bot.chat.actions.press import NOT_YOURS
from bot.chat.feature import Feature
from bot.chat.messages import SHORTCUT, ButtonPress, ChatQuestion, Incoming
from bot.chat.platform import Platform, Reply
from bot.people import Viewer
from bot.store import announcements, answers, proposals
from bot.store.proposals import Proposal
from bot.teaching import forms, telling
from bot.teaching.changes import ALL_STAFF, Change
from bot.teaching.gathering import Gatherer
from bot.teaching.keeper import Keeper
from bot.teaching.teachers import Teacher, Teachers
from knowledge.access import Rule
from knowledge.document import VERIFIED
from knowledge.errors import UsageError

_ON_A_PROPOSAL = ("open_proposal", "save", "suggest", "discard")
_ON_AN_ANSWER = ("review_answer", "confirm_answer", "remove_answer")
MUTED = "I won't tell you of new answers. `/footnote notifications on` undoes that."
_MOST_EXPERTS = 5
_GONE = Reply("That has been dealt with already.", closes=True)
_ONLY_EXPERTS = Reply("Only an expert or an admin can verify an answer.")
_PAGE_GONE = "It draws on a page that is gone, or that you may not read."


@dataclass(frozen=True)
class TeachingDesk(Feature):
    """Takes "remember that", the message shortcut, and the buttons of a proposal."""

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

    async def _on_press(
        self, platform: Platform, press: ButtonPress, presser: Viewer
    ) -> Reply | None:
        saving, gatherer = self._saving(platform, press, presser), self._gatherer(platform, presser)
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

    async def _from_a_draft(
        self, press: ButtonPress, gatherer: Gatherer, saving: "_Saving"
    ) -> Reply:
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

    def _saving(self, platform: Platform, message: Incoming, someone: Viewer) -> "_Saving":
        return _Saving(self.log, self.keeper, self.teachers, platform, message, someone)


@dataclass(frozen=True)
class _Saving:
    """One person's step with a proposal or a verified answer. Each checks their rights anew."""

    log: AnswerLog
    keeper: Keeper
    teachers: Teachers
    platform: Platform
    message: Incoming
    someone: Viewer

    async def begin(self, proposal: Proposal, *, is_seen_by_others: bool) -> Reply:
        """Store a new proposal. Return its form, or where others can see that, a button for it."""
        store, teacher = self.log.store, await self._teacher(proposal)
        earlier = await store.read(proposals.load, proposal.id)
        if earlier and earlier.state == "sent":
            return Reply("I've sent that to an expert already.")
        await store.write(proposals.put, proposal)
        if (
            not teacher.is_expert
            and proposal.readers == ALL_STAFF
            and proposal.question
            and proposal.text
        ):
            return await self._send_to_experts(proposal)
        if not is_seen_by_others:
            return await self._form(proposal, teacher)
        label = "Review and save" if teacher.is_expert else "Review and send to an expert"
        text = "Check the question and the answer first, and edit them if need be."
        return Reply(text, buttons=(forms.opener(proposal.id, label),))

    async def on_proposal(self, press: ButtonPress) -> Reply:
        key, *chosen = press.value.split(" ")
        proposal = await self.log.store.read(proposals.load, key)
        if not proposal or proposal.state == "closed":
            return replace(_GONE, closes=press.action != "open_proposal")
        teacher, is_theirs = await self._teacher(proposal), proposal.sender == press.sender
        is_invited = self.someone.is_member and self.someone.is_among(frozenset(proposal.invited))
        if not (
            is_theirs or is_invited or (teacher.is_expert and teacher.may_read(proposal.readers))
        ):
            return NOT_YOURS if teacher.is_expert else _ONLY_EXPERTS
        if not await self.log.may_see(proposal.pages, (self.someone.reader,)):
            return Reply(_PAGE_GONE)
        if is_invited and not teacher.is_expert:
            return await self._as_asked(proposal, teacher, press)
        if press.action == "open_proposal":
            return await self._form(proposal, teacher)
        if press.action == "discard":
            await self.log.store.write(proposals.close, key)
            return Reply("Discarded.", closes=True)
        question = (press.typed_question or "").strip() or proposal.question
        edited = replace(proposal, question=question, text=press.text.strip() or proposal.text)
        if press.action == "suggest" and proposal.state == "open":
            Change(edited.question, edited.text)  # It raises if either is empty.
            return replace(await self._send_to_experts(edited), closes=True)
        if press.action == "save" and teacher.is_expert:
            readers = ALL_STAFF if "everyone" in chosen else _with(proposal.readers, teacher)
            change = Change(
                question, edited.text, readers, origins=proposal.pages, proposed=proposal.text
            )
            corrects = await self._corrected(proposal, teacher) if "instead" in chosen else ""
            if not (corrects or "over" in chosen) and (
                same := await self.keeper.replaced_by(teacher, change)
            ):
                return forms.to_replace(edited, same, press.value)
            return await self._save(proposal, teacher, change, corrects)
        return _ONLY_EXPERTS

    async def on_answer(self, press: ButtonPress) -> Reply:
        """For its owner, and for any expert who may read it."""
        key, _, version = press.value.removeprefix("answer-").partition(" ")
        teacher = await self.teachers.of(self.someone, press.sender, "")
        answer = next(iter(await self.keeper.readable(teacher, key)), None)
        is_owner = answer and self.someone.is_member and answer.owner == self.someone.email
        if not (teacher.is_expert or is_owner):
            return _ONLY_EXPERTS
        if not answer:
            return Reply("That answer is no longer available.")
        if press.action == "review_answer":
            return forms.to_review(answer)
        if version != str(answer.verified_at):
            fresh = forms.to_review(answer)
            return replace(fresh, text=f"It has been changed meanwhile. {fresh.text}")
        if press.action == "remove_answer":
            await self.keeper.remove(teacher, key)
            return Reply(f"Verified answer {key} is removed.", closes=True)
        change = Change((press.typed_question or "").strip() or None, press.text.strip() or None)
        return Reply(telling.saved(await self.keeper.edit(teacher, key, change)), closes=True)

    async def _as_asked(self, proposal: Proposal, teacher: Teacher, press: ButtonPress) -> Reply:
        """A gap's assignee may verify only its question, while that has no right answer."""
        corrects = await self._corrected(proposal, teacher)
        if (fitting := await self.keeper.fitting(teacher, proposal.question)) and not (
            fitting.id == corrects and fitting.is_disputed
        ):
            return Reply("That has been answered meanwhile.")
        if press.action != "save":
            return forms.to_answer(proposal)
        change = Change(proposal.question, press.text, proposal.readers, origins=proposal.pages)
        return await self._save(proposal, teacher, change, corrects if fitting else "")

    async def _corrected(self, proposal: Proposal, teacher: Teacher) -> str:
        """The id of the verified answer that the proposal's thread was given. Empty for none."""
        stored = await self.log.load(proposal.miss or "")
        for source, key in sorted(stored.pages("cited")) if stored else ():
            if source == VERIFIED and await self.keeper.readable(teacher, key):
                return key
        return ""

    async def _teacher(self, proposal: Proposal) -> Teacher:
        sender = f"{self.message.platform}:{self.someone.person.id}"
        return await self.teachers.of(self.someone, sender, proposal.channel)

    async def _form(self, proposal: Proposal, teacher: Teacher) -> Reply:
        if teacher.is_expert:
            return forms.to_save(proposal, await self._corrected(proposal, teacher))
        return forms.to_suggest(proposal, colleagues.listed(await self._experts(proposal)))

    async def _save(
        self, proposal: Proposal, teacher: Teacher, change: Change, corrects: str = ""
    ) -> Reply:
        if corrects:
            saved = await self.keeper.edit(teacher, corrects, replace(change, readers=None))
        else:
            saved = await self.keeper.add_one(teacher, change)

        def finish(db: Connection) -> None:
            proposals.close(db, proposal.id)
            if miss := answers.load(db, proposal.miss or ""):
                announcements.claim(db, miss, saved.answer.id)

        await self.log.store.write(finish)
        return Reply(telling.saved(saved), closes=True)

    async def _send_to_experts(self, proposal: Proposal) -> Reply:
        """They get the question. The answer may hold a page's words, so its form alone has that."""
        experts = await self._experts(proposal)
        invited = colleagues.as_named(experts)
        await self.log.store.write(proposals.put, replace(proposal, invited=invited))
        text = f"suggests a verified answer to {literal(proposal.question)}."
        note = Reply(text, people=(self.someone.person,), buttons=(forms.opener(proposal.id),))
        await colleagues.tell_each(self.platform, experts, note)
        await self.log.store.write(proposals.put, replace(proposal, invited=invited, state="sent"))
        return Reply(f"Thanks. I've sent it to {colleagues.listed(experts)}, who can verify it.")

    async def _experts(self, proposal: Proposal) -> list[Viewer]:
        """The nearest who may read its pages."""
        for named in await self.teachers.named(proposal.channel):
            found = await colleagues.named(self.teachers.people, self.platform, named)
            if able := [
                each for each in found if await self.log.may_see(proposal.pages, (each.reader,))
            ]:
                return able[:_MOST_EXPERTS]
        raise UsageError("Only an expert can verify an answer, and I know of none for this one.")


def _with(readers: Rule, teacher: Teacher) -> Rule:
    """Someone who was sent it from a private place joins its readers, or could never review it."""
    own = {f"user:{teacher.own_address}"}
    return frozenset(
        layer | own if all(each.startswith("user:") for each in layer) else layer
        for layer in readers
    )
