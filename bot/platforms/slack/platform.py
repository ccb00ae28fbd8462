"""Slack as a chat platform."""

import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bot.attributes import Profile
from bot.chat.messages import Aside, Attachment, Incoming, Notice
from bot.chat.platform import Place, Reply, Room, Said
from bot.people import Person
from bot.platforms.ids import SLACK
from bot.platforms.slack import events, mrkdwn, render
from bot.platforms.slack.api import Identity, SlackApi
from bot.platforms.slack.events import SlackData
from bot.platforms.slack.people import SlackPeople
from ingest.slack import SlackRefusedError
from knowledge.errors import ChatError

_POST_PATIENCE = 60
_NO_UNFURLS = {"unfurl_links": False, "unfurl_media": False}
_PROMPTS = 4  # Slack takes no more.
_REACTION = "eyes"


class _Allowance:
    """For niceties whose call, or the call that ends them, Slack allows about 20 times a minute."""

    def __init__(self) -> None:
        self._used: deque[float] = deque(maxlen=18)

    @property
    def is_spent(self) -> bool:
        return len(self._used) == self._used.maxlen and time.monotonic() - self._used[0] < 60

    def use(self) -> None:
        self._used.append(time.monotonic())


class Slack:
    """`Platform` for one Slack workspace."""

    def __init__(
        self, api: SlackApi, me: Identity, settings_name_groups: Callable[[], bool]
    ) -> None:
        self.people = SlackPeople(api, me, settings_name_groups)
        self._api = api
        self._me = me
        self._streams, self._reactions = _Allowance(), _Allowance()
        self._direct_channels: dict[str, str] = {}
        self._reacted: set[tuple[str, str]] = set()

    async def person(self, user_id: str, near: Incoming | None = None) -> Person:
        return await self.people.person(user_id)

    async def profile(self, person: Person, near: Incoming) -> Profile:
        return Profile(await self.people.profiles.attributes_of(person.id))

    async def room(self, message: Incoming) -> Room:
        return await self.people.room(message.channel, is_shared=SlackData.of(message).is_shared)

    async def said_before(self, message: Incoming) -> list[Said]:
        if message.thread in ("", message.message_id):
            return []
        found = {}
        with suppress(ChatError):  # Without the scope, or past the rate limit, take what came.
            async for each in self._messages(message.channel, message.thread):
                is_mine = each.get("user") == self._me.user_id
                if each["ts"] < message.message_id and each.get("subtype") != "tombstone":
                    text, by_app = events.said_in(each), bool(each.get("bot_id")) and not is_mine
                    found[each["ts"]] = Said(
                        each["ts"],
                        each.get("user", ""),
                        text,
                        is_mine,
                        by_app,
                        events.as_written(each),
                    )
        return [found[ts] for ts in sorted(found)]

    async def download(self, file: Attachment, max_bytes: int) -> bytes:
        if self._me.scopes is not None and "files:read" not in self._me.scopes:
            raise ChatError("The token needs the scope files:read.")
        return await self._api.download(file.url, max_bytes)

    async def show_work(self, message: Incoming, *, working: bool) -> None:
        """A status line where there is a thread to carry it, and otherwise a reaction."""
        key = message.channel, message.message_id
        if message.thread and key not in self._reacted:
            with suppress(ChatError):
                await self._api.call(
                    "assistant.threads.setStatus",
                    patience=0,
                    channel_id=message.channel,
                    thread_ts=message.thread,
                    status="is reading the wiki…" if working else "",
                )
                return
        if (working and not self._reactions.is_spent) or key in self._reacted:
            self._reacted ^= {key}
            if working:
                self._reactions.use()
            with suppress(ChatError):
                method = "reactions.add" if working else "reactions.remove"
                await self._api.call(
                    method, patience=0, channel=key[0], timestamp=key[1], name=_REACTION
                )

    async def private_place(self, message: Incoming) -> Place:
        return Place(message, await self._direct_channel(message.asker), "")

    async def find(self, name: str) -> list[str]:
        return await self.people.find(name)

    async def tell(self, user_id: str, reply: Reply) -> tuple[str, str]:
        channel = await self._direct_channel(user_id)
        return channel, await self.post(Place.at(SLACK, channel), reply)

    async def post(self, place: Place, reply: Reply) -> str:
        message = place.message
        if place.channel == events.HOME:
            await self._api.call("views.publish", user_id=message.asker, view=render.home(reply))
            return ""
        if SlackData.of(message).is_pane:
            await self._suggest(message, reply.prompts)
            return ""
        content = await self._content(place, reply)
        if isinstance(message, Aside) and place.is_aside:
            content |= {"replace_original": reply.closes, **_NO_UNFURLS}
            if thread := SlackData.of(message).thread:
                content["thread_ts"] = thread
            await self._api.respond(message.reply_url or "", content)
            return ""
        posted = await self._api.call(
            "chat.postMessage",
            patience=_POST_PATIENCE,
            channel=place.channel,
            thread_ts=place.thread or None,
            metadata=_mark(message),
            **content,
            **_NO_UNFURLS,
        )
        return str(posted["ts"])

    def can_stream(self, place: Place) -> bool:
        """Slack streams only into a thread, so not into a plain direct message."""
        return bool(place.thread) and not (
            self._streams.is_spent or place.is_aside or place.is_elsewhere
        )

    async def start_stream(self, place: Place, text: str) -> "SlackStream":
        self._streams.use()
        opened = await self._api.call(
            "chat.startStream",
            patience=0,
            channel=place.channel,
            thread_ts=place.thread,
            recipient_user_id=place.message.asker,
            recipient_team_id=SlackData.of(place.message).team,
            markdown_text=render.markdown(text),
        )
        return SlackStream(self._api, place.channel, opened["ts"])

    async def replace(self, place: Place, reply_id: str, reply: Reply) -> None:
        message = {"channel": place.channel, "ts": reply_id}
        content = await self._content(place, reply)
        for _ in range(2):
            try:
                await self._api.call("chat.update", patience=_POST_PATIENCE, **message, **content)
                return
            except SlackRefusedError as error:
                if error.code != "streaming_state_conflict":
                    raise
            await self._api.call("chat.stopStream", patience=_POST_PATIENCE, **message)
        raise SlackRefusedError("chat.update", "streaming_state_conflict")

    async def delete(self, place: Place, reply_id: str) -> None:
        try:
            await self._api.call(
                "chat.delete", patience=_POST_PATIENCE, channel=place.channel, ts=reply_id
            )
        except SlackRefusedError as error:
            if error.code not in ("message_not_found", "channel_not_found"):
                raise

    async def find_reply(self, place: Place, others: Collection[str]) -> str | None:
        message = place.message
        if isinstance(message, Aside):
            return None
        mark = _mark(message)
        try:
            async for each in self._messages(
                place.channel, place.thread, oldest=message.message_id
            ):
                is_new = each["ts"] > message.message_id and each["ts"] not in others
                # A stream carries no metadata. A thread's questions take turns, so it is ours.
                is_ours = (each.get("metadata") or mark) == mark
                if each.get("user") == self._me.user_id and is_new and is_ours:
                    return str(each["ts"])
        except SlackRefusedError as error:
            if error.code == "ratelimited":
                raise
        return None

    async def _suggest(self, opening: Incoming, prompts: Sequence[str]) -> None:
        """A nicety, which Slack refuses to an app that is not set up as an agent."""
        with suppress(ChatError):
            if prompts:
                await self._api.call(
                    "assistant.threads.setSuggestedPrompts",
                    patience=0,
                    channel_id=opening.channel,
                    thread_ts=SlackData.of(opening).thread,
                    prompts=[{"title": each, "message": each} for each in prompts[:_PROMPTS]],
                )

    async def _direct_channel(self, user_id: str) -> str:
        if user_id not in self._direct_channels:
            opened = await self._api.call(
                "conversations.open", patience=_POST_PATIENCE, users=user_id
            )
            self._direct_channels[user_id] = opened["channel"]["id"]
        return self._direct_channels[user_id]

    def _messages(self, channel: str, thread: str, **options: str) -> AsyncIterator[Any]:
        method, within = ("replies", {"ts": thread}) if thread else ("history", {})
        return self._api.each(
            f"conversations.{method}",
            "messages",
            channel=channel,
            limit=200,
            include_all_metadata=True,
            **within,
            **options,
        )

    async def _content(self, place: Place, reply: Reply) -> dict[str, Any]:
        url = None
        if place.is_elsewhere and place.message.in_channel:
            with suppress(ChatError):
                asked = {"channel": place.message.channel, "message_ts": place.message.message_id}
                url = (await self._api.call("chat.getPermalink", patience=2, **asked))["permalink"]
        return render.message(reply, url and mrkdwn.plain(url), is_aside=place.is_aside)


@dataclass
class SlackStream:
    """A Slack message that is still growing."""

    api: SlackApi
    channel: str
    id: str

    async def append(self, text: str) -> None:
        await self._call("chat.appendStream", markdown_text=render.markdown(text))

    async def finish(self, rest: str, reply: Reply) -> None:
        text, blocks = render.markdown(rest), render.footer(reply)
        await self._call("chat.stopStream", markdown_text=text or None, blocks=blocks or None)

    async def _call(self, method: str, **arguments: Any) -> None:
        await self.api.call(method, patience=5, channel=self.channel, ts=self.id, **arguments)


def _mark(message: Incoming) -> dict[str, Any]:
    """The metadata by which a reply is found again. One message may have several, each its own."""
    parts = [message.message_id]
    if message.is_deep:
        parts.append("deep")
    if isinstance(message, Notice):
        parts.append("note")
    return {"event_type": "footnote_reply", "event_payload": {"to": "+".join(parts)}}
