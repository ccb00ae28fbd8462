"""Have a thread read again when an event touches it, if its channel is a source."""

from collections.abc import Mapping
from typing import Any

from bot.store import Store
from ingest.registry import SourceRegistry
from ingest.sources.slack.settings import SlackOptions, thread_id
from knowledge.catalog import rereads


async def note(store: Store, sources: SourceRegistry, event: Mapping[str, Any]) -> None:
    channel = event.get("channel", "")
    reading = [
        name
        for name, each in sources.items()
        if isinstance(each.settings, SlackOptions) and channel in each.settings.channels
    ]
    if reading and (ts := _thread_of(event)):
        await store.write(rereads.ask_for, [(name, thread_id(channel, ts)) for name in reading])


def _thread_of(event: Mapping[str, Any]) -> str | None:
    """None for what cannot change a document: a bot's message, or a new one outside any thread."""
    changed = event.get("previous_message") or event.get("message") or {}
    if event.get("subtype") in ("message_changed", "message_deleted"):
        ts = changed.get("thread_ts") or changed.get("ts") or event.get("deleted_ts")
        return None if changed.get("bot_id") else ts
    return None if event.get("bot_id") else event.get("thread_ts")
