"""AsciiDoc. Python's one converter is under the GPL, so this reads the common markup itself."""

import csv
import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import takewhile

from ingest.formats import Page, html, timestamp
from ingest.formats.asciidoc import source
from ingest.formats.asciidoc.inline import as_html
from ingest.formats.markdown import containers
from ingest.formats.text import decode

_KINDS = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")
_HEADING = re.compile(r"(={1,6}|#{1,6}) +(.+)")
_DELIMITER = re.compile(r"={4,}|\*{4,}|_{4,}|\+{4,}|--|[|,:!]={3,}")
_ITEM = re.compile(r" *(?P<mark>\*{1,5}|-|\.{1,5}|\d{1,4}\.|<\d+>) +(?P<text>\S.*)")
_TERM = re.compile(r"(?P<term>\S.{0,200}?)(?::{2,4}|;;)(?: +(?P<text>.*))?")
_SETTINGS = re.compile(r"\[[^\[\]]*\]|\[\[.*\]\]")
_NO_TEXT = re.compile(r"(?:image|toc|video|audio)::.*\[.*\]|<<<|\+")
_CELL = re.compile(r"(?:(?<![^\s])(\d+)?(?:\.(\d+))?([+*])?[<^>.]{0,3}[adehlms]?)?(?<!\\)\|")


def parse(data: bytes) -> Page:
    page = source.read(decode(data))
    return Page(
        html.to_markdown("".join(_blocks(page.lines))),
        author=page.attributes.get("author", ""),
        updated_at=timestamp(page.attributes.get("revdate")),
        unread=tuple(page.unread),
    )


def _blocks(lines: Sequence[str]) -> Iterator[str]:
    """As HTML. A block's settings and its title stand on the lines above it."""
    at, settings, title = 0, "", ""
    while at < len(lines):
        line, end = lines[at], at + 1
        if _SETTINGS.fullmatch(line):
            settings += line
        elif re.match(r"\.[^\s.]", line):
            title = line[1:]
        elif line and not _NO_TEXT.fullmatch(line):
            end, block = _block(lines, at, settings)
            yield _framed(block, settings, title)
            settings = title = ""
        at = end


def _block(lines: Sequence[str], at: int, settings: str) -> tuple[int, str]:
    """Where the block that starts here ends, and its HTML."""
    line, below = lines[at], "".join(lines[at + 1 : at + 2])
    if heading := _HEADING.fullmatch(line):
        return at + 1, f"<h{len(heading[1])}>{as_html(heading[2])}</h{len(heading[1])}>"
    if line[0].isalnum() and re.fullmatch("={2,}|-{3,}", below) and abs(len(below) - len(line)) < 2:
        level = 1 if "=" in below else 2
        return at + 2, f"<h{level}>{as_html(line)}</h{level}>"
    if source.VERBATIM.fullmatch(line) or _DELIMITER.fullmatch(line):
        end = _closing(lines, at)
        return end + 1, _delimited(line, lines[at + 1 : end], settings)
    if line == "'''":
        return at + 1, "<hr>"
    if _ITEM.fullmatch(line):
        return _list(lines, at, settings)
    own = [line, *takewhile(_reads_on, (lines[n] for n in range(at + 1, len(lines))))]
    text = "\n".join(own)
    kind, _, rest = text.partition(": ")
    if kind in _KINDS:
        return at + len(own), f"{containers.callout(kind)}{as_html(rest)}{containers.CLOSING}"
    if line[0] == " " or settings.startswith(("[source", "[literal")):
        return at + len(own), f"<pre>{escape(text)}</pre>"
    if term := _TERM.fullmatch(line):
        said = as_html("\n".join([term["text"] or "", *own[1:]]).strip())
        return at + len(own), f"<dt>{as_html(term['term'])}</dt><dd>{said}</dd>"
    return at + len(own), f"<p>{as_html(text)}</p>"


def _reads_on(line: str) -> bool:
    others = (_DELIMITER, source.VERBATIM, _SETTINGS, _NO_TEXT, _ITEM, _TERM)
    return bool(line) and not any(each.fullmatch(line) for each in others)


def _closing(lines: Sequence[str], at: int) -> int:
    closer = "```" if lines[at].startswith("`") else lines[at]
    return next((n for n in range(at + 1, len(lines)) if lines[n] == closer), len(lines))


def _delimited(delimiter: str, body: Sequence[str], settings: str) -> str:
    if source.VERBATIM.fullmatch(delimiter):
        return "<pre>" + escape("\n".join(body)) + "</pre>"
    if delimiter.startswith("+"):
        return "\n".join(body)
    if delimiter[0] in "|,:!":
        return _table(delimiter[0], body, settings)
    return f"<div>{''.join(_blocks(body))}</div>"


