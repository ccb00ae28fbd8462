"""Write Markdown. Every reader builds its page from these pieces, so all pages read alike."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal
from urllib.parse import quote

from ingest.formats import tables
from knowledge.text.markup import GIVEN_ANCHOR

_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e|ème|º|ª|o|a")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# A raised figure after a number is a footnote mark, unless it makes a power of ten.
_MARK_ON_A_NUMBER = re.compile(r"(?<=\d)(?<![\s(×x*·]10)(?<!^10)(?=[⁰¹²³⁴⁵⁶⁷⁸⁹])")
_MAY_BE_MARKUP = re.compile(r"[\\*_`~\]&]")
_ALWAYS_MARKUP = re.compile(r"\\(?=[!-/:-@\[-`{-~])|(?<=\])\(|~(?=~)|&(?=#?\w{1,31};)")
_IN_PAIRS = {
    "*": re.compile(r"\*(?=\S)"),
    "_": re.compile(r"(?<!\w)_+(?=[^\s_])"),
    "`": re.compile("`"),
}
_OPENS_A_BLOCK = re.compile(
    r"^(?=#{1,6}(?: |$)|>|```[^`]*$|~~~|[-=_ ]+$|<(?:[!?]|(?:script|pre|style|textarea)(?![\w-])))",
    re.M | re.I,
)
_BOLD_LINE = re.compile(r"\*\*((?:(?!\*\*).){1,150})(?<![.!])\*\*:?")
_MARKDOWN_MARK = re.compile(r"-|\d{1,9}[.)]")
_TYPED_MARK = re.compile(r"\W|\(?\w{1,3}[.)]|[\d.]{1,9}|\[.\]")
_KINDS_OF_HINT = re.compile(r"(?i)note|tip|info|warning|danger|caution|important|success|example")
_MAX_LEVELS = 12


@dataclass(frozen=True, slots=True)
class Block:
    """A finished block of Markdown."""

    kind: Literal["paragraph", "heading", "list", "table", "code", "quote", "rule"]
    text: str
    on_one_line: str = ""
    """How it reads inside a table's cell, where that differs from its text."""
    columns: tuple[str, ...] = ()
    """Of a typed line, what stands between its tabs."""


@dataclass(frozen=True, slots=True)
class Item:
    """A list's item, from a format that gives its depth and does not nest it."""

    level: int
    mark: str
    """As it is shown: "-" for any bullet, or such as "3." or "(b)"."""
    text: str


RULE = Block("rule", "---", " ")


def escaped(text: str) -> str:
    """Keep text from being taken for markup. Marks that cannot form a pair stay as they are."""
    if not _MAY_BE_MARKUP.search(text):
        return text
    text = _ALWAYS_MARKUP.sub(r"\\\g<0>", text)
    for mark, opening in _IN_PAIRS.items():
        if text.count(mark) > 1:
            text = opening.sub(lambda run: f"\\{run[0][0]}" * len(run[0]), text)
    return text


def raised(text: str) -> str:
    """A superscript, written so that it never runs into the number or word before it."""
    words = text.strip()
    if re.fullmatch(r"[-+−]?[\d, ]+", words):
        return text.translate(_RAISED)
    if words[:1].isalnum() and not (_ORDINAL.fullmatch(words) and words != "a"):
        return text.replace(words, f"^{words}", 1)
    return text


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def bold(text: str) -> str:
    words = text.replace("**", "").strip()
    return _with_spaces_of(text, f"**{words}**") if words and "\n" not in words else text


def code(text: str) -> str:
    words = " ".join(text.split())
    ticks = "`" * (_longest_run_of_ticks(words) + 1)
    padding = " " if "`" in words else ""
    return _with_spaces_of(text, f"{ticks}{padding}{words}{padding}{ticks}") if words else text


def link(label: str, url: str) -> str:
    """A link, or just its label if the address leads to no page."""
    words = " ".join(label.split())
    if not words or not url or re.match(r"(?i)\s*(javascript|data|vbscript):", url):
        return label
    if re.fullmatch("[⁰¹²³⁴⁵⁶⁷⁸⁹]+", words):  # A footnote's mark.
        return label
    address = quote(url.strip(), safe="%/:?#@!$&'*+,;=", errors="replace")
    return _with_spaces_of(label, f"[{words}]({address})")


def paragraphs(text: str) -> list[Block]:
    """Inline Markdown as paragraphs. An empty line ends one."""
    lines = (" ".join(line.split()) for line in _MARK_ON_A_NUMBER.sub(" ", text).split("\n"))
    runs = ("\n".join(run) for is_text, run in groupby(lines, bool) if is_text)
    return [Block("paragraph", _OPENS_A_BLOCK.sub(r"\\", run), run) for run in runs]


def heading(level: int, text: str, anchor: str = "") -> list[Block]:
    words = " ".join(_MARK_ON_A_NUMBER.sub(" ", text).split())
    given = f" {{#{quote(anchor, safe='%=', errors='replace')}}}"
    if not anchor or GIVEN_ANCHOR.search(words):
        given = ""
    return [Block("heading", f"{'#' * min(level, 6)} {words}{given}", words)] if words else []


def code_block(text: str, language: str = "") -> list[Block]:
    if not text.strip():
        return []
    fence = "`" * max(3, _longest_run_of_ticks(text) + 1)
    lines = text.strip("\n")
    return [Block("code", f"{fence}{language}\n{lines}\n{fence}", code(lines))]


def list_of(items: Iterable[tuple[str, Sequence[Block]]]) -> list[Block]:
    """A list, from each item's mark and content."""
    written, flat = [], []
    for mark, content in items:
        if content := [each for each in content if each is not RULE]:
            written.append(_item(mark, _inside_an_item(content)))
            flat.append(f"{'' if mark == '-' else mark} {on_one_line(content)}".strip())
    return [Block("list", "\n".join(written), "; ".join(flat))] if written else []


