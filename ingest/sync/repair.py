"""Bring the index in step with rules that have changed. This needs no source and no model."""

from collections.abc import Collection
from contextlib import suppress

from ingest.sync.writer import writing
from knowledge.base import KnowledgeBase
from knowledge.catalog import dirty
from knowledge.errors import FootnoteError, StoreError


async def repair_all(base: KnowledgeBase, names: Collection[str]) -> None:
    """Bring the index in step with rules that have changed. It needs no source and no model."""
    for name in await base.catalog.read(dirty.sources) & {*names}:
        await repair_if_free(base, name)


async def repair_if_free(base: KnowledgeBase, name: str) -> None:
    def give_up() -> None:
        raise StoreError("a sync is running, and will do it")

    with suppress(FootnoteError):  # The catalog already denies. The next sync repairs the rest.
        async with writing(base, name, give_up) as writer:
            await writer.repair()
            await writer.drop_unused_rules()
