"""The people of a Slack workspace, as far as its history needs them."""

import time
from dataclasses import dataclass
from typing import Any

from ingest.sources.slack.api import Api
from knowledge.catalog.speakers import pseudonym

_RECENT_SECONDS = 3600  # Only for names in messages. Whatever decides on access is read anew.
_recent: dict[int, tuple[float, dict[str, "Member"]]] = {}
"""By workspace. Without it, every edit would list the whole workspace."""


@dataclass(frozen=True, slots=True)
class Member:
    """One account."""

    id: str
    name: str = ""
    email: str | None = None
    is_bot: bool = False
    is_active: bool = False
    full_member_of: tuple[str, ...] = ()
    """The ids of workspaces. Empty for a guest."""

    @classmethod
    def of(cls, user: dict[str, Any]) -> "Member":
        is_guest = any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger")))
        teams = user.get("team_id", ""), *(user.get("enterprise_user") or {}).get("teams", ())
        return cls(
            user["id"],
            user.get("real_name") or user.get("name") or "",
            (user.get("profile") or {}).get("email") or None,
            bool(user.get("is_bot")) or user["id"] == "USLACKBOT",
            not user.get("deleted"),
            () if is_guest else teams,
        )

    @property
    def pseudonyms(self) -> list[str]:
        return [pseudonym(each) for each in (self.id, self.email) if each]


async def listed(api: Api) -> dict[str, Member]:
    """By id, as they are now."""
    found: dict[str, Member] = {}
    for team in await api.workspaces(await api.me()):
        async for user in api.each("users.list", "members", team_id=team):
            found[user["id"]] = Member.of(user)
    _recent[api.workspace] = time.monotonic(), found
    return found


async def recent(api: Api) -> dict[str, Member]:
    listed_at, found = _recent.get(api.workspace, (0.0, {}))
    return found if found and time.monotonic() - listed_at < _RECENT_SECONDS else await listed(api)
