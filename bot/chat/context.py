"""One message from the inbox, with what is needed to reply to it."""

from dataclasses import dataclass

from bot.app import App
from bot.chat.delivery import Delivery
from bot.chat.platform import Place, Platform, Reply
from bot.store import inbox
from bot.store.inbox import Incoming, Job


@dataclass(frozen=True)
class ReplyContext:
    app: App
    platform: Platform
    job: Job

    @property
    def message(self) -> Incoming:
        return self.job.message

    @property
    def here(self) -> Place:
        return Place(self.message, self.message.channel, self.message.thread)

    def delivery(self, place: Place) -> Delivery:
        return Delivery(self.app.catalog, self.platform, self.job, place)

    async def say(self, reply: Reply | None, place: Place | None = None) -> None:
        """Reply, if there is anything to say, and close the message."""
        reply_id = await self.delivery(place or self.here).send(reply) if reply else None
        await self.app.catalog.write(inbox.finish, self.job, reply_id, None)

    async def ignore(self) -> None:
        await self.app.catalog.write(inbox.ignore, self.job)
