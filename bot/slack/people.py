"""Who someone is, and who is in a channel. Whatever Slack does not confirm counts as outside."""

import asyncio
import math
import time
from typing import Any

import structlog

from bot.conversation.platform import Person, Room
from bot.slack.api import Api, Identity, RefusedError
from knowledge.errors import ChatError

log = structlog.get_logger()

_BYSTANDER_SECONDS = 300  # A `user_change` event ends it sooner.
_ASKER_SECONDS = 60  # Only if Slack does not answer: an asker is looked up for every question.
_GROUP_SECONDS = 60
_ONE_BY_ONE = 20  # users.info allows 100 calls a minute. users.list gives up to 1,000 people.


class People:
    def __init__(self, api: Api, me: Identity, *, reads_groups: bool) -> None:
        self._api = api
        self._me = me
        self._known: dict[str, tuple[float, dict[str, Any]]] = {}
        self._listing = asyncio.Lock()
        self._groups: dict[str, frozenset[str]] = {}
        self._groups_due = 0.0 if reads_groups else math.inf

    def forget(self, user_id: str) -> None:
        self._known.pop(user_id, None)

    async def person(self, user_id: str) -> Person:
        try:
            await self._look_up(user_id)
        except ChatError as error:
            log.warning("an asker could not be identified", cause=str(error))
            if isinstance(error, RefusedError) and error.code != "ratelimited":
                self.forget(user_id)
        await self._read_groups()
        return self._person(user_id, _ASKER_SECONDS)

    async def find(self, name: str) -> list[str]:
        if name.startswith("group:"):
            if name.startswith("group:slack/") and self._groups_due == math.inf:
                self._groups_due = 0.0
            await self._read_groups()
            return sorted(self._groups.get(name, ()))
        if not name.startswith("user:"):
            return [name] if name.isalnum() else []
        try:
            found = await self._api.call(
                "users.lookupByEmail", patience=60, email=name.removeprefix("user:")
            )
        except RefusedError as error:
            log.warning("someone could not be found in Slack", cause=str(error))
            return []
        return [found["user"]["id"]]

    async def room(self, channel: str, *, is_shared: bool) -> Room:
        """Members are read for every question, so that a new guest counts at once."""
        try:
            if is_shared:
                return Room()
            info, ids = await asyncio.gather(
                self._api.call("conversations.info", channel=channel), self._members(channel)
            )
            facts = info["channel"]
            if facts.get("is_ext_shared") or facts.get("is_pending_ext_shared"):
                return Room()
            await self._learn(ids)
        except ChatError as error:
            log.warning("a channel's members could not be read", cause=str(error))
            return Room()
        humans = [each for each in ids if not self._is_app(each)]
        people = tuple(self._person(each, _BYSTANDER_SECONDS * 2) for each in humans)
        is_private = bool(facts.get("is_private"))
        return Room(people, not people, is_private, not (is_private or facts.get("is_mpim")))

    async def _members(self, channel: str) -> list[str]:
        members = self._api.each("conversations.members", "members", channel=channel, limit=1000)
        return [user_id async for user_id in members if user_id != self._me.user_id]

    async def _read_groups(self) -> None:
        """Groups that cannot be read have no members."""
        if time.monotonic() < self._groups_due:
            return
        try:
            listed = (await self._api.call("usergroups.list", include_users=True))["usergroups"]
            self._groups_due = time.monotonic() + _GROUP_SECONDS
        except ChatError as error:
            log.warning("Slack's user groups could not be read", cause=str(error))
            listed = []
        self._groups = {
            f"group:slack/{each['id']}": frozenset(each.get("users") or ())
            for each in listed
            if not each.get("date_delete")
        }

    def forget_groups(self) -> None:
        if self._groups_due != math.inf:
            self._groups_due = 0.0

    async def _learn(self, ids: list[str]) -> None:
        def unknown() -> list[str]:
            return [each for each in ids if not self._profile(each, _BYSTANDER_SECONDS)]

        if len(unknown()) > _ONE_BY_ONE:
            async with self._listing:
                if len(unknown()) > _ONE_BY_ONE:
                    async for user in self._api.each("users.list", "members", limit=1000):
                        self._known[user["id"]] = time.monotonic(), _trimmed(user)
        for user_id in unknown():
            await self._look_up(user_id)

    async def _look_up(self, user_id: str) -> None:
        user = (await self._api.call("users.info", user=user_id))["user"]
        self._known[user_id] = time.monotonic(), _trimmed(user)

    def _profile(self, user_id: str, max_age: float) -> dict[str, Any] | None:
        seen, profile = self._known.get(user_id, (0.0, None))
        return profile if time.monotonic() - seen < max_age else None

    def _is_app(self, user_id: str) -> bool:
        """Apps and deactivated accounts stay on a member list, and are no readers."""
        profile = self._profile(user_id, _BYSTANDER_SECONDS * 2)
        return bool(profile and (profile["is_bot"] or profile["deleted"]))

    def _person(self, user_id: str, max_age: float) -> Person:
        profile = self._profile(user_id, max_age)
        if not profile or profile["deleted"] or profile["is_bot"]:
            return Person(user_id, profile["email"] if profile else None)
        me = self._me
        # `is_stranger` misses outsiders who share a channel with us, so compare ids.
        inside = profile["team_id"] == me.team_id or (
            me.enterprise_id is not None and profile["enterprise_id"] == me.enterprise_id
        )
        groups = frozenset(name for name, members in self._groups.items() if user_id in members)
        is_member = inside and not profile["is_guest"]
        return Person(user_id, profile["email"], is_member, True, groups, profile["name"])


def _trimmed(user: dict[str, Any]) -> dict[str, Any]:
    flags = ("is_restricted", "is_ultra_restricted", "is_stranger")
    return {
        "email": (user.get("profile") or {}).get("email") or None,
        "name": user.get("real_name") or "",
        "team_id": user.get("team_id"),
        "enterprise_id": (user.get("enterprise_user") or {}).get("enterprise_id")
        or user.get("enterprise_id"),
        "is_guest": any(user.get(flag) for flag in flags),
        "is_bot": bool(user.get("is_bot")) or user.get("id") == "USLACKBOT",
        "deleted": bool(user.get("deleted")),
    }
