"""Who can see a reply, and so whose rights its answer may use."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass

import structlog

from bot.app import App
from bot.chat.platform import Person, Platform, Reply, Room
from bot.store.inbox import Incoming, Sent
from knowledge.access import COLLEAGUE, STRANGER, Audience, Reader
from knowledge.errors import ChatError

log = structlog.get_logger()


@dataclass(frozen=True)
class Viewer:
    person: Person
    reader: Reader

    @property
    def is_member(self) -> bool:
        return self.reader >= COLLEAGUE

    @property
    def email(self) -> str | None:
        users = (each for each in self.reader if each.startswith("user:"))
        return (
            self.person.email.lower() if self.person.email else min(users, default="")[5:] or None
        )

    def is_among(self, named: frozenset[str]) -> bool:
        """`named` holds platform ids and principals, as `admins` does."""
        return self.person.is_known and not named.isdisjoint({self.person.id, *self.reader})


async def viewer(app: App, person: Person) -> Viewer:
    if not person.is_known:
        return Viewer(person, STRANGER)
    email = person.email or app.directory.emails.get(person.id)
    reader = await app.reader(email, member=person.is_member) | person.groups
    is_trusted = Viewer(person, reader).is_among(app.settings.access.trusted_guests)
    return Viewer(person, reader | COLLEAGUE if is_trusted else reader)


async def sender(app: App, platform: Platform, message: Incoming) -> Viewer:
    if "workflow" in message.details:  # It is nobody, so the channel alone sets the audience.
        return Viewer(Person(message.asker), COLLEAGUE)
    return await viewer(app, await platform.person(message.asker, message))


async def named(app: App, platform: Platform, names: Iterable[str]) -> list[Viewer]:
    """The members of the company whom these ids, addresses and groups name."""
    wanted = set(names)
    for name, emails in app.directory.groups.items():
        wanted |= {f"user:{email}" for email in emails if f"group:{name}" in wanted}
    ids = sorted({each for name in wanted for each in await platform.find(name)})
    found = [await viewer(app, await platform.person(each)) for each in ids]
    return [each for each in found if each.is_member]


async def tell_each(
    platform: Platform, people: list[Viewer], reply: Reply
) -> list[tuple[str, str]]:
    """Return each message's channel and id. It raises only if nobody could be reached."""
    told = []
    for each in people:
        try:
            told.append(await platform.tell(each.person.id, reply))
        except ChatError as error:
            if each is people[-1] and not told:
                raise
            log.warning("someone could not be written to", cause=str(error))
    return told


def is_admin(app: App, someone: Viewer) -> bool:
    return someone.is_member and someone.is_among(app.settings.admins)


def is_in_pilot(app: App, someone: Viewer, channel: str | None) -> bool:
    """`channel` is None for a direct message or a command."""
    pilot = app.settings.pilot
    if pilot.people is not None and not someone.is_among(pilot.people):
        return False
    return channel is None or pilot.channels is None or channel in pilot.channels


async def of_room(app: App, asker: Viewer, room: Room, channel: str) -> Audience:
    by_members = room.is_private and channel in app.settings.access.private_channels
    # Beside COLLEAGUE, which every member passes as well, only the others can narrow it.
    present = [each for each in room.people if by_members or not each.is_member]
    readers = [each.reader for each in await asyncio.gather(*(viewer(app, p) for p in present))]
    if by_members or not asker.is_member:
        readers.append(asker.reader)
    if not by_members:  # Any colleague may join later, and read the history.
        readers.append(COLLEAGUE)
    if room.has_unknown_readers:
        readers.append(STRANGER)
    return tuple(dict.fromkeys(readers))


async def of_reply(app: App, platform: Platform, sent: Sent) -> Audience:
    """Who can see an earlier reply now."""
    asker = await sender(app, platform, sent.message)
    if not sent.in_channel:
        return (asker.reader,)
    return await of_room(app, asker, await platform.room(sent.message), sent.channel)


def has_outsiders(audience: Audience) -> bool:
    return not all(reader >= COLLEAGUE for reader in audience)
