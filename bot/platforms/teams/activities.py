"""Read Teams' activities as messages for the inbox."""

import html
import json
import re
from contextlib import suppress
from typing import Any, Literal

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
from bot.platforms.ids import TEAMS
from bot.platforms.teams import bodies
from knowledge.text.markup import storable

SHORTCUT_INVOKE = "composeExtension/fetchTask"

_MENTION = re.compile(r"<at[^<>]{0,200}>([^<>]{0,300})</at>")
_QUOTE = re.compile(r"<quoted\b[^<>]{0,200}>")
_PREFIXED = re.compile(r"/footnote\b\s*|/(?=[a-z]+(\s|$))", re.I)
# Teams has no slash commands. These are safe to take bare: "stop" might be meant for one answer.
_BARE = {"help", *(name for name, spec in COMMANDS.items() if spec.only_reads)}


class TeamsData(PlatformData):
    """What Teams' APIs need to know of a message, beside what every platform has."""

    conversation_type: str | None = None
    """`personal`, `groupChat` or `channel`."""
    team: str | None = None
    channel_type: str | None = None
    """Such as `standard` or `private`."""
    is_shared: bool = False
    object_id: str | None = None
    """The sender's id in Microsoft Graph."""
    timezone: str | None = None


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
    """True if the message was sent in someone's own chat with the bot."""
    is_direct = isinstance(message, ChatQuestion) and message.addressing == "direct"
    return is_direct or TeamsData.of(message).conversation_type == "personal"


def conversation_of(channel: str, thread: str) -> str:
    return f"{channel};messageid={thread}" if thread else channel


def reply_id(conversation: str, activity_id: str) -> str:
    """One id for a reply, made of its conversation and its activity.

    An edit needs both, and a reply is not always where its question was.
    """
    return f"{conversation} {activity_id}"


def read(activity: dict[str, Any]) -> Incoming | None:
    """Turn an activity into a message for the inbox.

    None for whatever cannot be meant for the bot.
    """
    sender, conversation = activity["from"], activity["conversation"]["id"]
    if not sender["id"].startswith("29:"):  # Other bots' ids start with 28.
        return None
    channel, _, thread = conversation.partition(";messageid=")
    if activity["type"] == "messageDelete":
        return Deletion(platform=TEAMS, channel=channel, message_id=activity["id"])
    data = activity.get("channelData") or {}
    team, room = data.get("team") or {}, data.get("channel") or {}
    own = TeamsData(
        conversation_type=conversation_type(activity),
        team=team.get("id") or data.get("teamsTeamId"),
        channel_type=room.get("membershipType") or room.get("type"),
        is_shared=team.get("type") == "sharedChannel" or "sharedWithTeams" in room,
        object_id=sender.get("aadObjectId"),
        timezone=activity.get("localTimezone"),
    )
    envelope: dict[str, Any] = {
        "platform": TEAMS,
        "channel": channel,
        "message_id": activity["id"],
        "asker": sender["id"],
        "platform_data": own,
    }
    if press := _press(activity, envelope) or _shortcut(activity, envelope, thread):
        return press
    if activity["type"] != "message" or not (said := _said(activity, thread)):
        return None
    text = bodies.with_links(said[1], activity.get("attachments") or ())
    envelope |= {"thread": thread, "text": storable(text)}
    if said[0] == "command":
        return Command(**envelope, is_own_chat=own.conversation_type == "personal")
    # The message's own text comes once more, as HTML.
    attached = [e for e in activity.get("attachments") or () if e.get("contentType") != "text/html"]
    files = tuple(filter(None, map(_attachment, attached)))
    return ChatQuestion(**envelope, addressing=said[0], has_files=bool(attached), files=files)


def _attachment(given: dict[str, Any]) -> Attachment | None:
    kind, name = str(given.get("contentType")), storable(str(given.get("name") or ""))
    if kind == "application/vnd.microsoft.teams.file.download.info":
        url = (given.get("content") or {}).get("downloadUrl")
    else:
        url = given.get("contentUrl") if kind.startswith("image/") else None
    return Attachment(name, kind, str(url)) if url else None


