"""Slack as a chat platform."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from bot.attributes import Profile
from bot.chat.messages import Aside, Attachment, Incoming, Notice
from bot.chat.platform import Place, Reply, Room, Said
from bot.people import Person
from bot.platforms.ids import SLACK
from bot.platforms.slack import events, mrkdwn, render
from bot.platforms.slack.api import Allowance, Identity, SlackApi
from bot.platforms.slack.events import SlackData
from bot.platforms.slack.people import SlackPeople
from bot.platforms.slack.threads import Threads
from bot.settings import Settings
from bot.store import Store
from ingest.slack import SlackRefusedError
from knowledge.errors import ChatError

_POST_PATIENCE = 60
_NO_UNFURLS = {"unfurl_links": False, "unfurl_media": False}
_PROMPTS = 4  # Slack takes no more.
_REACTION = "eyes"
_NICETIES = 18  # Slack allows about 20 streams a minute, and as many removals of a reaction.
_TOO_MUCH = ("msg_blocks_too_long", "msg_too_long", "invalid_blocks")


class Slack:
    """`Platform` for one Slack workspace."""

    name = SLACK

    def __init__(
        self, api: SlackApi, me: Identity, store: Store, settings: Callable[[], Settings]
    ) -> None:
        self.people = SlackPeople(api, me, store, settings)
        self.threads = Threads(store, me.user_id)
        self._api = api
        self._me = me
        self._streams, self._reactions = Allowance(_NICETIES), Allowance(_NICETIES)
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
        if (known := await self.threads.said_before(message)) is not None:
            return known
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

    async def described(self, file: Attachment) -> Attachment:
        """In a channel that is shared with another organisation, an event gives only its id."""
        if file.url:
            return file
        return events.attachment((await self._api.call("files.info", file=file.id))["file"])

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
        if isinstance(message, Aside) and place.is_aside:
            fields: dict[str, Any] = {"replace_original": reply.closes, **_NO_UNFURLS}
            if thread := SlackData.of(message).thread:
                fields["thread_ts"] = thread
            await self._api.respond(message.reply_url or "", render.aside(reply) | fields)
            return ""
        fields = {"thread_ts": place.thread or None, "metadata": _mark(message), **_NO_UNFURLS}
        return str((await self._send("chat.postMessage", place, reply, **fields))["ts"])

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
        for _ in range(2):
            try:
                await self._send("chat.update", place, reply, ts=reply_id)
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

    async def _send(self, method: str, place: Place, reply: Reply, **fields: Any) -> Any:
        """Not all of Slack's limits are documented, so a refusal leads to a plainer form."""
        url = None
        if place.is_elsewhere and place.message.in_channel:
            with suppress(ChatError):
                asked = {"channel": place.message.channel, "message_ts": place.message.message_id}
                url = (await self._api.call("chat.getPermalink", patience=2, **asked))["permalink"]
        send = partial(self._api.call, method, patience=_POST_PATIENCE, channel=place.channel)
        *richer, plainest = render.forms(reply, url and mrkdwn.plain(url))
        for form in richer:
            try:
                return await send(**fields, **form())
            except SlackRefusedError as error:
                if error.code not in _TOO_MUCH:
                    raise
        return await send(**fields, **plainest())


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

    async def end(self) -> None:
        await self._call("chat.stopStream")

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
