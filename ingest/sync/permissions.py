"""Make a listing's paths and permissions hold, before anything is fetched.

Only differences are written, in small transactions: on SQLite, each one holds up the bot's inbox.
"""

import time
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace

from sqlalchemy import Connection

from ingest.registry import ConfiguredSource
from ingest.sources.protocols import Source
from ingest.sync import listing, withholding
from ingest.sync.listing import Listed, Listing
from knowledge.catalog import (
    Catalog,
    all_ids,
    batches,
    documents,
    grants,
    leases,
    policies,
    rules,
    speakers,
    withheld,
)
from knowledge.catalog.grants import Account
from knowledge.catalog.leases import Lease
from knowledge.errors import SourceError

_WRITTEN_AT_ONCE = 100
_MOST_LOOKED_FOR = 500  # No lagging search loses more.


def while_in_force(
    lease: Lease, configured: ConfiguredSource, forgotten: Mapping[str, float] | None = None
) -> Lease:
    """The same lease, whose writes fail once the source has other settings.

    Given who is `forgotten`, they also fail once someone else is.
    """

    def check(db: Connection) -> None:
        policies.check(db, configured.name, configured.record.stamp)
        if forgotten is not None:
            speakers.check(db, forgotten)

    return replace(lease, check=check)


async def is_sweep_due(catalog: Catalog, configured: ConfiguredSource) -> bool:
    """True if the source reports permissions, and `sweep_every` has passed since all were read."""
    if not configured.settings.sweeps:
        return False
    every, valid_for = configured.settings.sweeps
    swept_at = await catalog.read(grants.last_success, configured.name, valid_for)
    return not 0 <= time.time() - swept_at < every


@asynccontextmanager
async def listed_and_applied(
    catalog: Catalog,
    configured: ConfiguredSource,
    source: Source,
    since: str | None = None,
    only: Sequence[str] = (),
) -> AsyncIterator[Listing]:
    """List the source and apply its paths and permissions. The block then gets the listing.

    It holds what has changed `since` a cursor, or `only` some documents, or else everything.
    """
    with ExitStack() as cleanup:
        # One listing at a time, so that an older one never overwrites a newer one's permissions.
        async with leases.hold(catalog, f"sweep {configured.name}") as held:
            lease = while_in_force(held, configured)
            try:
                if only:
                    listed = await listing.look_up(configured, source, only)
                else:
                    listed = await listing.read(configured, source, since)
                cleanup.callback(listed.close)
                if configured.settings.search_may_lag and listed.is_whole:
                    await _look_for_the_absent(catalog, configured, source, listed)
            except SourceError as error:
                if configured.policy.mirrors:
                    await lease.write(grants.record_failure, configured.name, str(error))
                raise
            await apply(lease, configured, listed)
        yield listed


async def _look_for_the_absent(
    catalog: Catalog, configured: ConfiguredSource, source: Source, listed: Listing
) -> None:
    absent: list[str] = []
    async for ids in all_ids(catalog, documents.ids_after, configured.name):
        absent += [key for key in await listed.absent(ids) if key not in listed.gone]
    if 0 < len(absent) <= _MOST_LOOKED_FOR:
        await listing.add_what_it_missed(configured, source, listed, absent)


async def apply(lease: Lease, configured: ConfiguredSource, listed: Listing) -> None:
    """Bring the stored paths, grants and accounts in step with a listing."""
    name, sweeps = configured.name, configured.settings.sweeps
    suspected, cleared = await withholding.record(lease, configured, listed)
    # People lose rights before pages change readers, and gain them after. So nobody meets an old
    # membership together with a new grant.
    changed = await _narrow_accounts(lease, name, listed) if listed.has_accounts else []
    async for batch in listed.batches():
        differences = await lease.catalog.read(_differences, name, batch, suspected)
        for some in batches(differences, _WRITTEN_AT_ONCE):
            await lease.write(_write_documents, name, some)
    for ids in batches(list(suspected), _WRITTEN_AT_ONCE):
        if unlisted := await listed.absent(ids):
            await lease.write(rules.refresh, name, unlisted)
    if sweeps:
        await _deny_the_absent(lease, name, listed)
    for accounts in batches(changed, _WRITTEN_AT_ONCE):
        await lease.write(grants.put_accounts, name, accounts)
    for ids in batches(cleared):
        await lease.write(withheld.drop, name, ids)
    if sweeps and listed.is_whole:
        await lease.write(grants.record_success, name, sweeps[1])


async def _narrow_accounts(lease: Lease, name: str, listed: Listing) -> list[Account]:
    """Take from each account what it has lost. Return the accounts that are new or changed."""
    stored = await lease.catalog.read(grants.stored_accounts, name)
    for ids in batches(list(stored.keys() - {each.id for each in listed.accounts})):
        await lease.write(grants.drop_accounts, name, ids)
    changed = [each for each in listed.accounts if stored.get(each.id) != each]
    narrowed = [
        replace(each, principals=tuple({*each.principals} & {*old.principals}))
        for each in changed
        if (old := stored.get(each.id))
    ]
    for accounts in batches(narrowed, _WRITTEN_AT_ONCE):
        await lease.write(grants.put_accounts, name, accounts)
    return changed


def _differences(
    db: Connection, name: str, batch: Sequence[Listed], suspected: Collection[str]
) -> list[Listed]:
    """Those that have moved, have another grant, or are newly suspected."""
    ids = [each.entry.id for each in batch]
    paths, granted = documents.paths(db, name, ids=ids), grants.stored(db, name, ids)
    return [
        each
        for key, each in zip(ids, batch, strict=True)
        if paths.get(key, each.entry.paths) != each.entry.paths
        or granted.get(key) != each.grant
        or key in suspected
    ]


def _write_documents(db: Connection, name: str, batch: Sequence[Listed]) -> None:
    ids = [each.entry.id for each in batch]
    stored = documents.paths(db, name, ids=ids)
    paths = {each.entry.id: each.entry.paths for each in batch}
    documents.move(db, name, {key: paths[key] for key in stored if stored[key] != paths[key]})
    grants.put(db, name, {each.entry.id: each.grant for each in batch})
    rules.refresh(db, name, ids)


async def _deny_the_absent(lease: Lease, name: str, listed: Listing) -> None:
    """Take away the grants that the source no longer gives, even in a part that it did not list."""

    def deny(db: Connection, ids: Sequence[str]) -> None:
        grants.put(db, name, dict.fromkeys(ids))
        rules.refresh(db, name, ids)

    async for ids in all_ids(lease.catalog, grants.ids_after, name):
        absent = [key for key in await listed.absent(ids) if listed.is_whole or key in listed.gone]
        for some in batches(absent, _WRITTEN_AT_ONCE):
            await lease.write(deny, some)