def _press(activity: dict[str, Any], envelope: dict[str, Any]) -> ButtonPress | None:
    """The press of one of our buttons, or of Teams' own thumbs, if the activity is that."""
    given = activity.get("value") or {}
    if activity["type"] == "message" and "action" in given:
        action, value = (storable(str(given.get(key, ""))) for key in ("action", "value"))
        typed, is_native = str(given.get("typed") or ""), False
    elif activity.get("name") == "message/submitAction" and given.get("actionName") == "feedback":
        vote = given["actionValue"]
        action, value = "helpful" if vote["reaction"] == "like" else "unhelpful", ""
        typed, is_native = str(vote.get("feedback") or ""), True
        with suppress(AttributeError, ValueError):
            typed = str(json.loads(typed).get("feedbackText") or "")
    else:
        return None
    pressed_in = reply_id(activity["conversation"]["id"], activity.get("replyToId", ""))
    return ButtonPress(
        **envelope,
        thread=value.partition(" ")[0] or pressed_in,  # Presses on one answer take turns.
        text=storable(typed),
        typed_question=storable(str(given.get("typed_question") or "")) or None,
        action=action,
        value=value,
        pressed_in=pressed_in,
        is_native=is_native,
    )


def _shortcut(
    activity: dict[str, Any], envelope: dict[str, Any], thread: str
) -> ButtonPress | None:
    """The use of "Save as an answer" on a message, if the activity is that."""
    if activity.get("name") != SHORTCUT_INVOKE:
        return None
    chosen, kind = activity["value"]["messagePayload"], conversation_type(activity)
    if kind == "channel":
        thread = thread or chosen.get("replyToId") or chosen["id"]
    return ButtonPress(
        **envelope,
        thread=thread,
        text=bodies.as_written(chosen["body"]),
        action=SHORTCUT,
        value=f"{'direct' if kind == 'personal' else 'mention'} {chosen['id']}",
        pressed_in=reply_id(conversation_of(envelope["channel"], thread), chosen["id"]),
    )


def _said(
    activity: dict[str, Any], thread: str
) -> tuple[Addressing | Literal["command"], str] | None:
    mentions = (each for each in activity.get("entities") or () if each.get("type") == "mention")
    ids = {each["mentioned"].get("name"): each["mentioned"]["id"] for each in mentions}
    me, written = activity["recipient"]["id"], _QUOTE.sub(" ", activity.get("text") or "")
    others = {name: key for name, key in ids.items() if key != me}

    def words(people: dict[str, str]) -> str:
        def shown(match: re.Match[str]) -> str:
            return f" @{people[match[1]]} " if match[1] in people else ""

        return html.unescape(_MENTION.sub(shown, written)).replace("\xa0", " ").strip(" :,\r\n")

    text, is_own_chat = words({}), conversation_type(activity) == "personal"
    if not is_own_chat and me not in ids.values():
        is_reply = thread not in ("", activity["id"])
        if others:
            return ("between_people", text) if is_reply else None
        return "follow_up" if is_reply else "overheard", text
    if prefix := _PREFIXED.match(words(others)):
        return "command", words(others)[prefix.end() :]
    if text.lower() in _BARE:
        return "command", text
    if text.lower() in COMMANDS and is_own_chat:
        return "command", f"{text}?"  # It gets the hint that a mistyped command gets.
    return "direct" if is_own_chat else "mention", intent.with_forwarded(text, _quoted(activity))


def _quoted(activity: dict[str, Any]) -> str:
    """What the colleagues' messages that it quotes say. The bot's own are in its thread anyway."""
    entities = activity.get("entities") or ()
    quotes = (e.get("quotedReply") or {} for e in entities if e.get("type") == "quotedReply")
    me = activity["recipient"]
    own = {me["id"], me["id"].removeprefix("28:"), me.get("name") or ""}
    return "\n".join(
        html.unescape(each["preview"])
        for each in quotes
        if each.get("preview") and not each.get("isReplyDeleted")
        if (each.get("senderId") or each.get("senderName")) not in own
    )
