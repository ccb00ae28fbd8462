"""Cut a document into passages that follow its headings and fit the embedder."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from ingest import scope
from knowledge.document import Document, Passage, breadcrumb, digest
from knowledge.text import language
from knowledge.text.markup import (
    GIVEN_ANCHOR,
    LIST_MARK,
    Block,
    blocks,
    heading_words,
    plain,
    sentences,
    table_rows,
)

PASSAGE_TOKENS = 200
"""With the title and headings. Longer passages cost the local reranker more than they give."""

_MAX_CHARACTERS_PER_TOKEN = 40  # Link targets, padding and unknown words count as next to nothing.
_MAX_NESTING = 6
_OPENING = 4000  # Its language is that of any passage that is not clearly in another.
# A bold sentence with a full stop is a warning, and no heading.
_INFORMAL_HEADING = re.compile(
    r"(?:(?:\*\*|__)?Q(?:uestion)?\d{0,2}[:.](?:\*\*|__)? (?P<question>.{1,200}?\?)(?:\*\*|__)?"
    r"|(?P<mark>\*\*|__)(?P<bold>(?:(?!(?P=mark)).){1,150}?)(?<![.!]):?(?P=mark):?)\s?\\?"
)
_INFORMAL = 7
"""Its level: under every real heading, whose anchor it shares."""


@dataclass(frozen=True)
class _Section:
    headings: tuple[str, ...]
    anchor: str
    blocks: list[Block]


def chunk(document: Document, count: Callable[[str], int], limit: int) -> list[Passage]:
    """Cut a document into passages.

    `count` gives a text's tokens. No passage's search text has more than `limit`.
    """
    count = cache(count)  # A block is measured alone, and again as it is packed.
    passages = []
    seen: Counter[str] = Counter()
    labels = (*document.labels, *scope.labels_of(document))
    main_language = language.of(plain(document.markdown[:_OPENING]))
    while count(breadcrumb("", labels)) > limit // 8:
        labels = labels[1:]
    for section in _sections(document):
        title, headings = _shortened(
            document.title, section.headings, count, limit * 3 // 8 if labels else limit // 2
        )
        room = limit - count(f"{breadcrumb('', (*labels, title, *headings))}\n")
        for text in _Cutter(count, room).pack(section.blocks):
            content = digest(document.source, document.id, title, headings, text, *labels)
            seen[content] += 1
            passages.append(
                Passage(
                    id=digest(content, seen[content]),
                    source=document.source,
                    document=document.id,
                    title=title,
                    headings=headings,
                    anchor=section.anchor,
                    text=text,
                    labels=labels,
                    language=language.of(plain(text), main_language),
                )
            )
    return passages


def _sections(document: Document) -> Iterator[_Section]:
    path: list[tuple[int, str]] = []
    slugs: Counter[str] = Counter()
    section, is_resumed = _Section((), "", []), False
    for block in _with_informal_headings(list(blocks(document.markdown))):
        if block.kind == "rule":  # It ends what a bold line began, such as the last of some tabs.
            if section.blocks and path and path[-1][0] == _INFORMAL:
                yield section
                path.pop()
                section = _Section(tuple(words for _, words in path if words), section.anchor, [])
                is_resumed = True
            continue
        if block.kind != "heading":
            section.blocks.append(block)
            continue
        carried = []
        if section.blocks:
            yield section
        elif section.headings and not is_resumed and block.level <= path[-1][0]:
            # A heading over nothing is in no passage's path, so its words go with the next one.
            carried = [Block("paragraph", section.headings[-1])]
        words = heading_words(block.text)
        repeats_title = not slugs and words.casefold() == document.title.casefold()
        path = [step for step in path if step[0] < block.level]
        path.append((block.level, "" if repeats_title else words))
        headings = tuple(heading for _, heading in path if heading)
        anchor = section.anchor if block.level == _INFORMAL else _anchor(block.text, slugs)
        section, is_resumed = _Section(headings, anchor, carried), False
    if not section.blocks and section.headings and not is_resumed:
        section.blocks.append(Block("paragraph", section.headings[-1]))
    yield section


def _with_informal_headings(found: list[Block]) -> Iterator[Block]:
    """A bold line or an FAQ's question is a heading, if something stands under it."""
    for block, after in zip(found, [*found[1:], None], strict=False):
        first, _, rest = block.text.partition("\n")
        is_lone_bullet = len(block.items) == 1 and not rest and first.rstrip("*_ ").endswith("?")
        line = first.lstrip()[1:] if is_lone_bullet else first
        may_be_one = block.kind == "paragraph" or is_lone_bullet
        match = _INFORMAL_HEADING.fullmatch(line.strip()) if may_be_one else None
        if match and (rest.strip() or (after and after.kind not in ("heading", "rule"))):
            yield Block("heading", match["bold"] or match["question"], level=_INFORMAL)
            yield from blocks(rest)
        else:
            yield block


def _anchor(heading: str, used: Counter[str]) -> str:
    """The {#anchor} that the heading gives, or else the one that GitHub would make."""
    slug = re.sub(r"[^\w -]", "", heading_words(heading).lower()).replace(" ", "-")
    used[slug] += 1
    if given := GIVEN_ANCHOR.search(heading):
        return given[1]
    return slug if used[slug] == 1 else f"{slug}-{used[slug] - 1}"


