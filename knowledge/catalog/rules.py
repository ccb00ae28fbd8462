"""Each document's rule, kept in step with its source's policy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from pydantic import TypeAdapter
from sqlalchemy import Connection, bindparam, delete, select, update

from knowledge import access
from knowledge.access import Policy, Rule
from knowledge.catalog import batches, corrections, dirty, state, upsert
from knowledge.catalog.tables import accounts, documents, grants, rules, sources

_POLICY = TypeAdapter(Policy)
_loaded = lru_cache(16384)(access.load_rule)  # Every generation reads them all again.


def by_id(db: Connection) -> dict[str, Rule]:
    return {row.id: _loaded(row.layers) for row in db.execute(select(rules))}


def save(db: Connection, given: Iterable[Rule]) -> None:
    rows = [{"id": access.rule_id(rule), "layers": access.dump_rule(rule)} for rule in set(given)]
    upsert(db, rules, rows)


def policy_of(db: Connection, source: str) -> Policy:
    """The policy of whichever process started last. A source that has none has no readers."""
    stored = db.scalar(select(sources.c.policy).where(sources.c.name == source))
    if not stored:
        return Policy()
    return _POLICY.validate_python(stored)


def for_paths(db: Connection, source: str, paths: Mapping[str, str]) -> dict[str, Rule]:
    """The rule that each of these documents gets, given its path."""
    policy = policy_of(db, source)
    granted: dict[str, Rule] = {}
    for batch in batches(list(paths)) if policy.mirrors else ():
        these = select(grants).where(grants.c.source == source, grants.c.document.in_(batch))
        granted |= {row.document: _loaded(row.layers) for row in db.execute(these)}
    return {key: policy.rule_for(path, granted.get(key)) for key, path in paths.items()}


@dataclass(frozen=True)
class Standing:
    rule: Rule
    doubt: str
    is_held: bool
    is_withheld: bool


def standing(db: Connection, source: str, key: str) -> Standing:
    """All that decides who sees one document."""
    document = db.execute(
        select(rules.c.layers, documents.c.held)
        .join(documents, documents.c.rule_id == rules.c.id)
        .where(documents.c.source == source, documents.c.id == key)
    ).one()
    doubt = db.scalar(
        select(grants.c.doubt).where(grants.c.source == source, grants.c.document == key)
    )
    return Standing(
        _loaded(document.layers), doubt or "", document.held, source in state.get(db).withheld
    )


def apply_policies(db: Connection, policies: Mapping[str, tuple[Policy, str]]) -> None:
    """Give the documents of each source, named with its policy and origin, their rules."""
    stored = {row.name: row.policy for row in db.execute(select(sources.c.name, sources.c.policy))}
    for source, (policy, origin) in policies.items():
        written = _POLICY.dump_python(policy, mode="json")
        if stored.get(source) == written:
            continue
        upsert(db, sources, [{"name": source, "policy": written}])
        if not policy.mirrors:  # The name may have been a wiki's before.
            upsert(
                db,
                sources,
                [{"name": source, "policy": written, "withhold_at": None, "sweep_error": None}],
            )
            for table in (grants, accounts):
                db.execute(delete(table).where(table.c.source == source))
        own = documents.c.source == source
        # The new readers were not meant for what came from another folder or wiki.
        db.execute(update(documents).where(own, documents.c.origin != origin).values(held=True))
        refresh(db, source)
        if stored.get(source, written)["external_models"] != policy.external_models:
            dirty.mark(db, source, db.scalars(select(documents.c.id).where(own)).all())


def refresh(db: Connection, source: str) -> None:
    """Work out every document's rule again. A change holds at once, and reaches the index later."""
    own = documents.c.source == source
    rows = db.execute(select(*documents.c["id", "path", "held", "rule_id"]).where(own)).all()
    ruled = for_paths(db, source, {row.id: row.path for row in rows if not row.held})
    wanted = {row.id: ruled.get(row.id, access.rule()) for row in rows}
    ids = {rule: access.rule_id(rule) for rule in set(wanted.values())}
    changed = {row.id: wanted[row.id] for row in rows if ids[wanted[row.id]] != row.rule_id}
    if not changed:
        return
    save(db, changed.values())
    db.execute(
        update(documents).where(own, documents.c.id == bindparam("key")),
        [{"key": key, "rule_id": ids[rule]} for key, rule in changed.items()],
    )
    dirty.mark(db, source, changed)
    corrections.mark_documents(db, source, list(changed))
    state.next_generation(db)
