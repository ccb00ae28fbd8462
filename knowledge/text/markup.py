"""Read Markdown as blocks, sentences and plain words.

The parser finds the blocks. Links, code spans and fences are found with patterns, since we cut and
quote the text as it was written, and the parser does not say where inline elements stand. Stored
vectors are keyed by what `plain` returns, so a change to it embeds passages again.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt

Kind = Literal["heading", "paragraph", "list", "table", "code", "html", "rule"]

# Every repeat is bounded, so that a page full of brackets cannot take quadratic time.
LINK = re.compile(
    r"(?P<image>!?)\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,500})\]"
    r"\(\s{0,9}<?(?P<url>(?:[^\s()<>]|\([^\s()]{0,200}\)){0,2000})>?"
    r"""(?:\s{1,9}["'][^\n]{0,200}?["'])?\s{0,9}\)"""
)
INLINE_CODE = re.compile(r"(?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`)")
LIST_MARK = re.compile(r"[ \t]{0,40}(?:[-*+]|\d{1,9}[.)])[ \t]+")
GIVEN_ANCHOR = re.compile(r"\{:?\s?#([^\s{}]+)\s?\}$")
"""As in "## Leave {#leave}", where the author names a heading's anchor."""
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_RAISED = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+|(?<=\\d)[¼-¾⅐-⅞]")
_FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_DECORATION = re.compile(
    r"^[ \t|:-]{0,999}-{3}[ \t|:-]{0,999}$|^[ \t]{0,40}(?:```|~~~).*$|\*\*|`|\\([^\w\s]|_)", re.M
)
_SENTENCE_END = re.compile(
    r"""[.!?]["'”’)*_]{0,4}(?: ?\[[\d, ]{1,12}\]){0,9}(?:\s+|$)|[。！？][”」』）]?\s*"""
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:[^\W\d_]|[Ee]\.g|[Ii]\.e|vs|approx|incl|Mrs?|Ms|Dr|Prof|St|Nr|No|Fig|bzw|ca)"
    r"|(?:^|\n)[ \t]*\d{1,3})$"
)
_KINDS: dict[str, Kind] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "blockquote_open": "paragraph",
    "bullet_list_open": "list",
    "ordered_list_open": "list",
    "table_open": "table",
    "fence": "code",
    "code_block": "code",
    "html_block": "html",
    "hr": "rule",
}


@dataclass(frozen=True)
class Block:
    """A heading, a paragraph, a list, a table or a piece of code, at the top level of a page."""

    kind: Kind
    text: str
    """The block as written. For a heading, its words alone."""
    level: int = 0
    items: tuple[str, ...] = ()
    """A list's items, each with what is nested in it."""


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 60}).enable("table").disable("inline")
    parser.parse("a")  # Its first use fills tables, and a second thread would find them half full.
    return parser


def blocks(markdown: str) -> Iterator[Block]:
    """The outermost blocks, in order."""
    lines = markdown.split("\n")
    tokens = _parser().parse(markdown)

    def written(span: list[int] | None) -> str:
        return "\n".join(lines[slice(*span)]).rstrip() if span else ""

    for at, token in enumerate(tokens):
        kind = _KINDS.get(token.type) if token.level == 0 else None
        if kind == "heading":
            yield Block(kind, tokens[at + 1].content, level=int(token.tag[1]))
        elif kind == "list":
            items = []
            inner = at + 1
            while tokens[inner].level > 0:
                if tokens[inner].type == "list_item_open" and tokens[inner].level == 1:
                    items.append(written(tokens[inner].map))
                inner += 1
            yield Block(kind, written(token.map), items=tuple(items))
        elif kind:
            yield Block(kind, written(token.map))


def prose_lines(markdown: str) -> set[tuple[int, int]]:
    """The spans of lines in which marks have a meaning: all but code, rules and empty lines."""
    prose = (e.map for e in _parser().parse(markdown) if e.type in ("inline", "html_block"))
    return {(span[0], span[1]) for span in prose if span}


def sentences(text: str) -> list[str]:
    """Cut prose into sentences, never inside a link or code. Joined, they give `text` back."""
    shielded = text
    for pattern in (LINK, INLINE_CODE):
        shielded = pattern.sub(lambda match: "X" * len(match[0]), shielded)
    cuts = [0]
    for end in _SENTENCE_END.finditer(shielded):
        before = shielded[max(0, end.start() - 12) : end.start()]
        goes_on = end[0][0] in ".!?" and shielded[end.end() : end.end() + 1].islower()
        if not goes_on and not (end[0][0] == "." and _ABBREVIATION.search(before)):
            cuts.append(end.end())
    return [text[a:b] for a, b in zip(cuts, [*cuts[1:], len(text)], strict=True) if a < b]


def storable(text: str) -> str:
    """Make text safe to store.

    JSON and PDF can carry half a character, or a NUL. No database or tokenizer takes those.
    """
    return text.encode(errors="replace").decode().replace("\0", "")


def plain(markdown: str) -> str:
    """The words that a reader sees, on one line."""
    text = LINK.sub(r"\g<label>", markdown) if "](" in markdown else markdown
    if any(mark in text for mark in ("---", "`", "~~~", "**", "\\")):  # Most passages have none.
        text = _DECORATION.sub(r"\1", text)
    return " ".join(text.split())


def with_marks_apart(text: str) -> str:
    """Put a space before raised figures. Unicode's plain forms would make 501 of 50¹."""
    return _RAISED.sub(r" \g<0>", text)


def figures(text: str) -> set[str]:
    """Its numbers, spelt so that 1,000 equals 1000 and 5.00 equals 5."""
    found = _NUMBER.findall(unicodedata.normalize("NFKC", with_marks_apart(text)))
    whole = (re.sub(r"[.,](?=\d{3}(?!\d))|[.,]00?$", "", number) for number in found)
    return {number.replace(",", ".").lstrip("0") or "0" for number in whole}


def cells_of(line: str) -> list[str]:
    """Of one line of a table, as they are written."""
    inner = line.strip().removeprefix("|").removesuffix("|")
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", inner)]


def table_rows(table: str) -> Iterator[tuple[list[str], str]]:
    """Each row as "header: cell" pairs, which need no table around them, and as it is written."""
    header, _, *lines = table.split("\n")
    names = [plain(name).rstrip(":") for name in cells_of(header)]
    for line in lines:
        cells = (cell.replace("\\|", "|") for cell in cells_of(line))
        pairs = zip(itertools.chain(names, itertools.repeat("")), cells, strict=False)
        if row := [f"{name}: {cell}" if name else cell for name, cell in pairs if cell]:
            yield row, line.strip()


def fenced_runs(markdown: str) -> Iterator[tuple[str, str | None]]:
    """Alternate prose and fenced code, each run with what it lacks to be closed.

    That is None for prose, "" for closed code, and the fence for code that is still open.
    """
    run: list[str] = []
    fence = ""
    for line in markdown.splitlines(keepends=True):
        mark = _FENCE.match(line)
        if mark and not fence:
            if run:
                yield "".join(run), None
            run, fence = [], mark[1]
        elif mark and mark[1].startswith(fence) and not mark[2].strip():
            yield "".join([*run, line]), ""
            run, fence = [], ""
            continue
        run.append(line)
    if run:
        yield "".join(run), fence or None


def heading_words(heading: str) -> str:
    """A heading as a reader sees it, without its marks or a given anchor."""
    return plain(GIVEN_ANCHOR.sub("", heading)).strip("*_ ")