def _framed(block: str, settings: str, title: str) -> str:
    style = re.split(r"[,\]]", settings.lstrip("["))[0]
    if style == "comment" or "line-through" in style:
        return ""
    if "%collapsible" in settings:
        return containers.tab(title) + block + containers.CLOSING
    if title or style in _KINDS:
        return (
            containers.callout(style if style in _KINDS else "", title) + block + containers.CLOSING
        )
    return block


def _list(lines: Sequence[str], at: int, settings: str) -> tuple[int, str]:
    """Each new kind of mark opens a deeper level. A line of + attaches a block to an item."""
    start = re.search(r"start=(\d+)", settings)
    parts: list[str] = []
    marks: list[str] = []
    while at < len(lines):
        if item := _ITEM.fullmatch(lines[at]):
            mark = re.sub(r"\d+", "1", item["mark"])
            while mark in marks[:-1]:
                parts.append("</ul>" if marks.pop()[0] in "*-" else "</ol>")
            if mark not in marks:
                first = start[1] if start and not marks else item["mark"].strip(".<>") or "1"
                parts.append("<ul>" if mark[0] in "*-" else f'<ol start="{first}">')
                marks.append(mark)
            rest = list(takewhile(_reads_on, (lines[n] for n in range(at + 1, len(lines)))))
            text = "\n".join([re.sub(r"^\[\*\]", "[x]", item["text"]), *rest])
            parts.append(f"<li>{as_html(text)}")
            at += 1 + len(rest)
        elif lines[at] == "+":
            end = at + 1
            while end < len(lines) and _SETTINGS.fullmatch(lines[end]):
                end += 1
            own, at = "".join(lines[at + 1 : end]), end
            if at < len(lines) and lines[at] and not _ITEM.fullmatch(lines[at]):
                at, block = _block(lines, at, own)
                parts.append(_framed(block, own, ""))
        elif not lines[at] and _ITEM.fullmatch("".join(lines[at + 1 : at + 2])):
            at += 1
        else:
            break
    return at, "".join([*parts, *("</ul>" if e[0] in "*-" else "</ol>" for e in reversed(marks))])


def _table(separator: str, body: Sequence[str], settings: str) -> str:
    lines = [each for each in body if each]
    if separator in ",:" or "format=csv" in settings.replace('"', ""):
        records = csv.reader(lines, delimiter=":" if separator == ":" else ",")
        rows = ("".join(f"<td>{as_html(cell)}" for cell in row) for row in records)
        return "<table>" + "".join(f"<tr>{row}" for row in rows) + "</table>"
    text = "\n".join(body).replace(separator, "|")
    width = _width(settings) or sum(cell[0] for cell in _cells(lines[0] if lines else "")) or 1
    parts, column = ["<table><tr>"], 0
    covered: dict[int, int] = {}  # By column, for how many more rows a cell above covers it.
    for columns, rows_down, content in _cells(text):
        while column >= width or covered.get(column):
            if column >= width:
                parts.append("<tr>")
                column, covered = -1, {at: left - 1 for at, left in covered.items() if left > 1}
            column += 1
        covered |= dict.fromkeys(range(column, column + columns), rows_down)
        inside = "".join(_blocks(content.strip().replace("\\|", "|").split("\n")))
        parts.append(f'<td colspan="{columns}" rowspan="{rows_down}">{inside}')
        column += columns
    return "".join(parts) + "</table>"


def _width(settings: str) -> int:
    if not (given := re.search(r'cols=(?:"([^"]*)"|([^,\]]*))', settings)):
        return 0
    written = given[1] or given[2] or ""
    if written.isdecimal():
        return min(int(written[:4]), 200)
    repeats = (re.match(r"\s*(\d{1,2})\*", each) for each in re.split("[,;]", written))
    return sum(int(each[1]) if each else 1 for each in repeats)


def _cells(text: str) -> Iterator[tuple[int, int, str]]:
    """Each cell with the columns and rows that it covers. `2+|` spans, and `2*|` repeats."""
    starts = list(_CELL.finditer(text))
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        end = len(text) if not following else following.start()
        if following and not following[3] and following[0][0].isdigit():
            end = following.end() - 1  # That figure is this cell's text.
        columns, rows = (
            min(int(each[:3] or 1), 50) or 1 for each in (start[1] or "", start[2] or "")
        )
        content = text[start.end() : end]
        if start[3] == "*":
            yield from [(1, 1, content)] * columns
        else:
            yield (columns, rows, content) if start[3] else (1, 1, content)
