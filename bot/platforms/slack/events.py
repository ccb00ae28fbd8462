"""Read Slack's payloads as messages for the inbox."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.chat import intent
from bot.chat.messages import (
    SHORTCUT,
    Addressing,
    Attachment,
    ButtonPress,
    ChatQuestion,
    Command,
    Deletion,
    Incoming,
    PlatformData,
)
from bot.commands import COMMANDS
from bot.platforms.ids import SLACK
from knowledge.text.markup import storable

HOME = "home"
"""Stands for a channel's id."""

_SPOKEN = (None, "thread_broadcast", "file_share")
_TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
_PERSON = re.compile(r"<@(\w+)[^<>]*>")
_GROUP = re.compile(r"<!subteam\^(\w+)[^<>]*>")
_CHANNEL = re.compile(r"<#(\w+)[^<>]*>")
_HOLDS_TEXT = (
    *("pretext", "title", "text", "value"),
    *("blocks", "attachments", "fields", "elements", "message_blocks", "message", "rows"),
)
_OF_AN_APP = 200  # Characters. An alert names its subject first, and then lists labels and links.
_OF_A_TABLE = 2000
_ADDRESSES_SOMEONE = re.compile(r"<[@!]")


class SlackData(PlatformData):
    """What Slack's API needs to know of a message, beside what every platform has."""

    team: str | None = None
    """The sender's workspace."""
    is_shared: bool = False
    """Its channel is shared with another organisation."""
    thread: str | None = None
    """For a press, the thread in which the button stands."""
    is_pane: bool = False
    """It stands for the opening of the assistant pane."""


def from_event(
    body: dict[str, Any], bot_user_id: str, handles: Mapping[str, str] | None = None
) -> Incoming | None:
    """Turn an event into a message for the inbox.

    None for whatever cannot be meant for the bot. `handles` names user groups, by id.
    """
    event = body["event"]
    if deleted := _deleted(event):
        return Deletion(platform=SLACK, channel=event["channel"], message_id=deleted)
    asker, text = event.get("user"), event.get("text") or ""
    thread, workflow = event.get("thread_ts", ""), None
    addressing: Addressing
    if event.get("bot_id"):
        # A workflow posts its forms as a bot that has the workflow's name.
        name = event.get("username") or (event.get("bot_profile") or {}).get("name")
        is_posted = event.get("subtype") in (None, "bot_message") and event["type"] == "message"
        if not name or not is_posted or thread or asker == bot_user_id:
            return None
        addressing, thread, asker, workflow = "overheard", event["ts"], event["bot_id"], name
    elif event.get("subtype") not in _SPOKEN or asker in (None, "USLACKBOT"):
        return None
    elif event.get("channel_type") == "im":
        addressing = "direct"
    elif event["type"] == "app_mention" or re.search(f"<@{bot_user_id}[>|]", text):
        addressing, thread = "mention", thread or event["ts"]
    elif not _ADDRESSES_SOMEONE.search(text):
        addressing, thread = "follow_up" if thread else "overheard", thread or event["ts"]
    elif thread:
        addressing = "between_people"
    else:
        return None
    typed = "\n".join(filter(None, (words(text, handles, with_links=True), _tables_in(event))))
    return ChatQuestion(
        platform=SLACK,
        channel=event["channel"],
        message_id=event["ts"],
        thread=thread,
        asker=asker,
        addressing=addressing,
        text=intent.with_forwarded(typed, forwarded(event)),
        has_files=bool(event.get("files")),
        files=tuple(
            file
            for each in event.get("files") or ()
            if (file := attachment(each)).url or each.get("file_access") == "check_file_info"
        ),
        workflow=workflow,
        platform_data=SlackData(
            team=event.get("user_team") or event.get("team") or body.get("team_id"),
            is_shared=bool(body.get("is_ext_shared_channel")),
        ),
    )


def attachment(file: dict[str, Any]) -> Attachment:
    url = file.get("url_private_download") or file.get("url_private") or ""
    name = storable(file.get("name") or "")
    return Attachment(name, file.get("mimetype") or "", url, file.get("id") or "")


def _deleted(event: dict[str, Any]) -> str | None:
    """A deleted message that has replies is not removed, but changed into a tombstone."""
    changed = event.get("message") or {}
    if event.get("subtype") == "message_changed" and changed.get("subtype") == "tombstone":
        return str(changed["ts"])
    return event.get("deleted_ts") if event.get("subtype") == "message_deleted" else None


def from_command(command: dict[str, Any], handles: Mapping[str, str] | None = None) -> Incoming:
    text = command.get("text") or ""
    if text.strip().partition(" ")[0].lower() in COMMANDS:  # In a question, these are only words.
        text = _GROUP.sub(r"group:slack/\1", _PERSON.sub(r"@\1", text))
    if text.lower().startswith("channel"):  # A name can pass to another channel.
        text = _CHANNEL.sub(r"#\1", text)
    return Command(
        platform=SLACK,
        channel=command["channel_id"],
        message_id=command["trigger_id"],
        thread=command["trigger_id"],  # A thread of its own: it waits for no other message.
        asker=command["user_id"],
        text=words(text, handles, with_links=True),
        reply_url=command["response_url"],
    )


