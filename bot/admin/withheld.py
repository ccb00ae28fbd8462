"""Show an admin the pages that are withheld, and remember which: only those can be confirmed."""

from collections.abc import Sequence

from sqlalchemy import Connection

from bot.admin import readers
from bot.answer.wording import counted, literal
from knowledge.access import Reader
from knowledge.catalog import Catalog, confirmations
from knowledge.catalog.confirmations import Waiting

LISTED = 20
"""In chat and on the web pages. The shell lists all."""


def why(pages: Sequence[Waiting]) -> str:
    """What these pages may have slipped out of."""
    causes = sorted({cause for each in pages for cause in each.suspicion.causes})
    return ", ".join(map(literal, causes)) or "a restriction"


def advice(source: str, count: int) -> str:
    return (
        f"{counted(count, 'page')} of {source} {'is' if count == 1 else 'are'} withheld, after a "
        "move out of a restriction or an exclusion. If that was a slip, move them back, or correct "
        "the settings and run `reload`. If they may be shown as they are, run "
        f"`confirm {source}`, or `confirm {source} PATH` for one."
    )


async def show(
    catalog: Catalog, source: str, reader: Reader | None, actor: str = "", *, is_asked: bool = True
) -> list[str]:
    """A line for each page that the reader may know of, with who will read it if it is confirmed.

    A list that the `actor` has not asked for never replaces one that they may be about to confirm.
    """
    every = await catalog.read(confirmations.waiting, source)
    if not every:
        return []
    pages = every
    if reader is not None:
        pages = (await catalog.read(confirmations.waiting, source, reader))[:LISTED]

    def note(db: Connection) -> None:
        earlier = confirmations.shown_to(db, source, actor)
        if is_asked or earlier.isdisjoint(each.stamp for each in every):
            confirmations.note_shown(db, source, actor, pages)

    if actor:
        await catalog.write(note)
    lines = list(map(described, pages))
    if rest := len(every) - len(pages):
        lines.append(f"{counted(rest, 'withheld page')} not listed. `footnote status` lists all.")
    return lines


def described(page: Waiting) -> str:
    return (
        f"{literal(page.path, 500)} is withheld, because of {why([page])}. "
        f"If it is confirmed, it is for {readers.described(page.rule)}."
    )
