"""On a sensitive subject, an answer is a draft until an expert approves or edits it."""

from contextlib import suppress
from dataclasses import dataclass, replace

from bot.answer import wording
from bot.answer.log import AnswerLog
from bot.answer.types import Answer
from bot.chat import audience, buttons, colleagues
from bot.chat.actions.press import MAX_TYPED, NOT_YOURS, Press
from bot.chat.platform import Button, Field, Place, Platform, Reply
from bot.people import People, Viewer
from bot.store import Store, controls, replies, reviews
from bot.store.answers import StoredAnswer
from bot.store.controls import Subject
from bot.store.replies import SentReply
from bot.store.reviews import Review, ReviewState
from knowledge.errors import ChatError

_HELD = "An expert checks my answers about {subject} first."
_WAITING = f"{_HELD} I've sent them a draft, and will post it once they approve."
_OUTDATED = "A page changed while my answer was being checked. Please ask again."
_DECIDED = Reply("That draft has been dealt with already.")


@dataclass(frozen=True)
class Reviews:
    """Holds sensitive answers back, sends them to experts as drafts, and acts on their decision."""

    store: Store
    log: AnswerLog
    people: People

    async def hold(
        self, platform: Platform, subject: Subject, stored: StoredAnswer, answer: Answer
    ) -> Reply:
        """Store the answer as a draft, and return what the asker is told meanwhile."""
        experts = await self._able(platform, subject.experts, stored)
        held = _HELD.format(subject=subject.name)
        state: ReviewState
        if not experts:
            state = "rejected"
            offer = buttons.ask_a_person(stored.id)
            reply = Reply(f"{held} None can check this one.", buttons=(offer,))
        elif stored.privacy == "private":
            state, names = "consent", colleagues.listed(experts)
            reply = Reply(
                f"{held} May I send your question to {names}, without your name?",
                buttons=(Button("Send it", "consent", stored.id),),
            )
        else:
            state, reply = "waiting", Reply(_WAITING.format(subject=subject.name))
        await self.log.save(replace(stored, review=Review(state, subject.name, subject.experts)))
        if state == "waiting":
            await self._send_drafts(platform, experts, stored, answer)
        return reply

    async def notice_for(self, key: str) -> Reply | None:
        """The asker's notice again, if an earlier attempt has sent the drafts already."""
        stored = await self.log.load(key)
        if not (stored and stored.review and stored.awaits_expert):
            return None
        were_sent = await self.store.read(replies.drafts, key)
        return Reply(_WAITING.format(subject=stored.review.subject)) if were_sent else None

    async def consent(self, press: Press) -> Reply | None:
        """The asker agrees that an expert may see their private question."""
        stored, review = press.stored, press.stored.review
        if not press.is_by_asker:
            return NOT_YOURS
        if not review or review.state != "consent":
            return Reply("I've sent it already.")
        answer = await self.log.restore(stored, (press.presser.reader,))
        experts = await self._able(press.platform, await self._experts(review), stored)
        if not answer or not experts:
            return Reply(_OUTDATED)
        await self._send_drafts(press.platform, experts, stored, answer)
        waiting = Reply(_WAITING.format(subject=review.subject))
        if not press.sent.reply_id:
            return replace(waiting, closes=True)
        await press.platform.replace(Place.of(press.sent), press.sent.reply_id, waiting)
        return None

    async def approve(self, press: Press) -> Reply | None:
        """An expert lets the answer be posted, as it is or as they have edited it."""
        if refusal := await self._refusal(press):
            return refusal
        stored, platform = press.stored, press.platform
        readers = await audience.of_reply(self.people, platform, press.sent)
        if not (answer := await self.log.restore(stored, readers)):
            await self.void(platform, stored, press.sent)
            return None
        is_edited = bool(press.typed) and press.typed.split() != stored.text.split()
        answer = replace(answer, text=press.typed if is_edited else stored.text)
        who = press.presser.person.name or press.presser.email or "an expert"
        note = f"{'Edited' if is_edited else 'Approved'} by {who}."
        reply = buttons.reply_for(answer, is_sure=True, is_private=False, note=note)
        state: ReviewState = "edited" if is_edited else "approved"
        approved = _decided(replace(stored, text=answer.text), state, press.giver)
        await self._conclude(platform, approved, press.sent, reply, f"{note} I've posted it.")
        return None

    async def reject(self, press: Press) -> Reply | None:
        if refusal := await self._refusal(press):
            return refusal
        reply = Reply(
            "An expert did not approve my answer to this, so I won't post it.",
            buttons=(buttons.ask_a_person(press.stored.id),),
        )
        rejected = _decided(press.stored, "rejected", press.giver)
        await self._conclude(press.platform, rejected, press.sent, reply, "It was rejected.")
        return None

    async def void(self, platform: Platform, stored: StoredAnswer, sent: SentReply | None) -> None:
        """End a draft whose pages or readers have changed, or whose asker was never told of it."""
        voided = _decided(replace(stored, text=""), "rejected", None)
        await self._conclude(platform, voided, sent, Reply(_OUTDATED), "It is out of date.")

    async def close_drafts(self, platform: Platform, stored: StoredAnswer, outcome: str) -> None:
        """Overwrite each expert's draft with the outcome."""
        keep = Button("Save as a verified answer", "save_draft", stored.id)
        closed = Reply(
            f"This draft is closed. {outcome}", buttons=(keep,) if stored.is_released else ()
        )
        for channel, draft_id in await self.store.read(replies.drafts, stored.id):
            with suppress(ChatError):
                place = Place.at(stored.platform, channel)
                await platform.replace(place, draft_id, closed)

    async def _experts(self, review: Review) -> list[str]:
        """The subject's present experts. If it is no longer sensitive, those that it had."""
        subjects = await self.store.read(controls.subjects)
        return next(
            (each.experts for each in subjects if each.name == review.subject), review.experts
        )

    async def _refusal(self, press: Press) -> Reply | None:
        """Why the presser may not decide, if so. Presses take turns, so only one expert does."""
        review = press.stored.review
        if not review or review.state == "consent" or not press.presser.is_member:
            return NOT_YOURS
        if not press.presser.is_among(frozenset(await self._experts(review))):
            return NOT_YOURS
        return None if review.state == "waiting" else _DECIDED

    async def _able(
        self, platform: Platform, experts: list[str], stored: StoredAnswer
    ) -> list[Viewer]:
        """Those of the experts who may read all that the draft rests on."""
        return [
            each
            for each in await colleagues.named(self.people, platform, experts)
            if await self.log.may_see(stored.rests_on, (each.reader,))
        ]

    async def _send_drafts(
        self, platform: Platform, experts: list[Viewer], stored: StoredAnswer, answer: Answer
    ) -> None:
        asked = f"Someone asked {wording.literal(stored.question, 400)}. Shall I post this answer?"
        editable = answer.text if len(answer.text) <= MAX_TYPED else ""
        draft = Reply(
            f"{asked}\n\n{answer.text}",
            replace(answer, degraded=[]),
            field=Field("Edit it here, if need be", editable),
            buttons=(
                Button("Approve", "approve", stored.id),
                Button("Reject", "reject", stored.id),
            ),
        )
        told = await colleagues.tell_each(platform, experts, draft)
        await self.store.write(reviews.await_experts, stored.platform, stored.id, told)

    async def _conclude(
        self,
        platform: Platform,
        stored: StoredAnswer,
        sent: SentReply | None,
        reply: Reply,
        outcome: str,
    ) -> None:
        """The reply takes the place of the notice, and the outcome that of each expert's draft."""
        if sent and sent.reply_id:
            await platform.replace(Place.of(sent), sent.reply_id, reply)
        elif sent:
            place = await platform.private_place(sent.message)
            reply_id = await platform.post(place, reply)
            await self.store.write(replies.move, stored.id, place.channel, reply_id)
        await self.log.revise(stored)
        await self.close_drafts(platform, stored, outcome)
        if sent and sent.reply_id and stored.text:  # An edit notifies nobody.
            asker = (await platform.person(sent.message.asker),) if sent.in_channel else ()
            with suppress(ChatError):
                notice = Reply("An expert has looked: see above.", people=asker)
                await platform.post(Place.of(sent), notice)


def _decided(stored: StoredAnswer, state: ReviewState, reviewer: str | None) -> StoredAnswer:
    review = stored.review and replace(stored.review, state=state, reviewer=reviewer)
    return replace(stored, review=review)
