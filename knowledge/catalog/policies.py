"""Put the settings' word on each source's readers into force, with no sync."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, delete, select, update

from knowledge import access
from knowledge.access import Policy, path_matches
from knowledge.catalog import dirty, documents, events, rules, upsert, withheld
from knowledge.catalog import tables as t
from knowledge.errors import SettingsChangedError


@dataclass(frozen=True)
class Configured:
    """What the catalog keeps of one source's settings."""

    policy: Policy
    origin: str
    """Stands for the place that it reads."""
    stamp: str
    """Stands for all the settings that decide which pages it has, and who reads them."""


def are_in_force(db: Connection, configured: Mapping[str, Configured]) -> bool:
    stamps = {row.name: row.stamp for row in db.execute(select(*t.sources.c["name", "stamp"]))}
    return all(stamps.get(name) == each.stamp for name, each in configured.items())


def check(db: Connection, source: str, stamp: str) -> None:
    """Raise if the source's settings have changed, so that work under the old ones stops."""
    if db.scalar(select(t.sources.c.stamp).where(t.sources.c.name == source)) != stamp:
        raise SettingsChangedError


def apply(db: Connection, configured: Mapping[str, Configured]) -> None:
    """Give the documents of each source their rules."""
    for source, new in configured.items():
        if are_in_force(db, {source: new}):
            continue
        old = rules.policy_of(db, source)
        written = rules.POLICY_JSON.dump_python(new.policy, mode="json")
        upsert(db, t.sources, [{"name": source, "policy": written, "stamp": new.stamp}])
        if old == new.policy:
            continue
        if not new.policy.mirrors:  # The name may have been a wiki's before.
            this = update(t.sources).where(t.sources.c.name == source)
            db.execute(this.values(withhold_at=None, sweep_error=None))
            for table in (t.grants, t.accounts):
                db.execute(delete(table).where(table.c.source == source))
        # The new readers were not meant for what came from another folder or wiki.
        foreign = t.documents.c.source == source, t.documents.c.origin != new.origin
        db.execute(update(t.documents).where(*foreign).values(held=True))
        # Nor do they say who may know the names of files that failed under the old ones.
        db.execute(update(t.failures).where(t.failures.c.source == source).values(path=None))
        _withhold_what_a_new_pattern_misses(db, source, old, new.policy)
        rules.refresh(db, source)
        if old.external_models != new.policy.external_models:
            dirty.mark(db, source, documents.known(db, source))


def _withhold_what_a_new_pattern_misses(
    db: Connection, source: str, old: Policy, new: Policy
) -> None:
    """A pattern was rewritten, and matches nothing: by a slip, or ahead of a folder's new name."""
    added = {pattern for pattern, _ in set(new.restrict) - set(old.restrict)}
    dropped = sorted(set(old.restrict) - set(new.restrict))
    stored = documents.paths(db, source, missing=False) if added and dropped else {}
    every_path = [path for paths in stored.values() for path in paths]
    idle = {each for each in added if not any(path_matches(path, each) for path in every_path)}
    # A pattern may have several spellings, of which one is enough.
    in_use = {readers for each, readers in new.restrict if each in added - idle}
    if all(readers in in_use for each, readers in new.restrict if each in idle):
        return
    for pattern, readers in dropped:
        lost = {
            key: withheld.under(pattern, readers, paths[0])
            for key, paths in stored.items()
            if any(path_matches(path, pattern) for path in paths)
            and not access.is_as_narrow(new.rule_by_path(*paths), access.rule(readers))
        }
        for key, earlier in withheld.of(db, source, list(lost)).items():
            lost[key] = withheld.Suspicion.from_all(earlier.path, [earlier, lost[key]])
        withheld.add(db, source, lost)
        if lost:
            events.add(db, "pages_withheld", source, count=len(lost))
