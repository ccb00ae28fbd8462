"""Read Teams' activities as messages for the inbox."""

import html
import json
import re
from contextlib import suppress
from typing import Any

from bot.admin.commands.table import USAGES
from bot.store import deletions
from bot.store.inbox import Incoming, Kind
from knowledge.text.markup import storable

PLATFORM = "teams"

_MENTION = re.compile(r"<at[^<>]{0,200}>([^<>]{0,300})</at>")
_PREFIXED = re.compile(r"/footnote\b\s*|/(?=[a-z]+(\s|$))", re.I)
# Teams has no slash commands. These are safe to take bare: "stop" might be meant for one answer.
_BARE = {"help", *(name for name, usage in USAGES.items() if usage.only_reads)}


def tenant_of(activity: dict[str, Any]) -> str:
    given = activity["conversation"].get("tenantId") or activity["channelData"]["tenant"]["id"]
    return str(given).lower()


def conversation_type(activity: dict[str, Any]) -> str | None:
    """`personal`, `groupChat` or `channel`, if Teams says. Nothing can be told from an id."""
    conversation, data = activity["conversation"], activity.get("channelData") or {}
    if kind := conversation.get("conversationType"):
        return str(kind)
    if data.get("team") or data.get("teamsTeamId"):
        return "channel"
    if (is_group := conversation.get("isGroup")) is None:
        return None
    return "groupChat" if is_group else "personal"


def is_personal(message: Incoming) -> bool:
    """It was sent in someone's own chat with the bot."""
    return message.kind == "direct" or message.details.get("conversation") == "personal"


def conversation_of(channel: str, thread: str) -> str:
    return f"{channel};messageid={thread}" if thread else channel


def reply_id(conversation: str, activity_id: str) -> str:
    """An edit needs both, and a reply is not always where its question was."""
    return f"{conversation} {activity_id}"


def read(activity: dict[str, Any]) -> Incoming | None:
    """None for whatever cannot be meant for the bot."""
    sender, conversation = activity["from"], activity["conversation"]["id"]
    if not sender["id"].startswith("29:"):  # Other bots' ids start with 28.
        return None
    channel, _, thread = conversation.partition(";messageid=")
    if activity["type"] == "messageDelete":
        return deletions.of(PLATFORM, channel, activity["id"])
    data = activity.get("channelData") or {}
    team, room = data.get("team") or {}, data.get("channel") or {}
    details = {
        "conversation": conversation_type(activity),
        "team": team.get("id") or data.get("teamsTeamId"),
        "type": room.get("membershipType") or room.get("type"),
        "is_shared": team.get("type") == "sharedChannel" or "sharedWithTeams" in room,
        "object_id": sender.get("aadObjectId"),
    }
    kind: Kind
    if pressed := _press(activity):
        kind, (text, more) = "press", pressed
        details |= {**more, "reply": reply_id(conversation, activity.get("replyToId", ""))}
        thread = more["value"].partition(" ")[0] or details["reply"]
    elif activity["type"] != "message":
        return None
    else:
        if not (said := _said(activity, thread)):
            return None
        kind, text = said
    files = (each.get("contentType") != "text/html" for each in activity.get("attachments") or ())
    return Incoming(
        PLATFORM,
        channel,
        activity["id"],
        thread,
        sender["id"],
        kind,
        storable(text),
        any(files),
        details,
    )


def _press(activity: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
    value = activity.get("value") or {}
    if activity["type"] == "message" and "action" in value:
        named = {key: storable(str(value.get(key, ""))) for key in ("action", "value")}
        return str(value.get("typed") or ""), named
    if activity.get("name") == "message/submitAction" and value.get("actionName") == "feedback":
        given = value["actionValue"]
        reason = str(given.get("feedback") or "")
        with suppress(AttributeError, ValueError):
            reason = str(json.loads(reason).get("feedbackText") or "")
        action = "helpful" if given["reaction"] == "like" else "unhelpful"
        return reason, {"action": action, "value": "", "is_native": True}
    return None


def _said(activity: dict[str, Any], thread: str) -> tuple[Kind, str] | None:
    mentions = (each for each in activity.get("entities") or () if each.get("type") == "mention")
    ids = {each["mentioned"].get("name"): each["mentioned"]["id"] for each in mentions}
    me, written = activity["recipient"]["id"], activity.get("text") or ""
    others = {name: key for name, key in ids.items() if key != me}

    def words(people: dict[str, str]) -> str:
        def shown(match: re.Match[str]) -> str:
            return f" @{people[match[1]]} " if match[1] in people else ""

        return html.unescape(_MENTION.sub(shown, written)).replace("\xa0", " ").strip(" :,\r\n")

    text, is_own_chat = words({}), conversation_type(activity) == "personal"
    if not is_own_chat and me not in ids.values():
        is_reply = thread not in ("", activity["id"])
        return None if others else ("follow_up" if is_reply else "overheard", text)
    if prefix := _PREFIXED.match(words(others)):
        return "command", words(others)[prefix.end() :]
    if text.lower() in _BARE:
        return "command", text
    if text.lower() in USAGES and is_own_chat:
        return "command", f"{text}?"  # It gets the hint that a mistyped command gets.
    return "direct" if is_own_chat else "mention", text
