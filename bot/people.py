"""Who someone is to Footnote: what they may read, their attributes, and if they are an admin."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from bot.access_settings import LiveSettings
from bot.attributes import Profile, zone_named
from bot.directory import Directory
from bot.hidden_accounts import HiddenAccounts
from bot.store import choices, controls
from ingest.registry import SourceRegistry
from knowledge import access
from knowledge.access import COLLEAGUE, STRANGER, Reader
from knowledge.catalog import Catalog
from knowledge.search.situation import Situation
from knowledge.text.cases import PLACE


@dataclass(frozen=True)
class Person:
    """Someone as their chat platform knows them."""

    id: str
    email: str | None = None
    is_member: bool = False
    """A full member of the company: no guest, no outsider, and nobody unidentified."""
    is_known: bool = False
    """The platform says that this is a person, whose account is active."""
    groups: frozenset[str] = frozenset()
    """The platform's own groups, as principals."""
    name: str = ""
    sign_in_name: str = ""
    """Another address of theirs that the company has given them, and may list them by."""


@dataclass(frozen=True)
class Viewer:
    """A person, together with the principals that they hold."""

    person: Person
    reader: Reader

    @property
    def is_member(self) -> bool:
        return self.reader >= COLLEAGUE

    @property
    def email(self) -> str | None:
        """Their address on the platform, or else the one that the directory gives them."""
        if self.person.email:
            return self.person.email.lower()
        users = (each.removeprefix("user:") for each in self.reader if each.startswith("user:"))
        return min(users, default=None)

    def is_among(self, named: frozenset[str]) -> bool:
        """`named` holds platform ids and principals, as `admins` does."""
        return self.person.is_known and bool(access.shared(named, self.reader | {self.person.id}))


@dataclass(frozen=True)
class People:
    """Answers every question about a person's rights, from the settings that are in force."""

    catalog: Catalog
    sources: SourceRegistry
    live: LiveSettings
    hidden_accounts: HiddenAccounts

    @property
    def admins(self) -> frozenset[str]:
        return self.live.settings.admins

    @property
    def directory(self) -> Directory:
        return self.live.access.directory

    async def reader(self, email: str | None, *, member: bool = True) -> Reader:
        """The principals that the owner of this address holds.

        Only a colleague's is searched for, since a guest could choose one that is like another.
        """
        wikis, find = self.sources.wikis, self.hidden_accounts.of if member else None
        return await self.directory.reader(self.catalog, wikis, email, member=member, find=find)

    async def viewer(self, person: Person) -> Viewer:
        """Add their rights to a person. Whoever the platform cannot identify is a stranger."""
        if not person.is_known:
            return Viewer(person, STRANGER)
        email = person.email or self.directory.emails.get(person.id)
        reader = await self.reader(email, member=person.is_member) | person.groups
        if person.sign_in_name not in ("", email):
            reader |= await self.reader(person.sign_in_name, member=person.is_member)
        is_trusted = Viewer(person, reader).is_among(self.live.settings.access.trusted_guests)
        return Viewer(person, reader | COLLEAGUE if is_trusted else reader)

    async def situation(
        self, person: str | None, profile: Profile | None = None, *, in_channel: bool = False
    ) -> Situation:
        """Someone's attributes and their date. `person` is an address, or else "platform:id".

        Their own choice goes before the directory, and that before their profile. A reply in a
        channel would give away the case that it is for, so only what the profile shows counts.
        """
        profile, person = profile or Profile(), (person or "").strip()
        person = person.lower() if "@" in person else person
        known = dict(profile.shown)
        if person and not in_channel:
            chosen = await self.catalog.read(choices.of, person)
            known = {**profile.private, **known, **self.directory.attributes.get(person, {})}
            replaced = ("country", "office") if PLACE in chosen else ()
            known = {name: value for name, value in known.items() if name not in replaced} | chosen
        # The platform knows when they travel.
        zones = profile.shown.get("timezone"), known.get("timezone"), self.live.settings.timezone
        zone = next(filter(None, map(zone_named, filter(None, zones))), None)
        today = datetime.now(UTC).astimezone(zone).date()
        return Situation(known, today, self.directory.vocabulary.including(known))

    def with_members(self, names: Iterable[str]) -> set[str]:
        """These ids and principals, and the members of those among them that are groups."""
        found = set(names)
        members = (email for name in found for email in self.directory.members(name))
        return found | {f"user:{email}" for email in members}

    def is_admin(self, someone: Viewer) -> bool:
        return someone.is_member and someone.is_among(self.admins)

    async def experts(self) -> list[str]:
        """Those who are named for a source, or for a subject of requests."""
        by_subject = await self.catalog.read(controls.experts_by_subject)
        return [
            name for e in (self.sources.experts, by_subject) for own in e.values() for name in own
        ]

    async def is_expert(self, someone: Viewer) -> bool:
        """Anywhere, and not only in one channel. A sensitive subject's experts count too."""
        sensitive = (name for e in await self.catalog.read(controls.subjects) for name in e.experts)
        return someone.is_member and someone.is_among(
            frozenset((*await self.experts(), *sensitive))
        )

    def is_in_pilot(self, someone: Viewer, channel: str | None) -> bool:
        """True if the bot may answer them there. `channel` is None outside any channel."""
        pilot = self.live.settings.pilot
        if pilot.people is not None and not someone.is_among(pilot.people):
            return False
        return channel is None or pilot.channels is None or channel in pilot.channels

    def goes_by_its_members(self, channel: str) -> bool:
        """True if the settings let this private channel use whatever all its members may read."""
        return channel in self.live.settings.access.private_channels

    def notices(self) -> list[str]:
        """Slips in the groups and the directory that an admin should hear of."""
        notices = [
            f'The group "{name}" is not in [groups], so it has no members.'
            for name in sorted(self.live.settings.named_groups())
            if "/" not in name and not self.directory.has_group(f"group:{name}")
        ]
        named = {each for ids in self.directory.accounts.values() for each in ids}
        if len({*self.sources.wikis.values()}) > 1 and any("/" not in each for each in named):
            notices.append(
                "With several wikis, write each `account` in the directory as SOURCE/ID. An id "
                "alone counts only while just one wiki has such an account and hides its address."
            )
        zones = {each.get("timezone", "UTC") for each in self.directory.attributes.values()}
        return notices + [
            f'The time zone "{name}" in the directory is ignored. Write it as Europe/Berlin is.'
            for name in sorted(zones)
            if not zone_named(name)
        ]
