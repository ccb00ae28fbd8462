"""Say why someone can or cannot see a page. It gives away no title and no text."""

from bot.admin.commands.context import CommandContext
from bot.admin.pages import PageNames
from ingest.registry import SourceRegistry
from knowledge import access
from knowledge.access import Reader
from knowledge.catalog import Catalog, rules
from knowledge.errors import UsageError

_NAMED = 6


async def command(context: CommandContext) -> str:
    who, page = [*context.argument.split(maxsplit=1), "", ""][:2]
    if not page or "@" not in who or not context.platform:
        raise UsageError("Name a person and a page: `/footnote access @person PAGE`")
    ids = [who[1:]] if who.startswith("@") else await context.platform.find(f"user:{who.lower()}")
    if not ids:
        raise UsageError("Nobody here has that address.")
    someone = await context.people.viewer(await context.platform.person(ids[0], context.message))
    return await explain(context.store.catalog, context.sources, someone.reader, page)


async def explain(catalog: Catalog, sources: SourceRegistry, reader: Reader, page: str) -> str:
    """Say whether the reader may see the page, and which layers of its rule they pass."""
    standing = await catalog.read(rules.standing, *(await PageNames.of(catalog, sources)).one(page))
    if standing.is_withheld:
        return "No. Its source is withheld from all, since its permissions are out of date."
    if standing.is_held:
        return "No. It is missing from its source, or can no longer be read, so nobody sees it."
    if standing.awaits_confirmation:
        return "No. It may have left a restriction, so nobody sees it until an admin confirms it."
    if not standing.rule:
        return f"No. Nobody sees it, because {standing.doubt or 'the wiki no longer lists it'}."
    verdict = "Yes" if access.allows(standing.rule, (reader,)) else "No"
    lines = [f"{verdict}. A reader must meet every one of these:"]
    for layer in sorted(standing.rule, key=sorted):
        held = sorted(access.shared(layer, reader))
        lines.append(f"- met, as `{held[0]}`" if held else f"- not met: {_any_of(sorted(layer))}")
    if standing.doubt:
        lines.append(f"Some readers may be missed, because {standing.doubt}.")
    if access.EVERYONE not in reader:
        lines.append("They are a guest, an outsider or deactivated, so they are not `everyone`.")
    return "\n".join(lines)


def _any_of(principals: list[str]) -> str:
    more = f", or {len(principals) - _NAMED} more" if len(principals) > _NAMED else ""
    return (" or ".join(f"`{each}`" for each in principals[:_NAMED]) or "nobody is named") + more
