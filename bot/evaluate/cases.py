"""Read labelled questions: a set in the BEIR layout, or a company's own file."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.answer.request import Request
from ingest.formats import csv
from ingest.formats.text import decode
from knowledge.document import digest
from knowledge.errors import DocumentError, QuestionError, UsageError

_QUESTION = ("question", "text", "query")
_EXPECTED = ("expected", "expected_page", "expected_pages", "page", "pages", "document", "url")


@dataclass(frozen=True)
class Case:
    """One labelled question, with the pages and the words that a right answer has."""

    id: str
    request: Request
    """All of it that reaches the pipeline."""
    expected: dict[str, int] = field(default_factory=dict)
    """The pages that hold the answer, each with its grade. Empty if none does."""
    answers: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()
    """Pages that are known not to answer it, where nobody has said which do."""
    needs: tuple[str, ...] = ()
    """The parts of a whole answer. A reply must hold them all."""


def load(path: Path) -> list[Case]:
    """Read the labelled questions of a file or of a set's folder."""
    if path.is_dir():
        cases = _from_set(path)
    else:
        records = (
            _csv_records(path) if path.suffix.lower() in (".csv", ".tsv") else json_lines(path)
        )
        cases = [
            _case(where, record, _listed(_first(record, _EXPECTED))) for where, record in records
        ]
    if not cases:
        raise UsageError(f"{path} holds no questions.")
    if len({case.id for case in cases}) < len(cases):
        raise UsageError(f"{path} has a question or an id twice. Give each its own `id`.")
    return cases


def json_lines(file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object of a JSON-lines file, together with where it stands, for errors."""
    for number, line in enumerate(_text(file).split("\n"), 1):
        where = f"{file}, line {number}"
        try:
            if line.strip():
                yield where, {**json.loads(line)}
        except (TypeError, ValueError):
            raise UsageError(f"{where} is not a JSON object.") from None


def _from_set(folder: Path) -> list[Case]:
    file = next(filter(Path.exists, [folder / "qrels/test.tsv"]), folder / "qrels.tsv")
    labels: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for number, line in enumerate(_text(file).split("\n"), 1):
        if match := re.fullmatch(r"([^\t]+)\t([^\t]+)\t(-?\d+)\s*", line):
            labels[match[1]] |= {match[2]: int(match[3])} if int(match[3]) > 0 else {}
        elif line.strip() and number > 1:
            raise UsageError(f"{file}, line {number} is not: question, tab, document, tab, grade.")
    return [
        _case(where, record, labels[str(record.get("_id"))])
        for where, record in json_lines(folder / "queries.jsonl")
        # BEIR keeps the questions of every split in one file.
        if labels[str(record.get("_id"))] or record.get("answerable") is False
    ]


def _csv_records(file: Path) -> list[tuple[str, dict[str, Any]]]:
    try:
        rows = csv.records(_text(file).encode(), lambda names: not names.isdisjoint(_QUESTION))
    except DocumentError as error:
        raise UsageError(f"{file}: {error}.") from None
    if rows is None:
        raise UsageError(f'{file} needs a header row with "question" and "expected".')
    return [(f"{file}, line {number}", row) for number, row in rows]


def _case(where: str, record: Mapping[str, Any], expected: Mapping[str, int] | list[str]) -> Case:
    is_unanswerable = record.get("answerable") is False
    rejected = tuple(_listed(record.get("rejected")))
    if not (expected or is_unanswerable or rejected or record.keys() & _EXPECTED):
        raise UsageError(f'{where} has no "expected". Leave it empty if no page has the answer.')
    asked = {"question": _first(record, _QUESTION), "history": record.get("history") or None}
    try:
        request = Request.of({**asked, "as": record.get("as") or None})
    except QuestionError as error:
        raise UsageError(f"{where}: {error}") from None
    graded = dict.fromkeys(expected, 1) if isinstance(expected, list) else dict(expected)
    return Case(
        id=str(record.get("_id") or record.get("id") or _id_of(request)),
        request=request,
        expected={} if is_unanswerable else graded,
        answers=tuple(_listed(_first(record, ("answers", "answer")))),
        rejected=rejected,
        needs=tuple(_listed(record.get("needs"))),
    )


def _id_of(request: Request) -> str:
    """Saved runs hold these, so the text that is hashed must not change."""
    said = f"question={request.question!r} history={request.history!r} email={request.email!r}"
    return digest(said)[:12]


def _first(record: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((record[key] for key in keys if key in record), None)


def _listed(value: object) -> list[str]:
    items = value if isinstance(value, list) else str(value or "").split("|")
    return [text for item in items if (text := str(item).strip())]


def _text(file: Path) -> str:
    try:
        return decode(file.read_bytes())
    except (OSError, DocumentError) as error:
        raise UsageError(f"{file} cannot be read ({getattr(error, 'strerror', error)}).") from error
