"""Rich Text Format. The libraries for it keep hidden and struck text, and lose the tables."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ingest.formats import Page, spans, writing
from ingest.formats.grids import Grids
from ingest.formats.rtf.table import Table
from ingest.formats.spans import Position, Span
from ingest.formats.writing import Block, Item
from knowledge.errors import FormatError

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,9})? ?|\\(?P<sign>[^a-zA-Z'])|(?P<brace>[{}])"
    rb"|(?P<text>(?:[^\\{}\r\n]++|\\'[0-9a-fA-F]{2}|[\r\n]++)++)"
)
_CHARACTERS = {
    "tab": "\t",
    "line": "\n",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "emspace": " ",
    "enspace": " ",
    "~": " ",
    "_": "-",
    "\\": "\\",
    "{": "{",
    "}": "}",
    "nestcell": ", ",
    "nestrow": "; ",
}
_NOT_SHOWN = re.compile(
    r"colortbl|stylesheet|info|pict|(?:header|footer)[lrf]?|nonshppict|nonesttables|a?ftnsepc?"
    r"|annotation|xe|tc|sn|sv|fldinst|listtable|objdata"
)
_MARKS = ("listtext", "pntext")
_OPTIONAL_BUT_SHOWN = ("footnote", "fldinst", "shpinst", "nesttableprops")
_SWITCHES = {"v": "is_hidden", "deleted": "is_deleted", "b": "is_bold"}
_POSITIONS: dict[str, Position] = {"super": "raised", "sub": "lowered", "nosupersub": "normal"}
_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 177: 1255, 178: 1256}
_CODE_PAGES |= {186: 1257, 204: 1251, 222: 874, 238: 1250}
_HEADING_STYLE = re.compile(rb"(?i)\{\\s(\d{1,4})[^{};]{0,999}? (?:heading ([1-9])|title);")
_STYLES_WITHIN = 200_000
_MAX_DEPTH = 500


@dataclass(frozen=True)
class _State:
    """What holds until the end of the present group."""

    place: str = "body"
    """Where text goes: "body", "mark", "note", "fonts", "link" or "nowhere"."""
    is_hidden: bool = False
    is_struck: bool = False
    is_deleted: bool = False
    is_bold: bool = False
    position: Position = "normal"
    font: int = 0
    stand_ins: int = 1
    """How many plain characters follow each Unicode one, for older readers."""
    url: str = ""

    @property
    def is_shown(self) -> bool:
        return not (self.is_hidden or self.is_struck or self.is_deleted)


@dataclass
class _Paragraph:
    spans: list[Span] = field(default_factory=list)
    mark: str = ""
    notes: list[Span] = field(default_factory=list)


def parse(data: bytes) -> Page:
    if not data.lstrip().startswith(b"{\\rtf"):
        raise ValueError("not RTF")
    return Page(writing.joined(_Reader(len(data)).blocks(data)))


def _tokens(data: bytes) -> Iterator[re.Match[bytes]]:
    at = 0
    while token := _TOKEN.search(data, at):
        at = token.end() + (max(int(token["number"] or 0), 0) if token["word"] == b"bin" else 0)
        yield token


class _Reader:
    def __init__(self, size: int) -> None:
        self._grids = Grids(size)
        self._states = [_State()]
        self._encoding = "cp1252"
        self._font_encodings: dict[int, str] = {}
        self._to_skip = self._note_count = 0
        self._is_optional = self._is_in_table = False
        self._paragraph, self._heading, self._level = _Paragraph(), 0, 0
        self._done: list[Block | Item] = []
        self._cell: list[Block | Item] = []
        self._table = Table()
        self._heading_styles: dict[int, int] = {}

    def blocks(self, data: bytes) -> list[Block]:
        for style, level in _HEADING_STYLE.findall(data[:_STYLES_WITHIN]):
            self._heading_styles[int(style)] = int(level or 1)
        for token in _tokens(data):
            if token["brace"] == b"{":
                self._states.append(self._states[-1])
                if len(self._states) > _MAX_DEPTH:
                    raise FormatError(f"its groups are nested more than {_MAX_DEPTH} deep")
            elif token["brace"]:
                self._states.pop()
                if len(self._states) <= 1:
                    break
            elif token["text"]:
                self._text(token["text"])
            else:
                word = (token["word"] or token["sign"]).decode("latin-1")
                self._control(word, int(token["number"] or 1))
        else:
            raise FormatError("it is cut short")
        self._is_in_table = False
        self._end_paragraph()
        return writing.with_lists(self._done)

    def _set(self, **changes: object) -> None:
        self._states[-1] = replace(self._states[-1], **changes)  # type: ignore[arg-type]

    def _control(self, word: str, number: int) -> None:
        place, was_optional, self._is_optional = (
            self._states[-1].place,
            self._is_optional,
            word == "*",
        )
        if word == "shptxt" and place == "shape":
            self._set(place="body")
        elif place == "nowhere":
            return
        elif word in ("fonttbl", "fldinst", "shpinst"):
            self._set(place={"fonttbl": "fonts", "fldinst": "link", "shpinst": "shape"}[word])
        elif _NOT_SHOWN.fullmatch(word) or (was_optional and word not in _OPTIONAL_BUT_SHOWN):
            self._set(place="nowhere")
        elif word in _MARKS or word == "footnote":
            self._set(place="note" if word == "footnote" else "mark", position="normal")
        elif word in _CHARACTERS:
            self._add(_CHARACTERS[word])
        elif word == "u":
            self._add(chr(number % 0x10000))
            self._to_skip = self._states[-1].stand_ins
        elif word == "chftn":
            self._note_count += place == "body"
            self._add(str(self._note_count), "raised")
        elif not self._style(word, number) and place == "body":
            self._structure(word, number)
        elif word == "par":
            self._add(" ")

    def _style(self, word: str, number: int) -> bool:
        """Apply a word that sets how text looks or is encoded. False if it is another."""
        if word in _SWITCHES or word in ("strike", "striked"):
            self._set(**{_SWITCHES.get(word, "is_struck"): bool(number)})
        elif word in _POSITIONS or word == "up":
            self._set(position=_POSITIONS.get(word, "raised" if number else "normal"))
        elif word == "plain":
            old = self._states[-1]
            self._states[-1] = _State(old.place, stand_ins=old.stand_ins, url=old.url)
        elif word in ("f", "uc"):
            self._set(**{"font" if word == "f" else "stand_ins": number})
        elif word == "fcharset" and number in _CODE_PAGES:
            self._font_encodings[self._states[-1].font] = f"cp{_CODE_PAGES[number]}"
        elif word == "ansicpg":
            with suppress(LookupError):
                self._encoding = codecs.lookup(f"cp{number}").name
        else:
            return False
        return True

    def _structure(self, word: str, number: int) -> None:
        match word:
            case "par" | "\n" | "\r" | "sect" | "page":
                self._end_paragraph()
            case "pard":
                self._is_in_table, self._heading, self._level = False, 0, 0
            case "intbl":
                self._is_in_table = True
            case "outlinelevel":
                self._heading = number + 1 if 0 <= number < 9 else 0
            case "s":
                self._heading = self._heading_styles.get(number, 0)
            case "ilvl":
                self._level = number
            case "cell":
                self._is_in_table = True
                self._end_paragraph()
                self._table.add_cell(writing.with_lists(self._cell))
                self._cell = []
            case _:
                self._table.control(word, number)

    def _text(self, written: bytes) -> None:
        state = self._states[-1]
        if state.place in ("nowhere", "fonts", "shape"):
            return
        data = re.sub(rb"\\'(..)|[\r\n]", lambda m: bytes.fromhex((m[1] or b"").decode()), written)
        data, self._to_skip = data[self._to_skip :], 0
        text = data.decode(self._font_encodings.get(state.font, self._encoding), errors="replace")
        if state.place != "link":
            self._add(text)
        elif link := re.search(r'HYPERLINK\s+"([^"]+)"', text):
            field_depth = max(at for at, each in enumerate(self._states) if each.place != "link")
            self._states[field_depth] = replace(self._states[field_depth], url=link[1])

    def _add(self, text: str, position: Position | None = None) -> None:
        state, paragraph = self._states[-1], self._paragraph
        if state.place == "mark":
            paragraph.mark += text
        elif state.is_shown and state.place in ("body", "note"):
            span = Span(text, state.is_bold, position or state.position, state.url)
            (paragraph.spans if state.place == "body" else paragraph.notes).append(span)

    def _end_paragraph(self) -> None:
        paragraph, self._paragraph = self._paragraph, _Paragraph()
        if not self._is_in_table and (rows := self._table.take_rows()):
            self._done += self._grids.table(rows)
        # A character beyond the first 65,536 is written as its two halves.
        text = (
            spans.line(paragraph.spans)
            .encode("utf-16", "surrogatepass")
            .decode("utf-16", "replace")
        )
        mark = paragraph.mark.strip()
        mark = mark if re.search(r"\d|\w[.)]", mark) else "-" if mark else ""
        found = self._cell if self._is_in_table else self._done
        if self._heading:
            found += writing.heading(self._heading, f"{mark.strip('-')} {text.replace('**', '')}")
        else:
            found += [Item(self._level, mark, text)] if mark else writing.typed(text)
        found += writing.paragraphs(spans.line(paragraph.notes))
