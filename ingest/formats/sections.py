"""Rows that only name a section of their table. Each row under one takes its name along.

A record whose other cells are empty looks much the same, so the whole table must bear it out.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise

_Row = Sequence[str]

_LONGEST_NAME = 80
_SENTENCE = re.compile(r"(?:\S+ ){3,}\S*[^A-Z][.!]")
_TOTAL = re.compile(r"(?i)\W*(?:grand |overall |sub-?)?(?:total|sum)\b")
_PERSON = re.compile(r"[^\W\d]+(?: [^\W\d]+){1,2}")


def lone_name(row: _Row) -> str:
    """What a row says, if that is one name and nothing else. A sentence is a remark."""
    name = _name(row) if _filled(row) == 1 else ""
    return "" if len(name) > _LONGEST_NAME or _SENTENCE.fullmatch(name) else name


def named_in(body: Sequence[_Row]) -> set[int]:
    """Which rows name a section, and hold nothing else."""
    lone = {at for at, row in enumerate(body) if lone_name(row)}
    records = [row for at, row in enumerate(body) if at not in lone]
    if not lone or not any(_filled(row) > 1 for row in records):
        return set()
    last = max({*range(len(body))} - lone)
    named = {at for at in lone if at < last}
    bold = {at for at in named if _is_bold(body[at])}
    if sum(map(_is_bold, records)) * 2 > len(records):
        bold = set()
    named = bold | (named & {0}) if bold else named
    columns = {list(map(bool, body[at])).index(True) for at in named}
    if not named or (len(columns) > 1 and not bold):
        return set()
    column = 0 if bold else columns.pop()
    groups = [
        ["".join(body[at][column : column + 1]) for at in range(start, end) if at not in lone]
        for start, end in pairwise([*sorted({0, *named}), len(body)])
    ]
    items = Counter(item for each in groups for item in {*each})
    list_the_same = sum(count for count in items.values() if count > 1) * 2 > items.total()
    if bold:
        return named if 0 in named or list_the_same else set()
    is_set_out = named == lone and all(groups) and _are_no_records([body[e] for e in lone], records)
    return named if 0 in named and len(named) > 1 and (list_the_same or is_set_out) else set()


def moved_into_rows(rows: Sequence[_Row]) -> list[Sequence[_Row]]:
    """The table, with its sections as a first column. Each new header starts another table."""
    header, *body = rows
    if not (lone := named_in(body)):
        return [rows]
    found: list[list[_Row]] = [[["Section" if any(header) else "", *header]]]
    runs = [list(run) for _, run in groupby(range(len(body)), lone.__contains__)]
    # A continent may stand over its countries. If that happens only once, a section is just empty.
    lengths = sorted(len(run) for run in runs if run[0] in lone)
    depth, path = min(lengths[-2:]) if lengths[1:] else 1, list[str]()
    heads, corner = _with_remarks(body, lone), "".join(header[:1]).replace("**", "")
    for run in runs:
        if run[0] in lone:
            names = [lone_name(body[at]) for at in run]
            found[-1] += [[each] for each in names[:-depth]]
            path = [*path[: -len(names)], *names[-depth:]]
            continue
        for at in run:
            row = [cell.replace("**", "") for cell in body[at]]
            if at in heads:
                path = [*path[:-1], heads[at]]
            if not (corner and row[:1] == [corner]):
                found[-1].append([", ".join(path) if heads.get(at) != "" else "", *body[at]])
            elif row != [cell.replace("**", "") for cell in found[-1][0][1:]]:
                found.append([["Section", *row]])
    return list(found)


def _are_no_records(names: Sequence[_Row], records: Sequence[_Row]) -> bool:
    """True if the other rows are so many and so full that these cannot be more of them."""
    firsts = map(_name, [*names, *records])
    if len(records) <= len(names) or all(_PERSON.fullmatch(e) and e.istitle() for e in firsts):
        return False
    are_figures = all(re.search(r"\d", "".join(row[1:])) for row in records)
    return all(_filled(e) > 2 for e in records) or (are_figures and len(records) >= 2 * len(names))


def _with_remarks(body: Sequence[_Row], lone: set[int]) -> dict[int, str]:
    """By row, the sections whose name has a remark or a sum beside it. A last total has no name."""
    counts = Counter(map(_name, body))
    openers = {_name(body[at + 1]) for at in lone if at + 1 not in lone}
    usual = Counter(map(_filled, body)).most_common(1)[0][0]
    are_bold = all(_is_bold(body[at]) for at in lone - {0}) and any(_is_bold(body[e]) for e in lone)
    last_plain = max((at for at, row in enumerate(body) if not _is_bold(row)), default=len(body))
    found: dict[int, str] = {}
    for at, (row, below) in enumerate(pairwise([*body, []])):
        if at in lone or counts[name := _name(row)] > 1 or _filled(row) < 2:
            continue
        is_sparse, opens = _filled(row) < usual, _name(below) in openers
        is_set_so = are_bold and _is_bold(row)
        if _TOTAL.match(name):
            found |= {} if below else {at: ""}
        elif (is_set_so and (is_sparse or opens or at > last_plain)) or (is_sparse and opens):
            found[at] = name
    return found


def _name(row: _Row) -> str:
    return next(filter(str.strip, row), "").replace("**", "").strip().rstrip(":")


def _filled(row: _Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_bold(row: _Row) -> bool:
    return next(filter(str.strip, row), "").startswith("**")
