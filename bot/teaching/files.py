"""Verified answers from a spreadsheet, and to a Markdown page."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence

from bot.answer.disarming import for_a_page
from bot.answer.wording import date, literal
from bot.teaching.changes import Change
from ingest.formats import csv
from ingest.formats.writing import escaped
from knowledge import access
from knowledge.access import ANYONE, EVERYONE, Rule
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.errors import DocumentError, UsageError
from knowledge.text import days
from knowledge.text.markup import fenced_runs

MAX_ROWS = 5000
_COLUMNS = {
    "question": ("question", "questions", "q"),
    "text": ("answer", "answers", "a"),
    "verified_by": ("verified_by", "by", "verifier"),
    "owner": ("owner",),
    "readers": ("readers", "reader"),
    "review_at": ("review", "review_date", "review_on", "review_by"),
}
# These sound as if they limit the readers. To pass over one would show the answers to all staff.
_LIKE_READERS = re.compile(
    r"(?<![a-z])(read|audience|access|visib|restrict|permission|group|private|public|who|see|secret"
    r"|confiden|sensitiv|internal|draft|status)"
)


def changes_in(data: bytes, defaults: Change) -> list[Change]:
    """Read a CSV file. Raise UsageError, which names the line, if any row is unusable."""
    changes: dict[tuple[str, Rule | None], tuple[int, Change]] = {}
    for line, cells in rows(data, _COLUMNS, needed=("question", "text")):
        try:
            readers = readers_in(cells["readers"]) if cells["readers"] else defaults.readers
            change = Change(
                cells["question"],
                cells["text"],
                readers,
                False,  # Nobody has looked at each row's pages, so their readers hold.
                address_in(cells["verified_by"]) or defaults.verified_by,
                address_in(cells["owner"]) or defaults.owner,
                date_in(cells["review_at"]) or defaults.review_at,
            )
        except UsageError as error:
            raise UsageError(f"Line {line}: {error} Nothing was imported.") from None
        first, earlier = changes.setdefault(
            ((change.question or "").casefold(), readers), (line, change)
        )
        if earlier.text != change.text:
            raise UsageError(
                f"Lines {first} and {line} give two answers to one question. Nothing was imported."
            )
    return [change for _, change in changes.values()]


def rows(
    data: bytes, columns: Mapping[str, Sequence[str]], needed: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by the keys of `columns`, which lists each one's headers."""

    def is_header(names: set[str]) -> bool:
        return all(not names.isdisjoint(columns[each]) for each in needed)

    try:
        records = csv.records(data, is_header)
    except DocumentError as error:
        raise UsageError(f"It cannot be read as CSV: {error}. Nothing was imported.") from None
    if not records:
        header = ",".join(columns[each][0] for each in needed)
        raise UsageError(f"It must be a CSV file with the header `{header}`, and rows under that.")
    if len(records) > MAX_ROWS:
        raise UsageError(f"It has {len(records):,} rows, and the limit is {MAX_ROWS:,}.")
    known = {name for names in columns.values() for name in names}
    for name in records[0].cells.keys() - known:
        if _LIKE_READERS.search(name):
            raise UsageError(
                f"The column {literal(name)} may mean that some rows are not for all staff, and I "
                "would ignore it. Take out that column, and any such rows."
                + (
                    " Or list who may read each in a column `readers`."
                    if "readers" in columns
                    else ""
                )
            )
    for line, cells in records:
        yield (
            line,
            {
                key: next((cells[name] for name in names if cells.get(name)), "")
                for key, names in columns.items()
            },
        )


def readers_in(text: str) -> Rule:
    """One layer, from principals and addresses."""

    def principal(name: str) -> str:
        if name.lower() in (EVERYONE, ANYONE):
            return name.lower()
        try:
            return access.person_or_group(name)
        except ValueError:
            raise UsageError(
                f"{literal(name)} is not a reader. Write `everyone`, an address or `group:NAME`."
            ) from None

    names = re.split(r"[,;|\n]|\s+(?=group:|\S+@)", text)
    return access.rule(
        [principal(each.strip()) for each in names if each.strip()] or [principal("")]
    )


def address_in(text: str) -> str | None:
    if text and not (access.is_address(text) and len(text) < 300):
        raise UsageError(f"{literal(text)} is not an e-mail address.")
    return text.strip().lower().removeprefix("user:").removeprefix("mailto:") or None


def date_in(text: str) -> float | None:
    """A date that can mean only one day, or a number of days from now."""
    if from_now := re.fullmatch(r"(\d{1,4})d", text):
        return time.time() + int(from_now[1]) * 86400
    if not text:
        return None
    meant = days.meant_by(text)
    if len(meant) > 1:
        either = " or ".join(f"{each.day} {each:%B %Y}" for each in meant)
        raise UsageError(
            f"The review date {literal(text)} is ambiguous: it could mean {either}. "
            "Write it as YYYY-MM-DD."
        )
    if not meant:
        raise UsageError(f"Write the review date as YYYY-MM-DD or as `90d`, not {literal(text)}.")
    return meant[0].timestamp()


def as_markdown(answers: Sequence[VerifiedAnswer]) -> str:
    """One page for the wiki, with each question as a heading."""
    parts = ["# Verified answers"]
    for each in answers:
        who = f" by {escaped(each.verified_by)}" if each.verified_by else ""
        parts += [
            f"## {escaped(each.question)}",
            each.text + "".join(f"\n{fence}" for _, fence in fenced_runs(each.text) if fence),
            f"*Verified{who} on {date(each.verified_at)}.*",
        ]
    return for_a_page("\n\n".join(parts)) + "\n"
