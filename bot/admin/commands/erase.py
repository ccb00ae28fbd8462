"""The commands that erase: a page, or a person."""

import asyncio
from collections import Counter
from functools import partial

from bot.admin.commands.context import CommandContext
from bot.admin.pages import PageNames, spellings
from bot.answer.wording import counted, date
from bot.store import erasure, inbox
from ingest.sources import page_cache
from ingest.sync.run import repair_if_free
from knowledge import access
from knowledge.catalog import rules, sources
from knowledge.errors import UsageError

_LISTED = 40
_BACKUPS = "Backups, and the copy made before an upgrade, still hold it."


async def purge(call: CommandContext) -> str:
    """It repeats no title, since an admin may have to purge a page that they cannot read."""
    app = call.app
    if not call.argument:
        raise UsageError("Name the page: its address, its title or SOURCE:ID.")
    known = await PageNames.of(app)
    gone = await app.catalog.read(erasure.gone_as, spellings(call.argument), only_purged=False)
    if len(gone) == 1 and not known.find(call.argument):  # It was deleted in the wiki first.
        page, rule = gone[0], access.rule()
    else:
        page = known.one(call.argument)
        rule = (await app.catalog.read(rules.standing, *page)).rule
    source, key = page
    used = await call.change("purge", f"{source}:{key}", lambda db: erasure.purge(db, page), rule)
    await repair_if_free(app.base, source)
    await asyncio.to_thread(page_cache.erase, app.surroundings.folder / source, [key])
    await app.catalog.scrub()
    return "\n".join(
        [
            f"The page is erased, and stays out until `unpurge`. {_BACKUPS}",
            *await _places(call, used),
        ]
    )


async def _places(call: CommandContext, used: list[str]) -> list[str]:
    """Private replies are only counted: a name beside the page would tell what was asked."""
    if not used:
        return ["No stored reply used it."]
    everywhere = await call.app.catalog.read(lambda db: [inbox.sent(db, each) for each in used])
    public = [each for each in everywhere if each and each.in_channel]
    others = Counter(
        "direct messages"
        if each and each.reply_id
        else "commands or the API, which cannot be edited"
        for each in everywhere
        if not (each and each.in_channel)
    )
    lines = [
        f"- {each.message.platform} channel `{each.channel}`, message `{each.reply_id}`, "
        f"on {date(each.received_at)}"
        for each in public[:_LISTED]
    ]
    rest = Counter(each.channel for each in public[_LISTED:])
    lines += [f"- {count:,} more in channel `{channel}`" for channel, count in rest.items()]
    lines += [f"- {count:,} in {where}" for where, count in others.items()]
    return [
        f"The running bot is retracting what used it, which is {counted(len(used), 'answer')}:",
        *lines,
    ]


async def unpurge(call: CommandContext) -> str:
    names = spellings(call.argument)
    if not (pages := await call.app.catalog.read(erasure.gone_as, names, only_purged=True)):
        raise UsageError("No purged page goes by that name. Give its address, title or SOURCE:ID.")
    for page in pages:  # Its readers are unknown until it is synced, so only the shell sees which.
        await call.change(
            "unpurge", ":".join(page), partial(erasure.unpurge, page=page), access.rule()
        )
    await call.app.catalog.write(sources.request_sync, {source for source, _ in pages})
    return "It comes back at the next sync."


async def forget(call: CommandContext) -> str:
    words = call.argument.split()
    if len(words) != 1 or (name := await call.someone(words[0])).startswith("group:"):
        raise UsageError("Name one person: `forget @person`, or give their address.")
    email = name.removeprefix("user:") if name.startswith("user:") else None
    ids = {words[0].removeprefix("@"), *(await call.platform.find(name) if call.platform else ())}
    senders = [f"{platform}:{each}" for platform in ("slack", "teams") for each in ids]
    # The log does not say whom, or it would be the one thing still stored about them.
    asked, votes = await call.change("forget", "", lambda db: erasure.forget(db, senders, email))
    await call.app.catalog.scrub()
    if not asked and not votes:
        return "Nothing was stored under that name."
    return f"Erased {counted(asked, 'question')}, with the answers, and {counted(votes, 'vote')}."
