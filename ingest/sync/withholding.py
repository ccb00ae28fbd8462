"""Withhold the pages of a listing that may have slipped out of a restriction or an exclusion.

`moves.py` decides which those are. It must see all of a source's paths at once, so they are loaded
only for a source that has something to slip out of.
"""

import asyncio
from collections.abc import Collection, Mapping

from ingest.registry import ConfiguredSource
from ingest.sync import following
from ingest.sync.listing import Listing
from ingest.sync.moves import InnerPage, Moves, inner_pages, left_inner_sources
from knowledge import access
from knowledge.access import Paths, path_matches
from knowledge.catalog import batches, documents, events, excluded, sources, state, withheld
from knowledge.catalog.excluded import ExcludedPage
from knowledge.catalog.leases import Lease
from knowledge.catalog.withheld import Suspicion


async def record(
    lease: Lease, configured: ConfiguredSource, listed: Listing
) -> tuple[set[str], list[str]]:
    """Store the new suspicions. Return their ids, and those of old ones that no longer hold."""
    name, policy, catalog = configured.name, configured.policy, lease.catalog
    settings, inner_key, exclude_key = (
        configured.settings,
        f"inner pages of {name}",
        f"exclude {name}",
    )
    before = await catalog.read(withheld.of, name)
    left_out = await catalog.read(excluded.of, name)
    noted = await catalog.read(state.values, inner_key, exclude_key)
    inner_before = {key: InnerPage(*each) for key, each in noted.get(inner_key, {}).items()}
    if not any((policy.restrict, policy.inner, settings.exclude, before, inner_before, left_out)):
        return set(), []
    stored = await catalog.read(documents.paths, name)
    purged = await catalog.read(documents.purged, name)
    held = set(await catalog.read(documents.paths, name, missing=True))
    failed = await catalog.read(sources.failed_paths, name)
    unrestricted = access.rule(policy.readers)
    known: dict[str, Paths] = {
        # A file that has long been failing in the open is no newcomer.
        **{
            key: (path,)
            for key, path in failed.items()
            if policy.rule_by_path(path) == unrestricted
        },
        **{key: (each.path,) for key, each in before.items() if each.is_listed},
        **{key: (each.path,) for key, each in left_out.items()},
        **stored,
    }
    now: dict[str, Paths] = {}
    if not listed.is_whole:  # What a change feed does not name stands where it stood.
        now = {k: paths for k, paths in known.items() if k not in held and k not in listed.gone}
    now |= {key: (each.path,) for key, each in listed.excluded.items()}
    async for batch in listed.batches():
        now |= {each.entry.id: each.entry.paths for each in batch}

    def work_out() -> tuple[dict[str, Suspicion], dict[str, InnerPage]]:
        missing = known.keys() - now.keys() - held - listed.inner_pages.keys()
        gone = {key for key in missing if listed.is_surely_gone(key)}
        # Whoever takes a source out of the settings means its pages to go to the outer one.
        guarded = {k: v for k, v in inner_before.items() if v.source in settings.other_sources}
        unlisted = {
            k: v for k, v in guarded.items() if k not in now and not listed.is_surely_gone(k)
        }
        left = left_inner_sources(guarded, {*listed.inner_pages, *unlisted}, now)
        slipped = _missed_by_a_new_pattern(
            noted.get(exclude_key, ()), settings.exclusions, left_out, now
        )
        suspected = {key: each for key, each in before.items() if not each.is_confirmed}
        found = Moves(
            policy, settings.exclusions, known, now, gone, slipped | suspected, left
        ).suspicions()
        own = {key: found[key] for key in found.keys() - listed.inner_pages.keys() - purged}
        unread = (before.keys() - suspected.keys()) & now.keys() - stored.keys()
        own = {key: before[key] for key in unread if known[key][0] == now[key][0]} | own
        return own, unlisted | inner_pages(policy, listed.inner_pages)

    handed_over = {key: before[key] for key in before.keys() & listed.inner_pages.keys()}
    await following.note_unread_pages(lease, name, handed_over)
    suspicions, inner_now = await asyncio.to_thread(work_out)
    new = {key: why for key, why in suspicions.items() if before.get(key) != why}
    for ids in batches(list(new)):
        await lease.write(withheld.add, name, {key: new[key] for key in ids})
    if count := sum(why.is_listed and key not in before for key, why in new.items()):
        await lease.write(lambda db: events.add(db, "pages_withheld", name, count=count))
    for key, value, old in (
        (inner_key, inner_now, inner_before),
        (exclude_key, settings.exclusions, noted.get(exclude_key, [])),
    ):
        if value != old:
            await lease.write(state.put, key, value)
    await _keep_the_excluded(lease, name, left_out, listed)
    return set(new), list(before.keys() - suspicions.keys())


def _missed_by_a_new_pattern(
    old: Collection[str],
    new: Collection[str],
    left_out: Mapping[str, ExcludedPage],
    now: Mapping[str, Paths],
) -> dict[str, Suspicion]:
    """`exclude` was rewritten, and matches nothing: by a slip, or ahead of a folder's new name."""
    added = [each for each in new if each not in old]
    if not added or any(path_matches(own[0], each) for each in added for own in now.values()):
        return {}
    return {
        key: withheld.under(pattern, (), page.path)
        for pattern in {*old} - {*new}
        for key, page in left_out.items()
        if path_matches(page.path, pattern)
    }


async def _keep_the_excluded(
    lease: Lease, source: str, before: Mapping[str, ExcludedPage], listed: Listing
) -> None:
    staying = {"", *(each.fingerprint for each in listed.excluded.values())}
    changed = [key for key, each in listed.excluded.items() if before.get(key) != each]
    for ids in batches(changed):
        await lease.write(excluded.add, source, {key: listed.excluded[key] for key in ids})
    for ids in batches(list(before.keys() - listed.excluded.keys())):
        unlisted = {key for key in await listed.absent(ids) if not listed.is_surely_gone(key)}
        if over := [key for key in ids if key not in unlisted]:
            left = {key: before[key] for key in over if before[key].fingerprint not in staying}
            if gone := {
                k: left[k] for k in await listed.absent(list(left)) if k not in listed.inner_pages
            }:
                await following.note_excluded_pages_that_left(lease, source, gone)
            await lease.write(excluded.drop, source, over)
