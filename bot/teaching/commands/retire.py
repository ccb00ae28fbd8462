"""The commands that mark a page as out of date, and take that back."""

import re
from collections.abc import Callable

from sqlalchemy import Connection

from bot.admin.commands.context import CommandContext
from bot.answer.wording import linked
from knowledge import access
from knowledge.catalog import cited_pages, documents, retirements, rules
from knowledge.document import PageKey
from knowledge.errors import UsageError

_FOR = re.compile(r"(?:^|\s)(?:--|—)for(?:[\s=]+|$)")


async def retire(context: CommandContext) -> str:
    if not context.argument:
        lines = []
        for page, new in (await context.store.read(retirements.load)).items():
            old, instead = await _title(context, page), new and await _title(context, new)
            lines += [f"- {old}, for {instead}" if instead else f"- {old}"] if old else []
        return "\n".join(lines) or "No page is retired. Write `retire PAGE [--for PAGE]`."
    names = [each.strip(' "“”') for each in _FOR.split(context.argument)]
    if len(names) > 2 or not all(names):
        raise UsageError("Write `retire PAGE`, or `retire PAGE --for PAGE`.")
    page = await context.readable_page(names[0])
    new = await context.readable_page(names[1]) if names[1:] else None
    return f"{await retire_page(context, page, new)} `unretire` takes that back."


async def retire_page(context: CommandContext, page: PageKey, new: PageKey | None) -> str:
    """The caller has made sure that the admin may read both pages."""
    retired = await context.store.read(retirements.load)
    if new and (new == page or new in retired):
        raise UsageError("The page that replaces it must be another one, and not be retired.")
    await _change(context, "retire", page, new, lambda db: retirements.retire(db, page, new))
    instead = f" Its questions go to {await _title(context, new)}." if new else ""
    if quoting := await context.store.read(cited_pages.quoting, page):
        instead += f" Verified answers that quote it wait to be confirmed: {', '.join(quoting)}."
    return (
        f"{await _title(context, page)} is no longer cited, and the replies that cited it are "
        f"corrected.{instead}"
    )


async def unretire(context: CommandContext) -> str:
    if not context.argument:
        raise UsageError("Name the page. `retire` alone lists those that are retired.")
    return await unretire_page(context, await context.readable_page(context.argument))


async def unretire_page(context: CommandContext, page: PageKey) -> str:
    if page not in await context.store.read(retirements.load):
        raise UsageError("That page is not retired. `retire` alone lists those that are.")
    await _change(context, "unretire", page, None, lambda db: retirements.unretire(db, page))
    return f"{await _title(context, page)} is cited again."


async def _change(
    context: CommandContext,
    action: str,
    page: PageKey,
    new: PageKey | None,
    query: Callable[[Connection], None],
) -> None:
    """The audit log names the pages only to those who may read both."""
    pages = [each for each in (page, new) if each]
    ruled = [(await context.store.read(rules.standing, *each)).rule for each in pages]
    rule = frozenset().union(*ruled) if all(ruled) else access.rule()
    await context.change(action, " --for ".join(map(":".join, pages)), query, rule)


async def _title(context: CommandContext, page: PageKey) -> str:
    """Empty if the page is gone, or may not be read."""
    found = await context.store.read(
        documents.summaries, [page], context.audience, context.sources.names
    )
    return linked(found[page].title or page[1], found[page].url) if found else ""
