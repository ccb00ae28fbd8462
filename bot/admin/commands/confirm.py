"""The `confirm` command: the one step that shows pages which were withheld."""

from collections.abc import Collection

from sqlalchemy import Connection

from bot.admin import readers, withheld
from bot.admin.commands.context import CommandContext
from bot.answer.wording import counted
from bot.store import audit
from ingest.sync.repair import repair_if_free
from ingest.sync.run import sync
from knowledge.catalog import confirmations, rules, sources
from knowledge.catalog.confirmations import Waiting
from knowledge.errors import UsageError


async def command(context: CommandContext) -> str:
    """Confirm the pages that this admin has been shown, and show them any others."""
    source, _, path = context.argument.partition(" ")
    if not source:
        raise UsageError("Name the source whose withheld pages may be shown: `confirm SOURCE`.")
    [name], catalog = context.sources.choose(source), context.base.catalog
    pages = await catalog.read(confirmations.waiting, name, context.reader)
    shown = await catalog.read(confirmations.shown_to, name, context.actor)
    if path := path.strip(' `"“”'):
        if not (pages := [each for each in pages if each.path == path]):
            raise UsageError("No withheld page that you may know of has that path.")
        if pages[0].stamp not in shown:
            await catalog.write(confirmations.note_shown, name, context.actor, pages)
            return f"{withheld.described(pages[0])} To confirm it, give this command again."
    stamps = shown & {each.stamp for each in pages}
    parts = [await confirm_pages(context, name, stamps)] if stamps else []
    if not path and (lines := await withheld.show(catalog, name, context.reader, context.actor)):
        parts = parts or ["Nothing is confirmed yet."]
        parts.append("\n".join(f"- {each}" for each in lines))
        if await catalog.read(confirmations.shown_to, name, context.actor):
            parts.append(
                f"You had not been shown these. To confirm them, run `confirm {name}` again."
            )
    return "\n\n".join(parts) or f"No page of {name} was waiting to be confirmed."


async def confirm_pages(context: CommandContext, source: str, stamps: Collection[str]) -> str:
    """Release the pages that are still as these stamps show them, and audit each."""

    def confirm(db: Connection) -> list[Waiting]:
        pages = confirmations.confirm(db, source, stamps, context.reader)
        shown = rules.policy_of(db, source).for_its_readers
        for each in pages:
            subject, rule = f"{source}:{shown(each.path)}", each.rule | each.suspicion.rule
            audit.add(db, context.actor, "confirm", subject, rule)
        return pages

    if not (pages := await context.store.write_with_corpus(confirm)):
        return "Nothing is confirmed, because the list has changed since it was shown."
    await repair_if_free(context.base, source)
    said = f"{source}: {counted(len(pages), 'page')} can now be read"
    ruled = {each.rule for each in pages}
    said += f", by {readers.described(pages[0].rule)}." if len(ruled) == 1 else ", as was shown."
    if all(each.is_stored for each in pages):
        return said
    if context.reader is not None:
        await context.base.catalog.write(sources.request_sync, [source])
        return f"{said} A sync is about to fetch them."
    error = (await sync(context.base, context.sources[source])).error
    return f"{said} They could not be fetched yet. {error}" if error else said
