"""Keep old replies true: withdraw what may no longer be shown, and ask again what has changed."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass

import structlog

from bot.answer.log import AnswerLog
from bot.answer.service import Answerer
from bot.chat import audience
from bot.chat.actions.review import Reviews
from bot.chat.old_reply import ATTEMPTS, OldReply
from bot.chat.platform import Platform
from bot.people import People
from bot.settings import CorrectionSettings
from bot.store import Store, corrections, tallies
from bot.store.corrections import Correction
from knowledge.catalog import changes, leases
from knowledge.errors import ChatError, FootnoteError

log = structlog.get_logger()

_WAIT_FOR_SYNC = 20  # A page that moved is removed first, and added later in the same sync.
_ON_ITS_WAY = 60  # Seconds from an answer to the record of where it went.


@dataclass(frozen=True)
class Corrector:
    """Works through the answers whose pages have changed, and mends their replies in chat."""

    store: Store
    answers: AnswerLog
    answerer: Answerer
    people: People
    reviews: Reviews
    settings: CorrectionSettings

    async def correct(self, platforms: Mapping[str, Platform]) -> None:
        """Do all that is due now. What fails is tried again later."""
        while due := await self._due():
            for correction in due:
                try:
                    await self._look_again(platforms, correction)
                except FootnoteError as error:
                    log.warning("a correction failed", answer=correction.answer, cause=str(error))
                    await self._try_later(correction)
                except Exception:
                    log.exception("a correction crashed", answer=correction.answer)
                    await self._try_later(correction)

    async def _due(self) -> list[Correction]:
        """The next few. Withdrawals wait for nothing: not for a sync, the daily cap or a stop."""
        store = self.store
        while await store.read(changes.are_waiting):
            await store.write(corrections.mark_changed)
        due = await store.read(corrections.due)
        urgent = [each for each in due if each.is_urgent]
        if urgent or not due or (await self.answerer.gates()).is_stopped:
            return urgent
        left = self.settings.per_day - await store.read(tallies.today, "corrections")
        if await store.read(leases.any_held, "sync "):
            due = [each for each in due if time.time() - each.marked_at > _WAIT_FOR_SYNC]
        return due[: min(max(left, 0), 5)]  # Only a few, so that a withdrawal is never far behind.

    async def _try_later(self, correction: Correction) -> None:
        if correction.attempts < ATTEMPTS[correction.is_urgent]:
            delay = min(2 ** (correction.attempts + 1), 3600)
            await self.store.write(corrections.postpone, correction, delay)
        else:
            log.error("a reply could not be corrected", answer=correction.answer)
            await self.store.write(corrections.done, correction)

    async def _look_again(self, platforms: Mapping[str, Platform], correction: Correction) -> None:
        stored = await self.answers.load(correction.answer)
        sent = await self.answers.sent(correction.answer)
        if stored and not sent and time.time() - stored.created_at < _ON_ITS_WAY:
            return await self.store.write(corrections.postpone, correction, 2)
        is_open = False
        if stored and (stored.awaits_expert or (sent and sent.reply_id)):
            if not (platform := platforms.get(stored.platform)):
                raise ChatError(f"Its reply is in {stored.platform}, which is not connected.")
            if stored.awaits_expert:
                is_sound = sent and await self.answers.restore(stored, stored.readers)
                if correction.is_urgent or not is_sound:
                    await self.reviews.void(platform, stored, sent)
            elif sent and stored.is_released:
                readers = await audience.of_reply(self.people, platform, sent)
                old = OldReply(
                    self.store,
                    self.answers,
                    self.people,
                    self.answerer,
                    platform,
                    stored,
                    sent,
                    readers,
                    announces_edits=self.settings.notify,
                )
                is_open = await old.mend(correction)
                await asyncio.sleep(old.edits * 60 / self.settings.per_minute)
        await self.store.write(corrections.relax if is_open else corrections.done, correction)
