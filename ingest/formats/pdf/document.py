"""Put pages of words together as one text, with its headings, lists and tables."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from ingest.formats import writing
from ingest.formats.grids import Cell, Grids
from ingest.formats.pdf import aligned, headings, margins, ruled
from ingest.formats.pdf.headings import Outline
from ingest.formats.pdf.layout import Line, Sheet, Word, columns_of, lines_of, usual_size
from ingest.formats.pdf.paragraphs import Joiner, Paragraph, vocabulary_of
from ingest.formats.pdf.table import Table
from ingest.formats.writing import Block, Item
from knowledge.document import FROM_A_SCAN
from knowledge.text.markup import plain, sentences

_Part = Paragraph | Table
_ENDS_A_SENTENCE = re.compile(r"""[.!?:;。！？]["'”’)⁰¹²³⁴⁵⁶⁷⁸⁹]*$""")


def text_of(
    sheets: Sequence[Sheet], outline: Outline, *, has_pages: bool = True
) -> tuple[str, str]:
    """The document's Markdown, and its title if the first page shows one."""
    margins.remove_from(sheets)
    body_size = usual_size(word for sheet in sheets for word in sheet.words)
    joiner = Joiner(vocabulary_of(line for sheet in sheets for line in lines_of(sheet.words)))
    columns = [_columns(each, joiner) for each in sheets]
    pages = [[part for column in page for part in column] for page in columns]
    typeset = [[] if s.is_scan else _paragraphs(p) for s, p in zip(sheets, pages, strict=True)]
    headings.mark(typeset, outline, body_size)
    _mend_breaks([column for page in columns for column in page if column], joiner, body_size)
    writer = _Writer(joiner, sum(len(word.text) for sheet in sheets for word in sheet.words))
    for number, (sheet, parts) in enumerate(zip(sheets, pages, strict=True), 1):
        writer.add_page(parts, number if has_pages else None, is_scan=sheet.is_scan)
    opening = [each for page in typeset[:1] for each in page[:3] if each.level == 1]
    title = " ".join(plain(opening[0].text).split()) if opening else ""
    return writing.joined(writer.blocks), title


def _paragraphs(parts: Sequence[_Part]) -> list[Paragraph]:
    return [each for each in parts if isinstance(each, Paragraph)]


def _columns(sheet: Sheet, joiner: Joiner) -> list[list[_Part]]:
    """A page's columns of text. Most pages have one."""
    places = {id(word): n for n, column in enumerate(columns_of(sheet.words)) for word in column}
    boxed = ruled.take_tables(sheet)
    found = []
    for place in sorted(set(places.values())):
        lines = lines_of(each for each in sheet.words if places[id(each)] == place)
        pieces = list(aligned.lines_and_tables(lines, sheet.across))
        for table in (each for each in boxed if places[id(each.words[0])] == place):
            below = (at for at, each in enumerate(pieces) if _top(each) > table.top)
            pieces.insert(next(below, len(pieces)), table)
        columns: list[list[Line | Table]] = [[]]
        for before, piece in zip([*pieces[:1], *pieces], pieces, strict=False):
            if isinstance(piece, Line) and _top(piece) < _top(before) - piece.main.size:
                columns.append([])  # `prose` has found a short one.
            columns[-1].append(piece)
        found += [list(_parts(each, joiner)) for each in columns]
    return found


def _parts(pieces: Sequence[Line | Table], joiner: Joiner) -> Iterator[_Part]:
    for _, run in groupby(pieces, type):
        some = list(run)
        yield from joiner.paragraphs([each for each in some if isinstance(each, Line)])
        yield from (each for each in some if isinstance(each, Table))


def _top(piece: Line | Table) -> float:
    return piece.top if isinstance(piece, Table) else piece.main.baseline