def from_press(body: dict[str, Any]) -> Incoming | None:
    action, container = body["actions"][0], body.get("container") or {}
    if action.get("type", "button") != "button" or not body.get("response_url"):
        return None
    boxes = ((body.get("state") or {}).get("values") or {}).values()
    typed = {name: storable(box.get("value") or "") for each in boxes for name, box in each.items()}
    value = storable(action.get("value") or "")
    return ButtonPress(
        platform=SLACK,
        channel=container.get("channel_id") or (body.get("channel") or {}).get("id", ""),
        message_id=body["trigger_id"],
        thread=value.partition(" ")[0],  # Presses on one answer take turns.
        asker=body["user"]["id"],
        text=typed.get("typed", ""),
        typed_question=typed.get("typed_question"),
        action=action["action_id"].partition(" ")[0],
        value=value,
        reply_url=body["response_url"],
        platform_data=SlackData(
            thread=container.get("thread_ts") or (body.get("message") or {}).get("thread_ts")
        ),
    )


def from_shortcut(body: dict[str, Any]) -> Incoming:
    """The use of "Save as an answer" on a message."""
    chosen, channel = body["message"], body["channel"]["id"]
    is_direct = channel.startswith("D")
    return ButtonPress(
        platform=SLACK,
        channel=channel,
        message_id=body["trigger_id"],
        thread=chosen.get("thread_ts") or ("" if is_direct else chosen["ts"]),
        asker=body["user"]["id"],
        text=as_written(chosen),
        action=SHORTCUT,
        value=f"{'direct' if is_direct else 'mention'} {chosen['ts']}",
        pressed_in=chosen["ts"],
        reply_url=body["response_url"],
        platform_data=SlackData(thread=chosen.get("thread_ts")),
    )


def from_pane(body: dict[str, Any]) -> Incoming:
    """Turn the opening of the assistant pane into a command, whose reply suggests prompts.

    An app that was set up as an assistant gets a thread for it. One set up as an agent gets none.
    """
    event, key = body["event"], body["event_id"]
    thread = event.get("assistant_thread") or {}
    return Command(
        platform=SLACK,
        channel=thread.get("channel_id") or event["channel"],
        message_id=key,
        thread=key,
        asker=thread.get("user_id") or event["user"],
        text="prompts",
        platform_data=SlackData(thread=thread.get("thread_ts"), is_pane=True),
    )


def from_home(body: dict[str, Any]) -> Incoming:
    """Turn the opening of the Home tab into a command, whose reply fills that tab."""
    key, user = body["event_id"], body["event"]["user"]
    return Command(
        platform=SLACK, channel=HOME, message_id=key, thread=user, asker=user, text="home"
    )


def has_nameless_group(text: str) -> bool:
    return bool(re.search(r"<!subteam\^\w+>", text))


def forwarded(message: dict[str, Any]) -> str:
    """The words of the messages that it shares. Previews of web pages do not count."""
    attachments = message.get("attachments") or ()
    shared = (each for each in attachments if each.get("is_share") or each.get("is_msg_unfurl"))
    return "\n".join(
        filter(None, (words(each.get("text") or "") or _shown(each) for each in shared))
    )


def _tables_in(message: dict[str, Any]) -> str:
    """The rows of a pasted table, which its `text` leaves out."""
    holders = (message, *(message.get("attachments") or ()))
    tables = [e for each in holders for e in each.get("blocks") or () if e.get("type") == "table"]
    rows = (row for each in tables for row in each.get("rows") or ())
    return "\n".join(_shown({"rows": row}) for row in rows)[:_OF_A_TABLE]


def said_in(message: dict[str, Any]) -> str:
    """A message's words, as context for a question in its thread."""
    if not message.get("bot_id"):
        return "\n".join(filter(None, (forwarded(message), words(message.get("text") or ""))))
    return _shown(message)[:_OF_AN_APP]


def as_written(message: dict[str, Any]) -> str:
    """A message's words with its links and its mentions, for keeping as an answer."""
    return words(_PERSON.sub(r"@\1", message.get("text") or ""), with_links=True)


def _shown(message: dict[str, Any]) -> str:
    """An app's words may be anywhere in its blocks and attachments, and often stand twice."""

    def texts(part: Any) -> Iterator[str]:
        if isinstance(part, str):
            yield words(part)
        elif isinstance(part, list):
            yield from (text for each in part for text in texts(each))
        elif isinstance(part, dict) and part.get("type") not in ("actions", "button"):
            found = list(texts([part.get(key) for key in _HOLDS_TEXT]))
            yield from found if any(found) else texts(part.get("fallback"))

    return " ".join(filter(None, dict.fromkeys(texts(message))))


def words(text: str, handles: Mapping[str, str] | None = None, *, with_links: bool = False) -> str:
    """What the sender typed, without Slack's markup or the mentions of people."""

    def shown(token: re.Match[str]) -> str:
        target, label = token.groups()
        if target.startswith("#"):
            return f"#{label}" if label else ""
        if target.startswith("!subteam^"):
            name = label or (handles or {}).get(target.partition("^")[2], "")
            return f"@{name.lstrip('@')}" if name else ""
        # Slack makes a link of a typed "pay.md" too.
        is_labelled = label and target not in (label, f"http://{label}")
        if with_links and is_labelled and target.startswith(("http://", "https://")):
            return f"[{label}]({target})"
        return "" if target.startswith(("@", "!")) else label or target

    typed = storable(_TOKEN.sub(shown, text))
    return (
        re.sub("&(amp|lt|gt);", lambda entity: html.unescape(entity[0]), typed)
        .lstrip(" :,")
        .strip()
    )
