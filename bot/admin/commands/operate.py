"""The commands that steer syncs, the cache and the bot as a whole."""

import asyncio
import time
from contextlib import suppress

from bot.admin.commands.context import CommandContext, people
from bot.admin.reports import status
from bot.answer.wording import counted, literal
from bot.store import audit, controls
from ingest.sync.run import repair_if_free
from knowledge.catalog import rules, sources, state
from knowledge.errors import UsageError
from knowledge.settings import written_duration

_WAIT_FOR_SYNC = 20
_CONFIRM = ("--confirm-removals", "—confirm-removals")  # A Mac turns two hyphens into a dash.


async def list_sources(call: CommandContext) -> str:
    lines = []
    for name, each in call.app.settings.sources.items():
        schedule = f"at `{each.cron}`" if each.cron else f"every {written_duration(each.every)}"
        if await call.app.catalog.read(sources.is_paused, name):
            schedule = f"paused (otherwise {schedule})"
        readers = "as the wiki says" if each.sweeps else people(each.readers)
        lines.append(
            f"- {name}: {each.type}, {schedule}. Readers: {readers}. "
            f"Experts: {people(each.experts)}."
        )
    return "\n".join(lines) or "No sources."


async def sync(call: CommandContext) -> str:
    catalog, words = call.app.catalog, call.argument.split()
    named = " ".join(word for word in words if word not in _CONFIRM)
    names, confirm = call.app.settings.source_names(named or None), named != " ".join(words)
    await call.change(
        "sync --confirm-removals" if confirm else "sync",
        ", ".join(names),
        lambda db: sources.request_sync(db, names, confirm=confirm),
    )
    outcomes = dict.fromkeys(names, "still syncing. `/footnote status` will show how it went.")
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_FOR_SYNC):
            for name in names:
                while await catalog.read(sources.request, name):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)  # Another process may be doing the sync.
                now = await catalog.read(sources.status, name)
                outcomes[name] = now.error or f"synced. {status.describe_counts(now.counts)}"
    return "\n".join(f"- {name}: {outcome}" for name, outcome in outcomes.items())


async def confirm(call: CommandContext) -> str:
    """The one step that shows pages which may have slipped out of a restriction."""
    if not call.argument:
        raise UsageError("Name the source whose withheld pages may be shown: `confirm SOURCE`.")
    [name] = call.app.settings.source_names(call.argument)
    count = await call.change("confirm", name, lambda db: rules.confirm(db, name))
    await repair_if_free(call.app.base, name)
    if not count:
        return f"No page of {name} was waiting to be confirmed."
    return f"{name}: {counted(count, 'page')} can now be read, as the source's settings say."


async def pause(call: CommandContext, *, paused: bool) -> str:
    names = call.app.settings.source_names(call.argument or None)
    listed = ", ".join(names)
    action = "pause" if paused else "resume"
    await call.change(action, listed, lambda db: sources.pause(db, names, paused=paused))
    if paused:
        return f"Paused {listed}. `sync` and webhooks still work, and permissions are still read."
    await call.app.catalog.write(sources.request_sync, names)
    return f"Resumed {listed}, with a sync to catch up."


async def clear_cache(call: CommandContext) -> str:
    if call.argument.lower() != "clear":
        raise UsageError("Write `cache clear`.")
    await call.change("cache clear", "", state.next_generation)
    return "The cache is cleared, on every replica."


async def stop(call: CommandContext, *, stopped: bool) -> str:
    action = "stop" if stopped else "start"
    await call.change(action, "", lambda db: controls.set_stopped(db, stopped))
    if stopped:
        return (
            "Stopped. Until `start` I answer no question, and what is asked meanwhile is dropped."
        )
    return "Started. I'm answering again."


async def show_audit(call: CommandContext) -> str:
    lines = []
    for each in await call.app.catalog.read(audit.latest, call.number(20, 10_000), call.reader):
        when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(each.created_at))
        subject = f" {literal(each.subject)}" if each.subject else ""
        lines.append(f"- {when}, {literal(each.actor)}: {each.action}{subject}")
    return "\n".join(lines) or "No changes yet."
