"""What admins have set by command: the stop, each channel's settings and sensitive subjects."""

from dataclasses import asdict, dataclass, field

from sqlalchemy import Connection, bindparam, delete, select

from bot.store.tables import channels
from knowledge.catalog import state, upsert

_CHANNEL = select(channels.c.settings).where(channels.c.id == bindparam("id"))


@dataclass(frozen=True)
class Channel:
    """One channel's settings, as `/footnote channel` sets them."""

    sources: list[str] | None = None
    """None is all of them."""
    experts: list[str] = field(default_factory=list)
    private: bool = False
    unprompted: bool = False
    workflows: list[str] = field(default_factory=list)
    digest: bool = False

    def hears(self, workflow: str | None) -> bool:
        """Whether a message that does not mention the bot may be answered."""
        if workflow is None:
            return self.unprompted
        return workflow.casefold() in map(str.casefold, self.workflows)


@dataclass(frozen=True)
class Subject:
    """Something sensitive, on which an expert checks every answer."""

    name: str
    words: list[str]
    experts: list[str]


def is_stopped(db: Connection) -> bool:
    return bool(state.value(db, "stopped"))


def stop_and_subjects(db: Connection) -> tuple[bool, list[Subject]]:
    """As `is_stopped` and `subjects` in one query, since every question needs both."""
    found = state.values(db, "stopped", "subjects")
    return bool(found.get("stopped")), [Subject(**each) for each in found.get("subjects") or ()]


def set_stopped(db: Connection, stopped: bool) -> None:
    state.put(db, "stopped", stopped)


def channel(db: Connection, key: str) -> Channel:
    return Channel(**db.scalar(_CHANNEL, {"id": key}) or {})


def all_channels(db: Connection) -> dict[str, Channel]:
    return {row.id: Channel(**row.settings) for row in db.execute(select(channels).order_by("id"))}


def set_channel(db: Connection, key: str, settings: Channel) -> None:
    if settings == Channel():
        db.execute(delete(channels).where(channels.c.id == key))
    else:
        upsert(db, channels, [{"id": key, "settings": asdict(settings)}])


def subjects(db: Connection) -> list[Subject]:
    return [Subject(**each) for each in state.value(db, "subjects") or ()]


def set_subject(db: Connection, name: str, subject: Subject | None) -> None:
    kept = [each for each in subjects(db) if each.name != name]
    state.put(db, "subjects", [asdict(each) for each in (*kept, subject) if each])


def experts_by_subject(db: Connection) -> dict[str, list[str]]:
    """Who is asked about what, as the `experts` command has set it."""
    return state.value(db, "experts") or {}


def set_experts(db: Connection, subjects: list[str], experts: list[str]) -> None:
    named = experts_by_subject(db) | dict.fromkeys(subjects, experts)
    state.put(db, "experts", {key: names for key, names in named.items() if names})
