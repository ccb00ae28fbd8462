"""The `wiki-check` command."""

import logging
from typing import Any

from bot.admin.commands.context import CommandContext
from bot.store import findings as stored
from bot.wiki_check import owners, pairs
from bot.wiki_check.findings import KINDS, Finding, Kind
from bot.wiki_check.table import COMMANDS
from knowledge.errors import ModelError, UsageError

log = logging.getLogger(__name__)

HEADINGS = dict(
    zip(KINDS, ("Possible conflicts", "Stale pages", "Duplicates", "Broken links"), strict=True)
)
BEHIND = "Some pages have not been checked for conflicts and duplicates yet."
_IN_CHAT, _IN_THE_SHELL = 4, 20


async def command(context: CommandContext) -> str:
    words = context.arguments().words
    if context.verb in ("dismiss", "send") and len(words) == 1:
        finding = await owners.one(context, context.audience, words[0])
        if context.verb == "dismiss":
            return await dismiss(context, finding)
        return await owners.send(context, [context.platform] if context.platform else [], finding)
    if context.verb not in ("", "list") or words:
        raise UsageError(COMMANDS["wiki-check"].how("wiki-check"))
    if not context.platform:
        await _catch_up(context)
    parts, most = [], _IN_CHAT if context.platform else _IN_THE_SHELL
    for kind, own in (await by_kind(context)).items():
        lines = [f"- `{each.key}` {owners.described(each)}" for each in own[:most]]
        lines += [f"- and {len(own) - most:,} more, on the web page"] * (len(own) > most)
        parts.append("\n".join([f"**{HEADINGS[kind]}**", *(lines or ["None."])]))
    if await pairs.is_behind(context):
        parts.append(BEHIND)
    return "\n\n".join(parts)


async def _catch_up(context: CommandContext) -> None:
    """For the shell, where no `serve` may be running. Without its models, the rest is listed."""
    try:
        await pairs.update(context)
    except ModelError as error:
        log.warning("Conflicts and duplicates could not be checked. %s", error)


async def by_kind(context: CommandContext) -> dict[Kind, list[Finding]]:
    found = await owners.listed(context, context.audience)
    return {kind: [each for each in found if each.kind == kind] for kind in KINDS}


async def dismiss(context: CommandContext, finding: Finding) -> str:
    await context.change(
        "wiki-check dismiss", finding.key, lambda db: stored.dismiss(db, finding.key)
    )
    return "Dismissed."


async def as_json(context: CommandContext) -> dict[str, Any]:
    await _catch_up(context)
    return {
        kind: [
            {
                "key": each.key,
                "documents": [page.id for page in each.pages],
                "sources": [page.source for page in each.pages],
                "details": list(each.details),
                "replies": each.replies,
            }
            for each in own
        ]
        for kind, own in (await by_kind(context)).items()
    }
