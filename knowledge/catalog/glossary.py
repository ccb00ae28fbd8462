"""The company's own words and acronyms, and a way back from each change to them."""

from collections.abc import Collection

from sqlalchemy import Connection, delete, select

from knowledge.catalog import state, upsert
from knowledge.catalog.tables import glossary
from knowledge.text.glossary import Entry

_CHANGES = "glossary changes"
_UNDOABLE = 20


def load(db: Connection) -> list[Entry]:
    entries = (Entry(*row) for row in db.execute(select(glossary)))
    return sorted(entries, key=lambda each: (each.term.casefold(), each))


def change(db: Connection, added: Collection[Entry], removed: Collection[Entry]) -> None:
    _apply(db, added, removed)
    earlier = state.value(db, _CHANGES) or []
    state.put(db, _CHANGES, [*earlier, [list(added), list(removed)]][-_UNDOABLE:])


def undo(db: Connection) -> tuple[list[Entry], list[Entry]] | None:
    """Take back the last change. Return the entries that this adds, and those that it removes."""
    if not (earlier := state.value(db, _CHANGES)):
        return None
    removed, added = ([Entry(*each) for each in entries] for entries in earlier.pop())
    _apply(db, added, removed)
    state.put(db, _CHANGES, earlier)
    return added, removed


def _apply(db: Connection, added: Collection[Entry], removed: Collection[Entry]) -> None:
    for term, meaning in removed:
        db.execute(delete(glossary).where(glossary.c.term == term, glossary.c.meaning == meaning))
    upsert(db, glossary, [each._asdict() for each in added])
    state.next_generation(db)
