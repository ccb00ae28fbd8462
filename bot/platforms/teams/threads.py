"""What was said before a message, from Graph, where a team or a chat has granted that."""

from typing import Any

from bot.chat.messages import Incoming
from bot.chat.platform import Said
from bot.platforms.teams import bodies
from bot.platforms.teams.activities import TeamsData
from bot.platforms.teams.api import TeamsApi
from bot.platforms.teams.people import TeamsPeople
from knowledge.errors import ChatError


async def said_before(api: TeamsApi, people: TeamsPeople, message: Incoming) -> list[Said]:
    found: list[Any] = []
    try:
        if not message.thread:
            found += (await api.graph(f"chats/{message.channel}/messages?$top=12"))["value"]
        elif message.thread != message.message_id:
            channel = f"teams/{await people.group(message)}/channels/{message.channel}"
            found.append(await api.graph(root := f"{channel}/messages/{message.thread}"))
            found += (await api.graph(f"{root}/replies?$top=50"))["value"]
    except ChatError:
        pass  # The bot's own records stand in.
    said = (
        _said(each, message, api.me.app_id) for each in found if each["id"] < message.message_id
    )
    return sorted(filter(None, said), key=lambda each: each.id)


def _said(written: dict[str, Any], message: Incoming, app_id: str) -> Said | None:
    sender = written.get("from") or {}
    if (sender.get("application") or {}).get("id") == app_id:
        return Said(written["id"], app_id, "", by_bot=True)
    if not sender.get("user") or written.get("deletedDateTime"):
        return None
    author = sender["user"]["id"]
    is_asker = author == TeamsData.of(message).object_id
    return Said(
        written["id"],
        message.asker if is_asker else author,
        bodies.words(written["body"]),
        by_bot=False,
        written=bodies.as_written(written["body"]),
    )
