"""Put exactly one reply in one place, streamed if that is possible.

Chat platforms have no idempotency key. So a reply is recorded before it is sent, and an
attempt that finds such a record looks for that reply and overwrites it.
"""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from sqlalchemy import Connection

from bot.answer import wording
from bot.chat.messages import Aside
from bot.chat.platform import Place, Platform, Reply, Stream
from bot.store import Store, answers, controls, replies
from bot.store.answers import StoredAnswer
from bot.store.inbox import Job
from knowledge.errors import ChatError, StoppedError, StreamStoppedError, UnconfirmedError

_BETWEEN_APPENDS = 1  # Teams takes one a second, and Slack about 100 a minute from all streams.
_TO_END_A_STREAM = 2


class Delivery:
    """One reply on its way to one place.

    Call `show` or `step` while the answer is being made, and `send` once it is complete. Use it in
    an `async with` block, so that a stream ends if the answer fails.
    """

    def __init__(
        self, store: Store, platform: Platform, job: Job, place: Place, despite_stop: bool = False
    ) -> None:
        self._store = store
        self._platform = platform
        self._job = job
        self._place = place
        self._is_retry = job.reply_channel == place.channel
        # Commands are still answered, or nobody could start the bot again.
        self._despite_stop = despite_stop
        self._obeys_stop = not (despite_stop or isinstance(job.message, Aside))
        self._written = ""
        self._sent = ""
        self._steps: list[str] = []
        self._progress = ""
        """The id of the message that shows the steps."""
        self._stream: Stream | None = None
        self._has_ended = False
        self._streaming: asyncio.Task[None] | None = None
        self._more = asyncio.Event()
        self._complete = asyncio.Event()

    @property
    def has_begun(self) -> bool:
        """True if a part of this reply may have been posted already."""
        return self._is_retry or self._streaming is not None

    def show(self, text: str) -> None:
        """Take more of the answer. This returns at once: a slow platform never stalls a model."""
        self._written += text
        self._more.set()
        if not self.has_begun and self._platform.can_stream(self._place):
            self._streaming = asyncio.create_task(self._stream_what_is_written())

    def step(self, text: str) -> None:
        """Show a step of the work in the message that will hold the answer. It is not streamed."""
        self._steps.append(text)
        self._more.set()
        if not self.has_begun and not self._place.is_aside:
            self._streaming = asyncio.create_task(self._show_steps())

    async def send(self, reply: Reply, answer: StoredAnswer | None = None) -> str:
        """Send the whole reply, and return its id. Once the bot is stopped, this raises instead.

        The `answer` is stored first, so that nothing is shown that cannot be withdrawn.
        """
        self._obeys_stop |= reply.answer is not None and not self._despite_stop
        self._complete.set()
        self._more.set()
        if self._streaming:
            await self._streaming
        begun = self._stream.id if self._stream else self._progress
        if (begun or self._is_retry) and await self._store.read(self._is_silenced):
            raise StoppedError
        if answer and (begun or self._is_retry):
            await self._store.write(answers.save, answer)
            answer = None
        if self._stream:
            await self._finish_stream(self._stream, reply)
            return self._stream.id
        if earlier := self._progress or await self._earlier_reply():
            await self._platform.replace(self._place, earlier, reply)
            return earlier
        await self._record(None, answer)
        return await self._platform.post(self._place, reply)

    async def __aenter__(self) -> "Delivery":
        return self

    async def __aexit__(self, *_: object) -> None:
        """While a stream is open, Teams streams nothing else into that chat."""
        if self._streaming:
            self._streaming.cancel()
        if self._stream and not self._has_ended:
            with suppress(ChatError, TimeoutError):
                await asyncio.wait_for(self._stream.end(), _TO_END_A_STREAM)

    async def _show_steps(self) -> None:
        while not self._complete.is_set():
            self._more.clear()
            lines = [f"- {wording.literal(step)}" for step in self._steps]
            reply = Reply("\n".join(["Digging deeper…", *lines]))
            if not self._progress:
                await self._record(None)
                self._progress = await self._platform.post(self._place, reply)
                await self._record(self._progress)
            elif not await self._store.read(self._is_silenced):
                with suppress(ChatError):
                    await self._platform.replace(self._place, self._progress, reply)
            while len(self._steps) == len(lines) and not self._complete.is_set():
                await self._more.wait()
                self._more.clear()

    async def _stream_what_is_written(self) -> None:
        await self._record(None)
        text = self._written
        try:
            self._stream = await self._platform.start_stream(self._place, text)
        except UnconfirmedError:
            raise
        except ChatError:
            return
        self._sent = text
        await self._record(self._stream.id)
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._complete.wait(), _BETWEEN_APPENDS)
            await self._more.wait()
            self._more.clear()  # Before any further wait, during which `send` may set it for good.
            if self._complete.is_set() or await self._store.read(self._is_silenced):
                return
            text = self._written
            try:
                if text != self._sent:
                    await self._stream.append(text.removeprefix(self._sent))
                self._sent = text
            except StreamStoppedError:
                self._has_ended = True
                return
            except ChatError:
                self._sent = ""  # Nobody knows now what the message holds.
                return

    async def _finish_stream(self, stream: Stream, reply: Reply) -> None:
        """What the asker has stopped stays as it is, and counts as their reply."""
        if self._has_ended:
            return
        self._has_ended = True
        is_whole = bool(self._sent) and reply.text.startswith(self._sent)
        try:
            if is_whole and await _succeeds(stream.finish(reply.text[len(self._sent) :], reply)):
                return
            await _succeeds(stream.end())
        except StreamStoppedError:
            return
        await self._platform.replace(self._place, stream.id, reply)

    async def _earlier_reply(self) -> str | None:
        if not self._is_retry:
            return None
        place = self._place
        others = await self._store.read(
            replies.ids_in, place.message.platform, place.channel, place.thread
        )
        return self._job.reply_id or await self._platform.find_reply(place, others)

    async def _record(self, reply_id: str | None, answer: StoredAnswer | None = None) -> None:
        def record(db: Connection) -> None:
            if reply_id is None and self._is_silenced(db):
                raise StoppedError
            replies.begin(db, self._job, self._place.channel, self._place.thread, reply_id)
            if answer:
                answers.save(db, answer)

        await self._store.write(record)

    def _is_silenced(self, db: Connection) -> bool:
        return self._obeys_stop and controls.is_stopped(db)


async def _succeeds(call: Awaitable[None]) -> bool:
    try:
        await call
    except StreamStoppedError:
        raise
    except ChatError:
        return False
    return True
