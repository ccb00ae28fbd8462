"""Keep old replies true: withdraw what may no longer be shown, and ask again what has changed."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from bot.answer import wording
from bot.answer.types import Answer, Question
from bot.app import App
from bot.chat import audience, buttons, history
from bot.chat.actions import review
from bot.chat.platform import Place, Platform, Reply
from bot.chat.record import Asked, record, restore
from bot.store import answers, controls, corrections, inbox, tallies
from bot.store.answers import StoredAnswer, Use
from bot.store.corrections import Correction
from bot.store.inbox import Sent
from knowledge.access import STRANGER, Audience
from knowledge.catalog import leases
from knowledge.document import PageKey
from knowledge.errors import ChatError, FootnoteError, ModelError

log = structlog.get_logger()

_WAIT_FOR_SYNC = 20  # A page that moved is removed first, and added later in the same sync.
_ON_ITS_WAY = 60  # Seconds from an answer to the record of where it went.
_PATIENCE = 2  # Attempts on which a failed lookup or a fallback is put down to chance.
_ATTEMPTS = {False: 10, True: 30}  # By urgency. The last ones are an hour apart.
_UNAVAILABLE = (
    "I've withdrawn this answer, because a page that it used is no longer available here."
)
_UNCHECKED = "I've withdrawn this answer, because its page has changed. Please ask again."


async def correct(app: App, platforms: Mapping[str, Platform]) -> None:
    while due := await _due(app):
        for correction in due:
            try:
                await _look_again(app, platforms, correction)
            except FootnoteError as error:
                log.warning("a correction failed", answer=correction.answer, cause=str(error))
                await _try_later(app, correction)
            except Exception:
                log.exception("a correction crashed", answer=correction.answer)
                await _try_later(app, correction)


async def _due(app: App) -> list[Correction]:
    """Withdrawals wait for nothing: not for a sync, the daily cap or a stop."""
    catalog = app.catalog
    due = await catalog.read(corrections.due)
    urgent = [each for each in due if each.is_urgent]
    if urgent or not due or await catalog.read(controls.is_stopped):
        return urgent
    left = app.settings.corrections.per_day - await catalog.read(tallies.today, "corrections")
    if await catalog.read(leases.any_held, "sync "):
        due = [each for each in due if time.time() - each.marked_at > _WAIT_FOR_SYNC]
    return due[: min(max(left, 0), 5)]  # A few at a time, so that a withdrawal is never far behind.


async def _try_later(app: App, correction: Correction) -> None:
    if correction.attempts < _ATTEMPTS[correction.is_urgent]:
        await app.catalog.write(
            corrections.postpone, correction, min(2 ** (correction.attempts + 1), 3600)
        )
    else:
        log.error("a reply could not be corrected", answer=correction.answer)
        await app.catalog.write(corrections.done, correction)


async def _look_again(app: App, platforms: Mapping[str, Platform], correction: Correction) -> None:
    stored = await app.catalog.read(answers.load, correction.answer)
    sent = await app.catalog.read(inbox.sent, correction.answer)
    if stored and not sent and time.time() - stored.created_at < _ON_ITS_WAY:
        return await app.catalog.write(corrections.postpone, correction, 2)
    is_open = False
    if stored and (stored.review == "waiting" or (sent and sent.reply_id)):
        if not (platform := platforms.get(stored.platform)):
            raise ChatError(f"Its reply is in {stored.platform}, which is not connected.")
        if stored.review == "waiting":
            if correction.is_urgent or not sent or not await restore(app, stored, stored.readers):
                await review.void(app, platform, stored, sent)
        elif sent and stored.review in answers.RELEASED:
            old = _OldReply(
                app, platform, stored, sent, await audience.of_reply(app, platform, sent)
            )
            is_open = await old.mend(correction)
            await asyncio.sleep(old.edits * 60 / app.settings.corrections.per_minute)
    await app.catalog.write(corrections.relax if is_open else corrections.done, correction)


@dataclass
class _OldReply:
    app: App
    platform: Platform
    stored: StoredAnswer
    sent: Sent
    readers: Audience
    edits: int = 0

    async def mend(self, correction: Correction) -> bool:
        """Return True if it is yet to be asked again, in its turn."""
        stored, is_purged = self.stored, self.stored.trace.get("purged")
        is_hidden = stored.text and not await self._may_see(stored.rests_on)
        # A stranger who was not there before may only mean that the platform did not answer.
        is_unsure = STRANGER in self.readers and STRANGER not in stored.readers
        patience = _PATIENCE if correction.is_urgent else _ATTEMPTS[False] - 1
        if is_purged or (is_hidden and not (is_unsure and correction.attempts < patience)):
            await self._withdraw(_UNAVAILABLE)
            return not stored.review and stored.shows_passages
        if is_unsure and (is_hidden or not stored.text):
            raise ChatError("Its readers could not be established.")
        is_back = stored.pages("lost") and await self._may_see(stored.pages("lost"))
        if not is_back and (
            not stored.shows_passages or await restore(self.app, stored, self.readers)
        ):
            return False
        if stored.review:
            await self._withdraw(_UNCHECKED)
        elif correction.is_urgent:
            return True
        else:
            await self._ask_again(is_patient=correction.attempts < _PATIENCE)
        return False

    async def _may_see(self, pages: set[PageKey]) -> bool:
        sources = self.app.pipeline.sources
        return await self.app.catalog.read(answers.may_see, pages, self.readers, sources)

    async def _withdraw(self, why: str) -> None:
        stored = self.stored
        if not stored.shows_passages:  # It showed no more than the page's title.
            why = "I found no answer to this in the pages that are available here."
        if stored.text or (stored.trace.get("purged") and not stored.trace.get("withdrawn")):
            await self._edit(Reply(why, note=f"Withdrawn on {wording.date(time.time())}."))
        trace = {key: value for key, value in stored.trace.items() if key != "purged"} | {
            "withdrawn": True
        }
        uses = [
            replace(each, role="lost") if each.role == "cited" else each for each in stored.uses
        ]
        withdrawn = replace(stored, text="", trace=trace, uses=uses, revised_at=time.time())
        await self.app.catalog.write(answers.revise, withdrawn)

    async def _ask_again(self, *, is_patient: bool) -> None:
        app, stored = self.app, self.stored
        await app.catalog.write(tallies.add, "corrections", 1)
        asked = await self._asked()
        answer = await app.ask(asked.question, counts=False)
        if answer.status == "error" or (is_patient and {*answer.degraded} - {"budget", "verify"}):
            raise ModelError("A model or a store failed while it was asked again.")
        if review.subject_of(await app.catalog.read(controls.subjects), answer):
            return await self._withdraw(_UNCHECKED)
        cited = {each.hit.page for each in answer.quoted}
        is_as_before = cited and cited <= stored.pages("lost")
        if not (stored.text or is_as_before or app.pipeline.is_sure(answer)):
            return  # It stays withdrawn, and the next best page does not stand in.
        answer.id = stored.id
        revised = replace(record(asked, answer), revised_at=stored.revised_at)
        # Voters' reasons may still quote these.
        lost = (stored.rests_on | stored.pages("lost")) - revised.rests_on
        revised.uses.extend(Use("lost", "", *page) for page in lost)
        if answer.text != stored.text or revised.pages("cited") != stored.pages("cited"):
            await self._show(answer)
            revised = replace(revised, revised_at=time.time())
        await app.catalog.write(answers.revise, revised, answer.generation)

    async def _asked(self) -> Asked:
        message, at = self.sent.message, self.sent.received_at
        thread = await self.platform.said_before(message) if message.in_channel else []
        turns, context = await history.recall(self.app, message, at, thread, self.readers)
        channel = await self.app.catalog.read(controls.channel, message.channel)
        only = tuple(channel.sources) if channel.sources and message.in_channel else None
        question = Question(
            self.stored.question,
            turns,
            self.readers,
            self.sent.in_channel,
            only,
            bool(self.stored.trace.get("steps")),
        )
        return Asked(question, self.stored.asker, context=context)

    async def _show(self, answer: Answer) -> None:
        reply = buttons.reply_for(
            answer,
            is_sure=self.app.pipeline.is_sure(answer),
            is_private=self.stored.privacy == "private",
            note=f"Updated on {wording.date(time.time())}, because the wiki changed.",
        )
        await self._edit(reply)
        if self.app.settings.corrections.notify:
            with suppress(ChatError):
                notice = Reply("The wiki has changed, so I've updated my answer above.")
                await self.platform.post(Place.of(self.sent), notice)

    async def _edit(self, reply: Reply) -> None:
        self.edits += 1
        await self.platform.replace(Place.of(self.sent), self.sent.reply_id, reply)
