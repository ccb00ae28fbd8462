"""Know a young thread from its events, since Slack lets an app read only about 50 a minute.

Only the ids of its messages are noted. If the bot has answered every one, its own records hold all
that was said. Any other message, an edit or a gap in the connection sends it back to Slack.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from bot.chat.messages import Incoming
from bot.chat.platform import Said
from bot.platforms.ids import SLACK
from bot.store import Store, chat_changes, exchanges, inbox
from bot.store.chat_changes import EVERYTHING, KEPT_FOR

_CHANGED = "0"  # It sorts before every id, and is never answered.
_LONGEST = 200


@dataclass(frozen=True)
class Threads:
    """The threads that began with a message to the bot in the last few minutes."""

    store: Store
    bot_user_id: str

    async def note(self, event: Mapping[str, Any]) -> None:
        """Take the event of any message."""
        changed = event.get("previous_message") or event.get("message")
        message = changed or event
        thread = message.get("thread_ts") or (changed and changed.get("ts"))
        is_in_a_channel = event["type"] == "message" and event.get("channel_type") != "im"
        if not (thread and is_in_a_channel) or message.get("user") == self.bot_user_id:
            return
        if await self.store.read(_began_at, event["channel"], thread):
            subject = _prefix(event["channel"], thread) + (_CHANGED if changed else event["ts"])
            await self.store.write(chat_changes.note, subject)

    async def said_before(self, message: Incoming) -> list[Said] | None:
        """None unless all of it is known."""
        return await self.store.read(self._from_the_records, message)

    def _from_the_records(self, db: Connection, message: Incoming) -> list[Said] | None:
        if not (began_at := _began_at(db, message.channel, message.thread)):
            return None
        noted, prefix = chat_changes.since(db, began_at), _prefix(message.channel, message.thread)
        ids = {message.thread, *(e.removeprefix(prefix) for e in noted if e.startswith(prefix))}
        # An app that is sent no events of messages has not even heard of this one.
        if message.message_id not in ids or f"{SLACK}:{EVERYTHING}" in noted:
            return None
        rows = exchanges.answers_before(db, message, time.time(), _LONGEST)
        answered = {row.message_id: answer for row, answer in rows}
        said = []
        for key in sorted(each for each in ids if each < message.message_id):
            if not (answer := answered.get(key)) or not answer.trace.is_repeatable:
                return None
            asker = answer.asker.partition(":")[2]
            said.append(Said(key, asker, answer.question, by_bot=False, written=answer.question))
            said.append(Said(key, self.bot_user_id, "", by_bot=True))
        return said


def _began_at(db: Connection, channel: str, thread: str) -> float | None:
    at = inbox.received_at(db, SLACK, channel, thread)
    return at if at and at > time.time() - KEPT_FOR else None


def _prefix(channel: str, thread: str) -> str:
    return f"thread in {channel} at {thread}: "
