"""Each document's rule, kept in step with its source's policy."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, select, update

from knowledge import access
from knowledge.access import Policy, Rule
from knowledge.catalog import dirty, state, upsert
from knowledge.catalog.tables import documents, rules, sources


def by_id(db: Connection) -> dict[str, Rule]:
    return {row.id: access.load_rule(row.layers) for row in db.execute(select(rules))}


def save(db: Connection, given: Iterable[Rule]) -> None:
    rows = [{"id": access.rule_id(rule), "layers": access.dump_rule(rule)} for rule in set(given)]
    upsert(db, rules, rows)


def policy_of(db: Connection, source: str) -> Policy:
    """The policy of whichever process started last. A source that has none has no readers."""
    stored = db.scalar(select(sources.c.policy).where(sources.c.name == source))
    if not stored:
        return Policy()
    restrict = tuple((pattern, tuple(readers)) for pattern, readers in stored["restrict"])
    return Policy(tuple(stored["readers"]), restrict)


def apply_policies(db: Connection, policies: Mapping[str, tuple[Policy, str]]) -> None:
    """Give the documents of each source, named with its policy and origin, their rules.

    A document that came from another origin keeps no readers: the new ones were not meant for it.
    """
    stored = {row.name: row.policy for row in db.execute(select(sources.c.name, sources.c.policy))}
    for source, (policy, origin) in policies.items():
        written = json.loads(json.dumps(asdict(policy)))
        if stored.get(source) == written:
            continue
        upsert(db, sources, [{"name": source, "policy": written}])
        columns = documents.c["id", "path", "origin", "rule_id"]
        changed = {}
        for row in db.execute(select(*columns).where(documents.c.source == source)):
            rule = policy.rule_for(row.path) if row.origin == origin else access.rule()
            if access.rule_id(rule) != row.rule_id:
                changed[row.id] = rule
        assign(db, source, changed)


def assign(db: Connection, source: str, changed: Mapping[str, Rule]) -> None:
    """The change holds at once. The documents stay dirty until the index has it too."""
    if not changed:
        return
    save(db, changed.values())
    db.execute(
        update(documents).where(documents.c.source == source, documents.c.id == bindparam("key")),
        [{"key": key, "rule_id": access.rule_id(rule)} for key, rule in changed.items()],
    )
    dirty.mark(db, source, changed)
    state.next_generation(db)
