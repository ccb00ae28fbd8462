"""What Slack has said of each account, and when. A large workspace is listed in the background."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import structlog

from bot import attributes
from bot.platforms.changes import Changes, Kept
from bot.platforms.recent import Recent
from bot.platforms.slack.api import Allowance, SlackApi
from ingest.slack import SlackRefusedError
from knowledge.errors import ChatError, StoreError

log = structlog.get_logger()

BYSTANDER_SECONDS = 300  # A `user_change` event ends it sooner.
_ONE_BY_ONE = 20  # users.info allows 100 calls a minute. users.list gives up to 1,000 people.
_LOOK_UPS_A_MINUTE = 60  # Of bystanders. The rest of those calls are kept for askers.
_WAIT_FOR_THE_LIST = 4
_EVERYONE = "everyone"
_LIST_EVERY, _LIST_WHILE_BUSY = 120, 55


@dataclass(frozen=True, slots=True)
class Profile:
    """What Footnote needs to know of one Slack account."""

    email: str | None
    name: str
    team_id: str | None
    enterprise_id: str | None
    is_guest: bool
    is_reader: bool
    """False for an app or a deactivated account. Both stay on a channel's list of members."""
    timezone: str = ""

    @classmethod
    def of(cls, user: dict[str, Any]) -> "Profile":
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        return cls(
            email=(user.get("profile") or {}).get("email") or None,
            name=user.get("real_name") or "",
            team_id=user.get("team_id"),
            enterprise_id=enterprise or user.get("enterprise_id"),
            is_guest=any(map(user.get, ("is_restricted", "is_ultra_restricted", "is_stranger"))),
            is_reader=not (
                user.get("is_bot") or user.get("deleted") or user.get("id") == "USLACKBOT"
            ),
            timezone=user.get("tz") or "",
        )


class Profiles:
    """Recent profiles, kept so that a large channel's members need not be asked about each time."""

    def __init__(self, api: SlackApi, workspaces: Sequence[str | None], changes: Changes) -> None:
        self.kept = Kept(changes, "profile", Profile)
        self._listings = Kept(changes, "listing", bool)
        self._api = api
        self._workspaces = workspaces
        self._one_by_one = Allowance(_LOOK_UPS_A_MINUTE)
        self._listing: asyncio.Task[None] | None = None
        self._questions = Allowance(_ONE_BY_ONE)
        self._is_large = asyncio.Event()
        self._labels, self._fields = Recent[dict[str, str]]({}), Recent[dict[str, str]]({})
        changes.on_change.append(self._fields.forget)

    async def note_a_question(self) -> None:
        """While many people ask, one listing of them all takes fewer calls than a look-up each."""
        self._questions.use()
        if self._questions.is_spent:
            await self._list_if_due(_LIST_WHILE_BUSY)

    async def attributes_of(self, user_id: str) -> dict[str, str]:
        """Their time zone, and those of the workspace's own fields that everyone can see."""

        async def read_labels() -> dict[str, str]:
            reply = await self._api.call("team.profile.get", patience=0, visibility="visible")
            fields = (reply.get("profile") or {}).get("fields") or ()
            names = {
                e["id"]: attributes.name_for(e.get("label") or "")
                for e in fields
                if not e.get("is_hidden")
            }
            return {key: name for key, name in names.items() if name in attributes.STANDARD}

        async def read_fields() -> dict[str, str]:
            reply = await self._api.call("users.profile.get", patience=0, user=user_id)
            filled = (reply.get("profile") or {}).get("fields") or {}
            given = {labels[key]: filled[key].get("value") for key in labels if key in filled}
            return attributes.cleaned(given)

        labels = await self._labels.get("", read_labels)
        own = await self._fields.get(user_id, read_fields) if labels else {}
        profile = self.kept.known(user_id, BYSTANDER_SECONDS)
        return own | attributes.cleaned({"timezone": profile.timezone if profile else ""})

    async def look_up(self, user_id: str, patience: float) -> Profile:
        asked_at = time.monotonic()
        reply = await self._api.call("users.info", patience=patience, user=user_id)
        await self.kept.keep(asked_at, {user_id: (profile := Profile.of(reply["user"]))})
        return profile

    async def learn(self, ids: Sequence[str]) -> None:
        """Have a recent profile of each, or raise. What was learnt by then is kept."""

        def unknown() -> list[str]:
            return [each for each in ids if not self.kept.known(each, BYSTANDER_SECONDS)]

        await self.kept.recall(ids, BYSTANDER_SECONDS)
        if len(unknown()) > _ONE_BY_ONE:
            listing = self._start_listing()
            if not (await asyncio.wait([listing], timeout=_WAIT_FOR_THE_LIST))[0]:
                self._is_large.set()
                if len(unknown()) > _ONE_BY_ONE:
                    raise ChatError("The workspace's people are still being listed.")
        if len(unknown()) > _LOOK_UPS_A_MINUTE * BYSTANDER_SECONDS / 60:
            raise ChatError("Too many of its members are in workspaces that the app cannot list.")
        for user_id in unknown():
            if self._one_by_one.is_spent:
                raise ChatError("Its members from other workspaces are still being looked up.")
            self._one_by_one.use()
            await self.look_up(user_id, patience=2)

    async def keep_fresh(self) -> None:
        """Keep listing the workspace, if it has proved too large to list during a question."""
        try:
            await self._is_large.wait()
            while True:
                with suppress(StoreError):
                    await self._list_if_due(_LIST_EVERY)
                await asyncio.sleep(_LIST_EVERY / 10)
        finally:
            if self._listing:
                self._listing.cancel()

    async def _list_if_due(self, every: float) -> None:
        """One replica's listing serves all."""
        await self._listings.recall([_EVERYONE], every)
        if not self._listings.known(_EVERYONE, every):
            self._start_listing()

    def _start_listing(self) -> asyncio.Task[None]:
        if not self._listing or self._listing.done():
            self._listing = asyncio.create_task(self._list())
        return self._listing

    async def _list(self) -> None:
        with suppress(StoreError):  # The question that waits for it meets the same failure.
            await self._listings.keep(time.monotonic(), {_EVERYONE: True})
            for team in self._workspaces:
                await self._list_workspace(team)

    async def _list_workspace(self, team: str | None) -> None:
        """Slack allows about 20 pages a minute. After a 429 it goes on from the same page."""
        cursor = None
        while True:
            asked_at = time.monotonic()
            try:
                page = await self._api.call(
                    "users.list", patience=0, limit=1000, cursor=cursor, team_id=team
                )
            except ChatError as error:
                if isinstance(error, SlackRefusedError) and error.retry_after:
                    await asyncio.sleep(error.retry_after)
                    continue
                log.warning("the workspace's people could not be listed", cause=str(error))
                return
            listed = {user["id"]: Profile.of(user) for user in page.get("members") or ()}
            await self.kept.keep(asked_at, listed)
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return