def with_lists(parts: Iterable[Block | Item]) -> list[Block]:
    """Gather each run of items into a list, and lines that tabs set in columns into a table."""
    found: list[Block] = []
    for is_list, run in groupby(parts, lambda part: isinstance(part, Item)):
        some = list(run)
        if is_list:
            found += _nested([each for each in some if isinstance(each, Item)], _MAX_LEVELS)
            continue
        blocks = (each for each in some if isinstance(each, Block))
        for is_tabbed, lines in groupby(blocks, lambda each: bool(each.columns)):
            alike = list(lines)
            found += _tabbed(alike) if is_tabbed else alike
    return found


def typed(text: str) -> list[Block]:
    """As `paragraphs`, for a word processor's paragraph, in which tabs may part columns."""
    found = paragraphs(text)
    columns = tuple(on_one_line(paragraphs(each)) for each in text.replace("**", "").split("\t"))
    filled = list(filter(None, columns))
    has_columns = len(filled) > 1 and not _TYPED_MARK.fullmatch(filled[0]) and "\n" not in text
    return [replace(each, columns=columns) for each in found] if has_columns else found


def quoted(content: Sequence[Block]) -> list[Block]:
    if any(each.kind in ("heading", "table") for each in content):  # A quote would bury these.
        return list(content)
    lines = (f"> {line}".rstrip() for line in joined(content).split("\n"))
    return [Block("quote", "\n".join(lines), on_one_line(content))] if content else []


def callout(label: str, content: Sequence[Block]) -> list[Block]:
    """A hint or a warning. Its label opens its first paragraph, so the two are quoted together."""
    label = label.replace("**", "").strip().rstrip(":")
    if not label or not content:
        return [*paragraphs(label), *content]
    colon = "" if label.endswith(("?", "!", ".")) else ":"
    # A title such as "Interns only" may limit all that is under it, so each paragraph takes it.
    reach = 1 if _KINDS_OF_HINT.fullmatch(label) or len(label) > 80 else len(content)
    found = [] if content[0].kind == "paragraph" else paragraphs(f"{label}:")
    for at, each in enumerate(content):
        is_labelled = at < reach and each.kind == "paragraph"
        found += paragraphs(f"**{label}{colon}** {each.text}") if is_labelled else [each]
    return found


def labelled(label: str, content: Sequence[Block]) -> list[Block]:
    """A tab, or a part that folds away: a section under a bold line, which a rule ends.

    Its own headings take up the label, so that none of its text is ever found without it.
    """
    label = " ".join(label.replace("**", "").split()).rstrip(":.!")
    if not label or not content:
        return [*paragraphs(label), *content]
    found: list[Block] = []
    is_under_a_label = False
    for each in content:
        bold_line = _BOLD_LINE.fullmatch(each.text) if each.kind == "paragraph" else None
        if each.kind == "heading" or bold_line:
            own = bold_line[1] if bold_line else each.on_one_line
            found += paragraphs(bold(f"{label}: {own}"))
        elif each is not RULE:
            found += [each] if is_under_a_label else [*paragraphs(bold(label)), each]
        is_under_a_label = each is not RULE
    return [*found, RULE]


def joined(blocks: Iterable[Block]) -> str:
    return "\n\n".join(each.text for each in _without_idle_rules(blocks))


def on_one_line(blocks: Iterable[Block]) -> str:
    return " ".join(" ".join(each.on_one_line or each.text for each in blocks).split())


def _without_idle_rules(blocks: Iterable[Block]) -> Iterator[Block]:
    """Keep a rule only between two blocks, of which the second is no heading."""
    has_begun = is_due = False
    for each in blocks:
        if each is RULE:
            is_due = has_begun
            continue
        if is_due and each.kind != "heading":
            yield RULE
        yield each
        has_begun, is_due = True, False


def _tabbed(lines: Sequence[Block]) -> Sequence[Block]:
    """People press the tab key once for each column, or as often as it takes to line them up."""
    for rows in ([[*filter(None, each.columns)] for each in lines], [[*e.columns] for e in lines]):
        if len(rows) > 1 and len(set(map(len, rows))) == 1:
            header = [[""]] if tables.has_no_header(rows) else []
            return [Block("table", tables.table([*header, *rows]), on_one_line(lines))]
    return lines


def _nested(items: Sequence[Item], levels: int) -> list[Block]:
    families: list[list[Item]] = []
    for each in items:
        if families and levels and each.level > families[-1][0].level:
            families[-1].append(each)
        else:
            families.append([each])
    return list_of(
        (first.mark, [*paragraphs(first.text), *_nested(below, levels - 1)])
        for first, *below in families
    )


def _item(mark: str, text: str) -> str:
    """Markdown knows only bullets and figures. Any other mark goes after a bullet."""
    if not _MARKDOWN_MARK.fullmatch(mark):
        mark, text = "-", f"{escaped(mark)} {text}"
    indent = " " * (len(mark) + 1)
    return f"{mark} " + re.sub(r"\n(?=[^\n])", f"\n{indent}", text)


def _inside_an_item(content: Sequence[Block]) -> str:
    """Only a list that starts with a bullet or with 1 may follow a line directly."""
    gaps = ("\n" if each.text.startswith(("- ", "1. ")) else "\n\n" for each in content)
    return "".join(gap + each.text for gap, each in zip(gaps, content, strict=True)).lstrip("\n")


def _with_spaces_of(original: str, written: str) -> str:
    before = original[: len(original) - len(original.lstrip())]
    return before + written + original[len(original.rstrip()) :]


def _longest_run_of_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