def _mend_breaks(columns: Sequence[Sequence[_Part]], joiner: Joiner, body_size: float) -> None:
    """Finish each sentence where it began, and give a table that goes on its header again."""
    for before, after in pairwise(columns):
        # Footnotes stand between the two halves.
        main = (p for p in reversed(before) if isinstance(p, Table) or p.size > body_size * 0.92)
        last, first = next(main, before[-1]), after[0]
        if isinstance(last, Table) and isinstance(first, Table):
            _repeat_header(last, first)
        elif isinstance(last, Paragraph) and isinstance(first, Paragraph) and _is_cut(last, first):
            rest, *others = sentences(first.text)
            last.text, first.text = joiner.joined(last.text, rest.strip()), "".join(others)


def _is_cut(last: Paragraph, first: Paragraph) -> bool:
    if last.level or first.level or not last.text or _ENDS_A_SENTENCE.search(last.text[-9:]):
        return False
    if first.mark or abs(first.size - last.size) > last.size * 0.15:
        return False
    is_alike = first.lines[0].is_bold == last.lines[-1].is_bold
    return first.text[0].islower() or first.text[0].isdigit() or (last.is_full and is_alike)


def _repeat_header(begun: Table, rest: Table) -> None:
    def texts(row: Sequence[Sequence[Word]]) -> list[str]:
        return [" ".join(word.text for word in cell) for cell in row]

    header, top = begun.rows[0], rest.rows[0]
    is_new = _is_bold(top) and not _is_bold(begun.rows[-1])
    if len(header) == len(top) and texts(header) != texts(top) and not is_new:
        rest.rows.insert(0, header)


def _is_bold(row: Sequence[Sequence[Word]]) -> bool:
    return all(word.is_bold for cell in row for word in cell)


class _Writer:
    """Writes the pages in turn. Each opens with a heading, so that a citation can lead to it."""

    def __init__(self, joiner: Joiner, size: int) -> None:
        self.blocks: list[Block] = []
        self._joiner = joiner
        self._grids = Grids(size)
        self._heading: tuple[int, str] | None = None

    def add_page(self, parts: Sequence[_Part], number: int | None, *, is_scan: bool) -> None:
        parts = [each for each in parts if isinstance(each, Table) or each.text]
        anchor = f"page={number}" if number else ""
        if parts and not (isinstance(parts[0], Paragraph) and parts[0].level):
            level, words = self._heading or (6, f"Page {number}")
            if is_scan:
                level, words = 6, f"{f'Page {number}' if number else 'Picture'} {FROM_A_SCAN}"
            self.blocks += writing.heading(level if self._heading else 2, words, anchor)
        self.blocks += writing.with_lists(each for p in parts for each in self._part(p, anchor))

    def _part(self, part: _Part, anchor: str) -> Sequence[Block | Item]:
        if isinstance(part, Table):
            return self._grids.table(list(self._rows(part)))
        if part.level:
            self._heading = part.level, part.text
            return writing.heading(part.level, part.text, anchor)
        mark, _, rest = part.text.partition(" ")
        if part.mark and mark.lstrip("\\") == part.mark:
            is_bullet = len(part.mark) == 1
            return [Item(round(part.lines[0].left / 12), "-" if is_bullet else mark, rest)]
        is_bold = all(each.is_bold for each in part.lines)
        return writing.paragraphs(writing.bold(part.text) if is_bold else part.text)

    def _rows(self, table: Table) -> Iterator[list[Cell]]:
        has_header = _is_bold(table.rows[0]) and not _is_bold(table.rows[-1])
        for at, row in enumerate(table.rows):
            cells = []
            for _, alike in groupby(row, lambda cell: id(cell) if cell else object()):
                words, *others = alike
                is_header = has_header and at < 2 and _is_bold(row)
                cells.append(Cell(self._content(words), 1 + len(others), 1, is_header))
            yield cells

    def _content(self, words: Sequence[Word]) -> list[Block]:
        text = ""
        for line in lines_of(words):
            text = self._joiner.joined(text, line.text)
        return writing.paragraphs(writing.bold(text) if _is_bold([words]) else text)