def _shortened(
    title: str, headings: tuple[str, ...], count: Callable[[str], int], room: int
) -> tuple[str, tuple[str, ...]]:
    """Halve the longest of the title and headings until they leave room for text."""
    parts = [title, *headings]
    while count(breadcrumb("", tuple(parts))) > room:
        at = max(range(len(parts)), key=lambda at: len(parts[at]))
        half = parts[at][: len(parts[at]) // 2]
        parts[at] = f"{half.rpartition(' ')[0].rstrip()} …" if " " in half.strip() else half.strip()
    return parts[0], tuple(filter(None, parts[1:]))


@dataclass(frozen=True)
class _Cutter:
    count: Callable[[str], int]
    room: int
    depth: int = 0

    def pack(self, section: Iterable[Block]) -> list[str]:
        """Fill passages with whole blocks, and with parts of those that are too large."""
        pieces: list[str] = []
        lead = ""
        for block in section:
            if not plain(block.text):
                continue
            if lead and block.kind in ("list", "table", "code"):
                # "You need:" stays with what it introduces, in every part of it.
                rest = self._after(lead)
                if self._fits(block.text) and not rest._fits(block.text):
                    pieces.append(block.text)
                else:
                    pieces[-1:] = [f"{lead}\n\n{part}" for part in rest._cut(block)]
            else:
                pieces += self._cut(block)
            introduces = block.kind == "paragraph" and block.text.rstrip("*_ ").endswith(":")
            lead = block.text if introduces and self._size(block.text) < self.room / 3 else ""
        return self._fill(pieces, "\n\n")

    def _cut(self, block: Block) -> list[str]:
        if self._fits(block.text):
            return [block.text]
        lines = block.text.split("\n")
        if block.kind == "list" and self.depth < _MAX_NESTING:
            return self._fill([part for item in block.items for part in self._item(item)], "\n")
        if block.kind == "table" and len(lines) > 2:
            return self._table([re.sub(r"([ -])\1{3,}", r"\1\1\1", line) for line in lines])
        if block.kind == "code" and (fence := re.match(r" *(`{3,9}|~{3,9})\w{0,20}", lines[0])):
            body = lines[1:-1] if lines[-1].strip().startswith(fence[1]) else lines[1:]
            return [f"{fence[0]}\n{part}\n{fence[1]}" for part in self._lines(body)]
        return self._prose(block.text) if block.kind == "paragraph" else self._lines(lines)

    def _table(self, lines: list[str]) -> list[str]:
        header = "\n".join(lines[:2])
        below = self._after(header)
        parts = []
        for fit, rows in groupby(lines[2:], below._fits):
            if fit:
                parts += [f"{header}\n{some}" for some in below._fill(list(rows), "\n")]
                continue
            # A row too wide for a passage is cut between its cells, each under its own header.
            for (first, *others), _ in table_rows("\n".join([header, *rows])):
                lead = f"{first}; " if others and self._size(first) < self.room / 3 else ""
                rest = self._after(f"- {lead}")
                cells = others if lead else [first, *others]
                pieces = [part for cell in cells for part in rest._prose(cell)]
                parts += [f"- {lead}{some}" for some in rest._fill(pieces, "; ")]
        return parts

    def _item(self, item: str) -> list[str]:
        mark = LIST_MARK.match(item)
        if self._fits(item) or not mark:
            return self._prose(item)
        first, _, rest = item[mark.end() :].partition("\n")
        inside = blocks(f"{first}\n{textwrap.dedent(rest)}")
        indent = " " * len(mark[0])
        return [
            mark[0] + textwrap.indent(part, indent).removeprefix(indent)
            for part in self._after(mark[0]).pack(inside)
        ]

    def _lines(self, lines: list[str]) -> list[str]:
        return self._fill([part for line in lines for part in self._prose(line)], "\n")

    def _prose(self, text: str) -> list[str]:
        if self._fits(text):
            return [text]
        parts = [part for sentence in sentences(text) for part in self._halves(sentence)]
        return [passage.strip() for passage in self._fill(parts, "")]

    def _halves(self, text: str) -> list[str]:
        if len(text) < 2 or self._fits(text):
            return [text]
        middle = len(text) // 2
        for gap in ("\n", " "):
            if (at := text.rfind(gap, middle // 2, middle)) > 0:
                middle = at + 1
                break
        return self._halves(text[:middle]) + self._halves(text[middle:])

    def _fill(self, pieces: list[str], joiner: str) -> list[str]:
        groups: list[list[str]] = []
        used = 0
        for piece in pieces:
            size = self._size(piece)
            if not groups or used + size > self.room:
                groups.append([])
                used = 0
            groups[-1].append(piece)
            used += size
        return [text for group in groups for text in self._joined(group, joiner) if text.strip()]

    def _joined(self, group: list[str], joiner: str) -> list[str]:
        """Sizes nearly add up. Where the whole turns out larger than its parts, cut once more."""
        if len(group) == 1 or self._fits(joiner.join(group)):
            return [joiner.join(group)]
        middle = len(group) // 2
        return self._joined(group[:middle], joiner) + self._joined(group[middle:], joiner)

    def _after(self, repeated: str) -> "_Cutter":
        """A cutter for parts that will each follow this text."""
        return _Cutter(self.count, self.room - self._size(repeated) - 1, self.depth + 1)

    def _fits(self, text: str) -> bool:
        return self._size(text) <= self.room

    def _size(self, text: str) -> int:
        floor = len(text) // _MAX_CHARACTERS_PER_TOKEN
        return floor if floor > self.room else max(floor, self.count(plain(text)))
