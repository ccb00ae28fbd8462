"""Make a listing's paths and permissions hold, before anything is fetched.

Only differences are written, in small transactions, since each one holds up the bot's inbox.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from ingest import listing
from ingest.listing import Listing
from ingest.moves import Moves
from ingest.sources import Source
from ingest.sources.settings import SourceSettings
from knowledge.access import Paths
from knowledge.catalog import (
    Catalog,
    batches,
    documents,
    events,
    grants,
    leases,
    policies,
    rules,
    state,
    withheld,
)
from knowledge.catalog.grants import Account, Grant
from knowledge.catalog.leases import Lease
from knowledge.catalog.withheld import Suspicion
from knowledge.errors import SourceError


def while_in_force(lease: Lease, name: str, settings: SourceSettings) -> Lease:
    """The same lease, whose writes fail once the source has other settings."""
    stamp = settings.in_catalog(name).stamp
    return replace(lease, check=partial(policies.check, source=name, stamp=stamp))


async def list_and_apply(
    catalog: Catalog, name: str, source: Source, settings: SourceSettings
) -> Listing:
    # One listing at a time, so that an older one never overwrites a newer one's permissions.
    async with leases.hold(catalog, f"sweep {name}") as held:
        lease = while_in_force(held, name, settings)
        try:
            listed = await listing.read(name, source, settings)
        except SourceError as error:
            if settings.sweeps:
                await lease.write(grants.record_failure, name, str(error))
            raise
        await apply(lease, name, settings, listed)
    return listed


async def apply(lease: Lease, name: str, settings: SourceSettings, listed: Listing) -> None:
    stored = await lease.catalog.read(_Stored.read, name)
    changes = await asyncio.to_thread(_Changes.between, stored, listed, name, settings)
    for ids in batches(list(changes.suspicions)):
        await lease.write(withheld.add, name, {key: changes.suspicions[key] for key in ids})
    if changes.newly_withheld:
        count = changes.newly_withheld
        await lease.write(lambda db: events.add(db, "pages_withheld", name, count=count))
    if listed.inner_folders != stored.inner_folders:
        await lease.write(state.put, _inner_folders_key(name), sorted(listed.inner_folders))

    # People lose rights before pages change readers, and gain them after. So nobody meets an old
    # membership together with a new grant.
    for ids in batches(changes.closed_accounts):
        await lease.write(grants.drop_accounts, name, ids)
    for accounts in batches(changes.narrowed_accounts):
        await lease.write(grants.put_accounts, name, accounts)
    for ids in batches(sorted({*changes.paths, *changes.grants, *changes.suspicions})):
        await lease.write(changes.write_documents, name, ids)
    for accounts in batches(changes.accounts):
        await lease.write(grants.put_accounts, name, accounts)

    for ids in batches(changes.cleared):
        await lease.write(withheld.drop, name, ids)
    if settings.sweeps:
        await lease.write(grants.record_success, name, settings.sweeps[1])


def _inner_folders_key(name: str) -> str:
    return f"inner folders of {name}"


@dataclass(frozen=True)
class _Stored:
    paths: Mapping[str, Paths]
    held: set[str]
    grants: Mapping[str, Grant]
    accounts: Mapping[str, Account]
    suspicions: Mapping[str, Suspicion]
    inner_folders: set[str]

    @classmethod
    def read(cls, db: Connection, name: str) -> "_Stored":
        return cls(
            documents.paths(db, name),
            set(documents.paths(db, name, held=True)),
            grants.stored(db, name),
            grants.stored_accounts(db, name),
            withheld.of(db, name),
            set(state.value(db, _inner_folders_key(name)) or ()),
        )


@dataclass(frozen=True)
class _Changes:
    """What a listing says that the catalog does not."""

    paths: Mapping[str, Paths]
    grants: Mapping[str, Grant | None]
    accounts: Sequence[Account]
    narrowed_accounts: Sequence[Account]
    """Each changed account with only the principals that it had and keeps."""
    closed_accounts: Sequence[str]
    suspicions: Mapping[str, Suspicion]
    cleared: Sequence[str]
    newly_withheld: int

    @classmethod
    def between(
        cls, stored: _Stored, listed: Listing, name: str, settings: SourceSettings
    ) -> "_Changes":
        now = {key: each.paths for key, each in listed.entries.items()}
        missing = stored.paths.keys() - now.keys() - stored.held - listed.inner_pages
        moves = Moves(
            settings.policy(name),
            stored.paths,
            now,
            {k for k in missing if listed.lacks(k) and not settings.excludes(stored.paths[k][0])},
            stored.suspicions,
            stored.inner_folders - listed.inner_folders,
        )
        suspicions = moves.suspicions()
        granted = {key: each.grant for key, each in listed.entries.items() if each.grant}
        accounts = [each for each in listed.accounts if stored.accounts.get(each.id) != each]
        return cls(
            paths={key: paths for key, paths in moves.arrivals.items() if key in stored.paths},
            grants={
                key: granted.get(key)
                for key in granted.keys() | stored.grants.keys()
                if granted.get(key) != stored.grants.get(key)
            },
            accounts=accounts,
            narrowed_accounts=[
                replace(each, principals=tuple({*each.principals} & {*old.principals}))
                for each in accounts
                if (old := stored.accounts.get(each.id))
            ],
            closed_accounts=list(stored.accounts.keys() - {each.id for each in listed.accounts}),
            suspicions={k: why for k, why in suspicions.items() if stored.suspicions.get(k) != why},
            cleared=list(stored.suspicions.keys() - suspicions.keys()),
            newly_withheld=len(suspicions.keys() & now.keys() - stored.suspicions.keys()),
        )

    def write_documents(self, db: Connection, name: str, ids: Sequence[str]) -> None:
        documents.move(db, name, {key: self.paths[key] for key in ids if key in self.paths})
        grants.put(db, name, {key: self.grants[key] for key in ids if key in self.grants})
        rules.refresh(db, name, ids)
