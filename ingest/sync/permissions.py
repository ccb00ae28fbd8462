"""Make a listing's paths and permissions hold, before anything is fetched.

Only differences are written, in small transactions, since each one holds up the bot's inbox.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy import Connection

from ingest.registry import ConfiguredSource
from ingest.sources import Source
from ingest.sources.settings import SourceSettings
from ingest.sync import listing
from ingest.sync.listing import Listing
from ingest.sync.moves import InnerPage, Moves, inner_pages, left_inner_sources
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


def while_in_force(lease: Lease, configured: ConfiguredSource) -> Lease:
    """The same lease, whose writes fail once the source has other settings."""
    name, stamp = configured.name, configured.record.stamp
    return replace(lease, check=partial(policies.check, source=name, stamp=stamp))


async def list_and_apply(catalog: Catalog, configured: ConfiguredSource, source: Source) -> Listing:
    name, settings = configured.name, configured.settings
    # One listing at a time, so that an older one never overwrites a newer one's permissions.
    async with leases.hold(catalog, f"sweep {name}") as held:
        lease = while_in_force(held, configured)
        try:
            listed = await listing.read(configured, source)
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
    if changes.inner_pages != stored.inner_pages:
        await lease.write(state.put, _inner_pages_key(name), changes.inner_pages)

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


def _inner_pages_key(name: str) -> str:
    return f"inner pages of {name}"


@dataclass(frozen=True)
class _Stored:
    paths: Mapping[str, Paths]
    held: set[str]
    grants: Mapping[str, Grant]
    accounts: Mapping[str, Account]
    suspicions: Mapping[str, Suspicion]
    inner_pages: Mapping[str, InnerPage]

    @classmethod
    def read(cls, db: Connection, name: str) -> "_Stored":
        return cls(
            documents.paths(db, name),
            set(documents.paths(db, name, held=True)),
            grants.stored(db, name),
            grants.stored_accounts(db, name),
            withheld.of(db, name),
            {k: InnerPage(*v) for k, v in (state.value(db, _inner_pages_key(name)) or {}).items()},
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
    inner_pages: Mapping[str, InnerPage]

    @classmethod
    def between(
        cls, stored: _Stored, listed: Listing, name: str, settings: SourceSettings
    ) -> "_Changes":
        now = {key: each.paths for key, each in listed.entries.items()}
        missing = stored.paths.keys() - now.keys() - stored.held - listed.inner_pages.keys()
        policy = settings.policy(name)
        # Whoever takes a source out of the settings means its pages to go to the outer one.
        guarded = {
            k: v for k, v in stored.inner_pages.items() if v.source in settings.other_sources
        }
        unlisted = {k: v for k, v in guarded.items() if k not in now and not listed.lacks(k)}
        moves = Moves(
            policy,
            stored.paths,
            now,
            {k for k in missing if listed.lacks(k) and not settings.excludes(stored.paths[k][0])},
            stored.suspicions,
            left_inner_sources(guarded, {*listed.inner_pages, *unlisted}, now),
        )
        suspicions = {k: v for k, v in moves.suspicions().items() if k not in listed.inner_pages}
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
            inner_pages=unlisted | inner_pages(policy, listed.inner_pages),
        )

    def write_documents(self, db: Connection, name: str, ids: Sequence[str]) -> None:
        documents.move(db, name, {key: self.paths[key] for key in ids if key in self.paths})
        grants.put(db, name, {key: self.grants[key] for key in ids if key in self.grants})
        rules.refresh(db, name, ids)
