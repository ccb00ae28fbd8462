"""Slack as a source: the answered threads of some channels, for those who can open them."""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ingest.sources.documents import document_of
from ingest.sources.http import for_one_document
from ingest.sources.once import Once
from ingest.sources.protocols import Entry, Gone, SourceContext, Unlisted
from ingest.sources.settings import group_principal
from ingest.sources.slack import people, threads
from ingest.sources.slack.api import Api
from ingest.sources.slack.settings import WORKSPACE, SlackOptions, thread_id
from ingest.sources.slack.threads import Message, Thread
from knowledge import access
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document, digest
from knowledge.errors import GoneError, HttpError, SourceError

_ARCHIVED = (
    "it is archived, which removes its bots. Unarchive it and /invite the bot, or take it out of "
    "`channels`"
)
_SHARED = "it is shared with another organisation. To read it anyway, set shared_channels = true"


class SlackSettings(SlackOptions):
    """The kind `slack`."""

    def open(self, context: SourceContext) -> "SlackHistory":
        return SlackHistory(self, context)


@dataclass(frozen=True)
class _Channel:
    id: str
    name: str = ""
    is_private: bool = True
    refusal: str = ""
    """Why it is not read."""
    is_archived: bool = False
    workspace: str = ""


class SlackHistory:
    """Lists threads by their first messages, which tell of new replies but not of edited ones."""

    def __init__(self, settings: SlackOptions, context: SourceContext) -> None:
        self._settings, self._context = settings, context
        self._api = Api(settings, context)
        self._me = self._api.me
        self._recent_people = Once(partial(people.recent, self._api))
        self._channels: dict[str, _Channel] = {}
        self._looked_up: dict[str, Sequence[Message]] = {}

    async def list(self) -> AsyncIterator[Entry | Unlisted]:
        """The newest threads come first, so that a long first sync is of use early."""
        me, oldest = await self._me(), f"{self._oldest:.6f}"
        for key in self._settings.channels:
            refusal = (channel := await self._read_channel(key)).refusal
            history = self._api.each(
                "conversations.history", "messages", channel=key, oldest=oldest
            )
            try:
                if not refusal:
                    async for parent in history:
                        is_a_copy = parent.get("thread_ts", parent["ts"]) != parent["ts"]
                        if not is_a_copy and threads.may_be_answered(parent, me):
                            yield self._entry(channel, parent)
            except HttpError as error:
                refusal = _reason(error)
                refusal = _ARCHIVED if channel.is_archived and error.code else refusal
            if refusal:
                yield Unlisted(key, refusal, prefix=thread_id(key, ""))

    async def look_up(self, ids: Sequence[str]) -> AsyncIterator[Entry | Gone | Unlisted]:
        me = await self._me()
        wanted = {each.partition("/")[0] for each in ids} & {*self._settings.channels}
        channels = {key: await self._read_channel(key) for key in wanted}
        for key in ids:
            channel = channels.get(key.partition("/")[0])
            if not channel or channel.refusal:
                continue  # The next listing settles what becomes of a whole channel.
            try:
                messages = await self._messages(key)
            except HttpError as error:
                if error.status == 401:
                    raise
                if error.status != 404:
                    yield Unlisted(key, str(error))
                    continue
                messages = []
            is_recent = messages and float(messages[0]["ts"]) > self._oldest
            if is_recent and threads.may_be_answered(messages[0], me):
                self._looked_up[key] = messages
                yield self._entry(channel, messages[0])
            else:
                yield Gone(key)

    async def fetch(self, entry: Entry) -> Document:
        """A thread that holds no answer gives an empty document, so it is not fetched again."""
        site, known = (await self._me())["url"].rstrip("/"), await self._recent_people()
        with for_one_document():
            messages = self._looked_up.pop(entry.id, None) or await self._messages(entry.id)
            if not messages:
                raise GoneError("it is gone")
            thread = Thread(messages, known, self._context.forgotten)
            page = replace(thread.page(), labels=(f"#{entry.details}",))
        channel, _, ts = entry.id.partition("/")
        url = f"{site}/archives/{channel}/p{ts.replace('.', '')}?thread_ts={ts}"
        document = document_of(page, self._context.name, entry.id, url, page.updated_at)
        speakers = thread.speakers if page.markdown else ()
        return replace(document, is_conversation=True, speakers=speakers)

    async def grants(self, entries: Sequence[Entry]) -> Mapping[str, Grant]:
        """A channel that is made private keeps its id, so that is read anew for each listing."""
        me, found = await self._me(), {}
        for entry in entries:
            channel = await self._channel(entry.id.partition("/")[0])
            if not channel.refusal:
                is_on_a_grid = bool(me.get("enterprise_id"))
                staff = self._staff_of(channel.workspace, me) if is_on_a_grid else access.EVERYONE
                readers = self._group(channel.id) if channel.is_private else staff
                found[entry.id] = Grant(access.rule([readers]))
        return found

    async def accounts(self) -> AsyncIterator[Account]:
        me, held = await self._me(), defaultdict[str, set[str]](set)
        for key in self._settings.channels:
            if (channel := await self._channel(key)).is_private and not channel.refusal:
                async for member in self._api.each("conversations.members", "members", channel=key):
                    held[member].add(self._group(key))
        if not held and not me.get("enterprise_id"):
            return
        for each in (await people.listed(self._api)).values():
            for team in each.full_member_of if me.get("enterprise_id") else ():
                if team == me["team_id"] or (team and me.get("is_enterprise_install")):
                    held[each.id].add(self._staff_of(team, me))
            if each.id in held and each.is_active and not each.is_bot:
                yield Account(each.id, each.name, each.email, tuple(sorted(held[each.id])))

    async def aclose(self) -> None:
        await self._api.aclose()

    @property
    def _oldest(self) -> float:
        return max(time.time() - self._settings.max_age, 0)

    def _entry(self, channel: _Channel, parent: Message) -> Entry:
        """Its version also changes now and then, since an event about an edit may have been lost.

        Each thread has its own hour for that, so that they are not all read at once.
        """
        key, hours = (
            thread_id(channel.id, parent["ts"]),
            max(self._settings.reread_every // 3600, 1),
        )
        turn = (time.time() // 3600 + int(digest(key), 16) % int(hours)) // hours
        facts = map(parent.get, ("text", "reply_count", "latest_reply"))
        return Entry(key, digest(*facts, channel.name, turn), key, details=channel.name)

    async def _messages(self, key: str) -> Sequence[Message]:
        """Empty if that message is a reply, and opens no thread."""
        channel, _, ts = key.partition("/")
        pages = self._api.each("conversations.replies", "messages", channel=channel, ts=ts)
        # Every page repeats the first message.
        found = [*{each["ts"]: each async for each in pages}.values()]
        return found if found and found[0].get("thread_ts", found[0]["ts"]) == ts else []

    async def _channel(self, key: str) -> _Channel:
        return self._channels.get(key) or await self._read_channel(key)

    async def _read_channel(self, key: str) -> _Channel:
        try:
            facts = (await self._api.call("conversations.info", channel=key))["channel"]
            is_private = facts.get("is_private") is not False
            more = bool(facts.get("is_archived")), facts.get("context_team_id") or "unknown"
            channel = _Channel(key, facts["name"], is_private, self._refusal(facts), *more)
        except HttpError as error:
            channel = _Channel(key, refusal=_reason(error))
        self._channels[key] = channel
        return channel

    def _refusal(self, facts: Mapping[str, Any]) -> str:
        if facts.get("is_mpim") or facts.get("is_im"):
            return "direct messages are never read"
        is_shared = facts.get("is_ext_shared") or facts.get("is_pending_ext_shared")
        return _SHARED if is_shared and not self._settings.shared_channels else ""

    def _staff_of(self, team: str, me: Any) -> str:
        """An app for a whole organisation has several workspaces, so each goes by its id."""
        return self._group(team if me.get("is_enterprise_install") else WORKSPACE)

    def _group(self, name: str) -> str:
        return group_principal(self._context.name, name)


def _reason(error: HttpError) -> str:
    """Why one channel cannot be read. Any other failure stops the listing."""
    if error.status != 403:
        raise SourceError(str(error))
    return str(error).removesuffix(".")
