"""Read Slack's payloads as messages for the inbox."""

import html
import re
from typing import Any

from knowledge.catalog.inbox import Incoming, Kind

PLATFORM = "slack"

_SPOKEN = (None, "thread_broadcast", "file_share")
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_PERSON = re.compile(r"<@(\w+)[^<>]*>")
_ADDRESSES_SOMEONE = re.compile(r"<[@!]")


def from_event(body: dict[str, Any], bot_user_id: str) -> Incoming | None:
    """None for whatever cannot be a question to the bot."""
    event = body["event"]
    asker, text = event.get("user"), event.get("text") or ""
    if event.get("subtype") not in _SPOKEN or event.get("bot_id") or asker in (None, "USLACKBOT"):
        return None
    kind: Kind
    thread = event.get("thread_ts", "")
    if event.get("channel_type") == "im":
        kind = "direct"
    elif event["type"] == "app_mention" or re.search(f"<@{bot_user_id}[>|]", text):
        kind, thread = "mention", thread or event["ts"]
    elif thread and not _ADDRESSES_SOMEONE.search(text):
        kind = "follow_up"
    else:
        return None
    return Incoming(
        platform=PLATFORM,
        channel=event["channel"],
        message_id=event["ts"],
        thread=thread,
        asker=asker,
        kind=kind,
        text=words(text),
        has_files=bool(event.get("files")),
        details={
            "team": event.get("user_team") or event.get("team") or body.get("team_id"),
            "is_shared": bool(body.get("is_ext_shared_channel")),
        },
    )


def from_command(command: dict[str, Any]) -> Incoming:
    return Incoming(
        platform=PLATFORM,
        channel=command["channel_id"],
        message_id=command["trigger_id"],
        thread=command["trigger_id"],  # A thread of its own: it waits for no other message.
        asker=command["user_id"],
        kind="command",
        text=words(_PERSON.sub(r"@\1", command.get("text") or "")),
        details={"response_url": command["response_url"]},
    )


def words(text: str) -> str:
    """What the sender typed, without mentions and Slack's markup."""

    def shown(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target.startswith("#"):
            return f"#{label}" if label else ""
        return "" if target.startswith(("@", "!")) else label or target

    typed = _TOKEN.sub(shown, text).encode(errors="replace").decode().replace("\0", "")
    return (
        re.sub("&(amp|lt|gt);", lambda entity: html.unescape(entity[0]), typed)
        .lstrip(" :,")
        .strip()
    )
