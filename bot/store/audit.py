"""Who changed what, by command."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection, insert, select

from bot.store.tables import audit
from knowledge import access
from knowledge.access import Reader, Rule


@dataclass(frozen=True)
class AuditEntry:
    """One change that an admin made."""

    created_at: float
    actor: str
    action: str
    subject: str


def add(db: Connection, actor: str, action: str, subject: str, rule: Rule | None = None) -> None:
    """Log a change. Where the subject is a page, `rule` says who may know of it."""
    entry = {"created_at": time.time(), "actor": actor, "action": action, "subject": subject}
    db.execute(insert(audit), {**entry, "rule": None if rule is None else access.dump_rule(rule)})


def latest(db: Connection, count: int, viewer: Reader | None) -> list[AuditEntry]:
    """The newest entries, without naming pages that the viewer may not read."""

    def subject(text: str, rule: str | None) -> str:
        if rule is None or viewer is None or access.allows(access.load_rule(rule), (viewer,)):
            return text
        return "a page that you may not read"

    rows = db.execute(select(audit).order_by(audit.c.id.desc()).limit(count))
    return [
        AuditEntry(row.created_at, row.actor, row.action, subject(row.subject, row.rule))
        for row in rows
    ]
