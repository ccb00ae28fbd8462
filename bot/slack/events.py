"""Read Slack's payloads as messages for the inbox."""

import html
import re
from typing import Any

from knowledge.catalog.inbox import Incoming, Kind
from knowledge.markup import storable

PLATFORM = "slack"
HOME = "home"
"""Stands for a channel's id."""

_SPOKEN = (None, "thread_broadcast", "file_share")
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_PERSON = re.compile(r"<@(\w+)[^<>]*>")
_GROUP = re.compile(r"<!subteam\^(\w+)[^<>]*>")
_CHANNEL = re.compile(r"<#(\w+)[^<>]*>")
_ADDRESSES_SOMEONE = re.compile(r"<[@!]")


def from_event(body: dict[str, Any], bot_user_id: str) -> Incoming | None:
    """None for whatever cannot be a question to the bot."""
    event = body["event"]
    asker, text = event.get("user"), event.get("text") or ""
    thread, more = event.get("thread_ts", ""), {}
    kind: Kind
    if event.get("bot_id"):
        # A workflow posts its forms as a bot that has the workflow's name.
        name = event.get("username") or (event.get("bot_profile") or {}).get("name")
        is_posted = event.get("subtype") in (None, "bot_message") and event["type"] == "message"
        if not name or not is_posted or thread or asker == bot_user_id:
            return None
        kind, thread, asker, more = "overheard", event["ts"], event["bot_id"], {"workflow": name}
    elif event.get("subtype") not in _SPOKEN or asker in (None, "USLACKBOT"):
        return None
    elif event.get("channel_type") == "im":
        kind = "direct"
    elif event["type"] == "app_mention" or re.search(f"<@{bot_user_id}[>|]", text):
        kind, thread = "mention", thread or event["ts"]
    elif not _ADDRESSES_SOMEONE.search(text):
        kind, thread = "follow_up" if thread else "overheard", thread or event["ts"]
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
            **more,
        },
    )


def from_command(command: dict[str, Any]) -> Incoming:
    text = _GROUP.sub(r"group:slack/\1", _PERSON.sub(r"@\1", command.get("text") or ""))
    if text.lower().startswith("channel"):  # A name can pass to another channel.
        text = _CHANNEL.sub(r"#\1", text)
    return Incoming(
        platform=PLATFORM,
        channel=command["channel_id"],
        message_id=command["trigger_id"],
        thread=command["trigger_id"],  # A thread of its own: it waits for no other message.
        asker=command["user_id"],
        kind="command",
        text=words(text),
        details={"response_url": command["response_url"]},
    )


def from_press(body: dict[str, Any]) -> Incoming | None:
    action, container = body["actions"][0], body.get("container") or {}
    if action.get("type", "button") != "button" or not body.get("response_url"):
        return None
    boxes = ((body.get("state") or {}).get("values") or {}).values()
    typed = "".join(box.get("value") or "" for block in boxes for box in block.values())
    value = storable(action.get("value") or "")
    return Incoming(
        platform=PLATFORM,
        channel=container.get("channel_id") or (body.get("channel") or {}).get("id", ""),
        message_id=body["trigger_id"],
        thread=value.partition(" ")[0],  # Presses on one answer take turns.
        asker=body["user"]["id"],
        kind="press",
        text=storable(typed),
        details={
            "action": action["action_id"].partition(" ")[0],
            "value": value,
            "response_url": body["response_url"],
            "thread": container.get("thread_ts") or (body.get("message") or {}).get("thread_ts"),
        },
    )


def from_home(body: dict[str, Any]) -> Incoming:
    """The Home tab is the reply to a command."""
    key, user = body["event_id"], body["event"]["user"]
    return Incoming(PLATFORM, HOME, key, user, user, "command", "home")


def words(text: str) -> str:
    """What the sender typed, without mentions and Slack's markup."""

    def shown(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target.startswith("#"):
            return f"#{label}" if label else ""
        return "" if target.startswith(("@", "!")) else label or target

    typed = storable(_TOKEN.sub(shown, text))
    return (
        re.sub("&(amp|lt|gt);", lambda entity: html.unescape(entity[0]), typed)
        .lstrip(" :,")
        .strip()
    )
