"""Withhold the pages of a listing that may have slipped out of a restriction.

`moves.py` decides which those are. It must see all of a source's paths at once, so they are loaded
only for a source that has a restriction to slip out of.
"""

import asyncio

from ingest.registry import ConfiguredSource
from ingest.sync.listing import Listing
from ingest.sync.moves import InnerPage, Moves, inner_pages, left_inner_sources
from knowledge.access import Paths
from knowledge.catalog import batches, documents, events, state, withheld
from knowledge.catalog.leases import Lease
from knowledge.catalog.withheld import Suspicion


async def record(
    lease: Lease, configured: ConfiguredSource, listed: Listing
) -> tuple[set[str], list[str]]:
    """Store the new suspicions. Return their ids, and those of old ones that no longer hold."""
    name, policy, catalog = configured.name, configured.policy, lease.catalog
    before = await catalog.read(withheld.of, name)
    written = await catalog.read(state.value, _inner_pages_key(name)) or {}
    inner_before = {key: InnerPage(*each) for key, each in written.items()}
    if not (policy.restrict or policy.inner or before or inner_before):
        return set(), []
    stored = await catalog.read(documents.paths, name)
    held = set(await catalog.read(documents.paths, name, held=True))
    now: dict[str, Paths] = {}
    if not listed.is_whole:  # What a change feed does not name stands where it stood.
        now = {k: paths for k, paths in stored.items() if k not in held and k not in listed.gone}
    async for batch in listed.batches():
        now |= {each.entry.id: each.entry.paths for each in batch}

    def work_out() -> tuple[dict[str, Suspicion], dict[str, InnerPage]]:
        settings = configured.settings
        missing = stored.keys() - now.keys() - held - listed.inner_pages.keys()
        gone = {
            k for k in missing if listed.is_surely_gone(k) and not settings.excludes(stored[k][0])
        }
        # Whoever takes a source out of the settings means its pages to go to the outer one.
        guarded = {k: v for k, v in inner_before.items() if v.source in settings.other_sources}
        unlisted = {
            k: v for k, v in guarded.items() if k not in now and not listed.is_surely_gone(k)
        }
        left = left_inner_sources(guarded, {*listed.inner_pages, *unlisted}, now)
        found = Moves(policy, stored, now, gone, before, left).suspicions()
        own = {key: why for key, why in found.items() if key not in listed.inner_pages}
        return own, unlisted | inner_pages(policy, listed.inner_pages)

    suspicions, inner_now = await asyncio.to_thread(work_out)
    new = {key: why for key, why in suspicions.items() if before.get(key) != why}
    for ids in batches(list(new)):
        await lease.write(withheld.add, name, {key: new[key] for key in ids})
    if count := len(suspicions.keys() & now.keys() - before.keys()):
        await lease.write(lambda db: events.add(db, "pages_withheld", name, count=count))
    if inner_now != inner_before:
        await lease.write(state.put, _inner_pages_key(name), inner_now)
    return set(new), list(before.keys() - suspicions.keys())


def _inner_pages_key(name: str) -> str:
    return f"inner pages of {name}"
