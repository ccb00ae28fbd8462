"""Who someone is, and who is in a channel. Whatever Slack does not confirm counts as outside."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import structlog

from bot.chat.platform import Room
from bot.people import Person
from bot.platforms.changes import Changes, Kept
from bot.platforms.ids import SLACK
from bot.platforms.slack.api import Identity, SlackApi
from bot.platforms.slack.channels import Channels, Facts
from bot.platforms.slack.profiles import BYSTANDER_SECONDS, Profile, Profiles
from bot.settings import Settings
from bot.store import Store
from bot.store.chat_changes import EVERYTHING
from ingest.slack import SlackRefusedError
from knowledge.errors import ChatError

log = structlog.get_logger()

PERSON_CHANGED, JOINED = "user_change", "member_joined_channel"
MADE_PRIVATE, RECONNECTED = "made private", "reconnected"
"""Slack has no event for these."""
_GROUP_SECONDS = 60
_PATIENCE = 600  # A rate limit is sat out where nothing is known that could stand in.


async def user_groups(api: SlackApi, me: Identity) -> list[Any]:
    found = []
    for team in me.workspaces:
        found += (await api.call("usergroups.list", include_users=True, team_id=team))["usergroups"]
    return found


class SlackPeople:
    """Identifies people, user groups and the members of channels in one workspace."""

    def __init__(
        self, api: SlackApi, me: Identity, store: Store, settings: Callable[[], Settings]
    ) -> None:
        self.changes = changes = Changes(store, SLACK)
        self.profiles = Profiles(api, me.workspaces, changes)
        self.channels = Channels(api)
        changes.on_change.append(self._forget)
        self._api = api
        self._me = me
        self._settings = settings
        self._kept_members = Kept(changes, "members", list[str])
        self._kept_facts = Kept(changes, "facts", Facts)
        self._command_named_groups = False
        self._groups: dict[str, frozenset[str]] = {}
        self._handles: dict[str, str] = {}
        self._groups_due = 0.0
        self._reading_groups = asyncio.Lock()

    @asynccontextmanager
    async def kept_fresh(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self.profiles.keep_fresh())
        try:
            yield
        finally:
            task.cancel()

    async def person(self, user_id: str) -> Person:
        """Unless Slack is known to send `user_change`, they are looked up every time."""
        await self.changes.catch_up()
        is_told, kept = PERSON_CHANGED in self.changes.heard, self.profiles.kept
        if is_told:
            await self.profiles.note_a_question()
            await kept.recall([user_id])
        profile = kept.known(user_id)
        if not (profile and is_told):
            try:
                profile = await self.profiles.look_up(user_id, 0 if profile else _PATIENCE)
            except ChatError as error:
                log.warning("an asker could not be identified", cause=str(error))
                if isinstance(error, SlackRefusedError) and not error.retry_after:
                    kept.forget(user_id)
                profile = kept.known(user_id)
        if self._command_named_groups or self._settings().names_slack_groups:
            await self._read_groups()
        return self._person(user_id, profile)

    async def find(self, name: str) -> list[str]:
        if name.startswith("group:slack/"):
            self._command_named_groups = True
            await self._read_groups()
        if name.startswith("group:"):
            return sorted(self._groups.get(name, ()))
        if not name.startswith("user:"):
            return [name] if name.isalnum() else []
        try:
            found = await self._api.call(
                "users.lookupByEmail", patience=_PATIENCE, email=name.removeprefix("user:")
            )
        except SlackRefusedError as error:
            log.warning("someone could not be found in Slack", cause=str(error))
            return []
        return [found["user"]["id"]]

    async def handles(self) -> dict[str, str]:
        """The user groups' names, by id."""
        await self._read_groups()
        return self._handles

    def forget_groups(self) -> None:
        self._groups_due = 0.0

    async def note_private(self, channel: str) -> None:
        """An event has shown a channel to be private."""
        known = self._kept_facts.known(channel) or self.channels.known(channel)
        if known and known.is_public:
            await self.changes.tell(MADE_PRIVATE, channel)

    def _forget(self, subject: str) -> None:
        self.channels.forget(subject)
        if subject == EVERYTHING:
            self.forget_groups()

    async def room(self, channel: str, *, is_shared: bool) -> Room:
        """Who can see a channel. A new guest counts at once, whether or not Slack sends events."""
        if is_shared:
            return Room()
        await self.changes.catch_up()
        read_facts, read_members = (
            partial(self.channels.facts, channel),
            partial(self._members, channel),
        )
        if JOINED in self.changes.heard:
            read_members = partial(self._kept_members.get, channel, read_members)
            # For these, being private widens the audience, and no event tells when that ends.
            if channel not in self._settings().access.private_channels:
                read_facts = partial(self._kept_facts.get, channel, read_facts)
        try:
            facts, ids = await asyncio.gather(read_facts(), read_members())
            if facts.is_shared:
                return Room()
            await self.profiles.learn(ids)
        except ChatError as error:
            log.warning("a channel's members could not be read", cause=str(error))
            return Room(is_unchecked=True)
        max_age = BYSTANDER_SECONDS * 2  # They were recent a moment ago.
        profiles = {each: self.profiles.kept.known(each, max_age) for each in ids}
        people = tuple(
            self._person(each, profile)
            for each, profile in profiles.items()
            if not profile or profile.is_reader
        )
        return Room(people, not people, facts.is_private, facts.is_public)

    async def _members(self, channel: str) -> list[str]:
        members = self._api.each(
            "conversations.members", "members", patience=_PATIENCE, channel=channel, limit=1000
        )
        return [user_id async for user_id in members if user_id != self._me.user_id]

    async def _read_groups(self) -> None:
        """Groups that cannot be read have no members."""
        async with self._reading_groups:
            if time.monotonic() < self._groups_due:
                return
            self._groups_due = time.monotonic() + _GROUP_SECONDS  # An event meanwhile undoes this.
            listed = None
            try:
                listed = await user_groups(self._api, self._me)
            except ChatError as error:
                log.warning("Slack's user groups could not be read", cause=str(error))
            finally:
                if listed is None:
                    self.forget_groups()
            live = [each for each in listed or () if not each.get("date_delete")]
            self._groups = {}
            for each in live:  # An organisation's group may come once for each workspace.
                known = self._groups.get(name := f"group:slack/{each['id']}", frozenset())
                self._groups[name] = known.union(each.get("users") or ())
            self._handles |= {each["id"]: each.get("handle") or "" for each in live}

    def _person(self, user_id: str, profile: Profile | None) -> Person:
        if not profile or not profile.is_reader:
            return Person(user_id, profile.email if profile else None)
        me = self._me
        # `is_stranger` misses outsiders who share a channel with us, so compare ids.
        inside = profile.team_id in (me.team_id, *filter(None, me.workspaces)) or (
            me.enterprise_id is not None and profile.enterprise_id == me.enterprise_id
        )
        groups = frozenset(name for name, members in self._groups.items() if user_id in members)
        is_member = inside and not profile.is_guest
        return Person(user_id, profile.email, is_member, True, groups, profile.name)
