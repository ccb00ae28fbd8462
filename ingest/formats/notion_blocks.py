"""Notion's blocks and properties as Markdown."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ingest.formats import tables, writing

_MARKS = {"bulleted_list_item": "- ", "numbered_list_item": "1. ", "to_do": "- [ ] "}
_LINKED = ("bookmark", "embed", "link_preview")


def words(rich_text: Iterable[Any]) -> str:
    return "".join(piece["plain_text"] for piece in rich_text if not _is_struck(piece))


def title_of(page: Mapping[str, Any]) -> str:
    titles = (
        words(each["title"]) for each in page["properties"].values() if each["type"] == "title"
    )
    return next(titles, "") or "Untitled"


def properties(page: Mapping[str, Any]) -> str:
    """A page's properties as Markdown. A database's rows often keep all that they say here."""
    shown = {
        name: _value(each) for name, each in page["properties"].items() if each["type"] != "title"
    }
    return "\n".join(
        f"- {name}: {' '.join(value.split())}" for name, value in shown.items() if value
    )


def to_markdown(blocks: Sequence[Any]) -> str:
    """Convert Notion's blocks. A block's own blocks are under its "children"."""
    text, previous, number = "", None, 0
    for block in blocks:
        is_numbered = block["type"] == "numbered_list_item"
        number = (block[block["type"]].get("list_start_index") or number + 1) if is_numbered else 0
        if part := _block(block, number):
            text += ("\n" if previous in _MARKS and block["type"] in _MARKS else "\n\n") + part
            previous = block["type"]
    return text.strip("\n")


def _block(block: Mapping[str, Any], number: int) -> str:
    """`number` is its place in a numbered list, or 0."""
    kind, children = block["type"], block.get("children", [])
    body = block.get(kind) or {}
    if kind == "table":
        rows = [list(map(_rich, row["table_row"]["cells"])) for row in children]
        header = [] if body.get("has_column_header") else [[""]]
        return tables.table([*header, *rows]) if rows else ""
    if kind == "code":
        return f"````{body.get('language', '').replace(' ', '')}\n{words(body['rich_text'])}\n````"
    text, inside = _rich(body.get("rich_text") or body.get("caption") or ()), to_markdown(children)
    if kind in _MARKS:
        mark = "- [x] " if body.get("checked") else _MARKS[kind]
        mark = f"{number}. " if number else mark
        indent = " " * (len(mark) if number else 3)
        item = textwrap.indent(f"{text}\n{inside}", indent).strip()
        return mark + item if item else ""
    if kind == "toggle" and text and inside:  # A rule ends what stands under its label.
        return f"{writing.bold(' '.join(text.split()))}\n\n{inside}\n\n{writing.RULE.text}"
    if kind.startswith("heading_") and text:
        anchor = block["id"].replace("-", "")
        text = f"{'#' * (int(kind[-1]) + 1)} {' '.join(text.split())} {{#{anchor}}}"
    elif kind in _LINKED and body.get("url"):
        text = f"[{text or body['url']}]({body['url']})"
    elif kind == "equation":
        text = body["expression"]
    elif kind == "link_to_page" and (target := body.get(body.get("type"))):
        text = f"[A linked page](https://www.notion.so/{target.replace('-', '')})"
    return "\n\n".join(filter(None, (text, inside)))


def _rich(rich_text: Iterable[Any]) -> str:
    parts = []
    for piece in rich_text:
        text, href = piece["plain_text"], piece.get("href")
        if _is_struck(piece):  # It no longer holds.
            continue
        if piece.get("type") == "equation":  # Notion's one way to raise a figure.
            text = re.sub(r"\^\{?(\d+)\}?", lambda power: writing.raised(power[1]), text)
        text = f"`{text}`" if piece.get("annotations", {}).get("code") else writing.escaped(text)
        if href and href.startswith("/"):
            href = f"https://www.notion.so{href}"
        parts.append(f"[{text}]({href})" if href else text)
    return writing.joined(writing.paragraphs("".join(parts)))


def _is_struck(piece: Mapping[str, Any]) -> bool:
    return bool(piece.get("annotations", {}).get("strikethrough"))


def _value(held: Any) -> str:
    match held:
        case bool():
            return "yes" if held else "no"
        case str() | int() | float():
            return str(held)
        case [{"plain_text": _}, *_]:
            return _rich(held)
        case list():
            return ", ".join(filter(None, map(_value, held)))
        case {"name": str(name)}:
            return name
        case {"start": start}:
            return " to ".join(filter(None, (start, held.get("end"))))
        case {"prefix": prefix, "number": number}:
            return f"{prefix}-{number}" if prefix else str(number)
        case {"type": kind} if kind not in ("relation", "rollup"):  # Those are other pages' data.
            return _value(held.get(kind))
    return ""
