"""CommonMark, with the syntax that MkDocs, Docusaurus, MDX, Obsidian and GitHub add to it."""

import re
from functools import cache
from html import escape
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline

from ingest.formats import WIKILINK, writing
from ingest.formats.markdown import containers, tags
from knowledge.errors import FormatError

_MAX_NESTING = 60
_LONGEST_SCRIPT = 200  # Lines.
_INDENTED = re.compile(r"""(!!!|\?\?\?\+?|===[+!]{0,2}) *([\w -]*?) *(?:["“'](.*)["”'])?""")
_FENCED = re.compile(r"(?::{3,}|/{3,}) *\{?([\w-]*)\}?(?: *\|? *(.*))?")
_SCRIPT = re.compile(
    r"""import\s+(?:["']|[\w{*][^.]{0,500}?\sfrom\s+["'])|export\s+(?:const|default|function|let)\s"""
)
_CALLOUT = re.compile(r"\[!([\w-]+)\][+-]? *(.*)\n?")
_WIKILINK = re.compile(r"(!?)\[\[(?![ :])([^\[\]\n]{1,400})\]\](?!\()")
_FOOTNOTE = re.compile(r"\[\^([^\]\s]{1,50})\]")
_HIGHLIGHT = re.compile(r"(?<![\w=])==(?=\w)([^=\n]{1,500})(?<=\S)==(?!=)|\{\+\+(.{1,500}?)\+\+\}")
_RAISED = re.compile(r"\^(\d{1,3})\^")
_NO_PAGE = re.compile(
    r"_*TOC_*|.*\.(?:png|jpe?g|gif|svg|webp|bmp|mp[34]|excalidraw)(?:\|.*)?", re.I
)
# Authors indent what is inside their tags, and do not mean it as code.
_INDENTS_INSIDE_TAGS = re.compile(r"^[ \t]{0,40}<[^/\n].{0,500}> {0,9}\n{1,3}(?: {4}|\t)", re.M)


def render(markdown: str) -> str:
    parser = _parser(has_indented_code=not _INDENTS_INSIDE_TAGS.search(markdown))
    tokens = parser.parse(markdown)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):  # The parser drops what is deeper.
        raise FormatError(f"its lists or quotes are nested more than {_MAX_NESTING // 2} deep")
    return str(parser.renderer.render(tokens, parser.options, {}))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        """Every link is one. Those that lead to no page are dropped when the HTML is read."""
        return True

    def normalizeLink(self, url: str) -> str:  # noqa: N802
        """That, too, is left for later. The library's own way is not safe among threads."""
        return url

    normalizeLinkText = normalizeLink  # type: ignore[assignment]  # noqa: N815


@cache
def _parser(*, has_indented_code: bool) -> MarkdownIt:
    parser = _Parser("commonmark", {"maxNesting": _MAX_NESTING, "breaks": True, "html": False})
    parser.enable(["table", "strikethrough"]).disable([] if has_indented_code else ["code"])
    for rule in (tags.raw_element, tags.line_of_tags, _indented_container, _container_fence):
        interrupts = ["paragraph", "reference", "blockquote", "list"]
        parser.block.ruler.before("table", rule.__name__, rule, {"alt": interrupts})
    parser.block.ruler.before("table", "script", _script)
    parser.inline.ruler.after("autolink", "tag", tags.inline_tag)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.before("link", "footnote", _footnote)
    parser.core.ruler.after("block", "callouts", _callouts)
    parser.core.ruler.push("settle", tags.settle)
    parser.core.ruler.push("highlights", _highlights)
    parser.parse("- a [b]\n\n> c\n\n[d]: e")  # Its first use fills tables, which threads share.
    return parser


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()


def _html(state: StateBlock, html: str) -> None:
    state.push("html_block", "", 0).content = html


def _indented_container(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """MkDocs: `!!! note "Title"` or `=== "Tab"`, above an indented body."""
    line = _line(state, start)
    if state.is_code_block(start) or len(line) > 300 or not (found := _INDENTED.fullmatch(line)):
        return False
    mark, kind, title = found[1], found[2].partition(" ")[0], found[3] or ""
    if not (title if mark.startswith("=") else kind):
        return False
    if silent:
        return True
    last, own = start + 1, state.sCount[start]
    while last < end and (state.isEmpty(last) or state.sCount[last] > own + 1):
        last += 1
    title = title or found[2].partition(" ")[2].removeprefix("inline").removeprefix(" end")
    is_section = mark != "!!!" and title
    _html(state, containers.tab(title) if is_section else containers.callout(kind, title))
    outer = state.blkIndent
    indents = (state.sCount[n] for n in range(start + 1, last) if not state.isEmpty(n))
    state.blkIndent, state.level = min(indents, default=outer), state.level + 1
    state.md.block.tokenize(state, start + 1, last)
    state.blkIndent, state.level, state.line = outer, state.level - 1, last
    _html(state, containers.CLOSING)
    return True


def _container_fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Docusaurus, VitePress and others: `:::tip[Title]` opens one, and `:::` closes it."""
    line = _line(state, start)
    if state.is_code_block(start) or len(line) > 300 or not (found := _FENCED.fullmatch(line)):
        return False
    kind, title = found[1], (found[2] or "").strip()
    if (line.startswith("/") and kind and not containers.is_one(kind)) or (title and not kind):
        return False
    if not silent:
        given = containers.arguments(title) if title.startswith("{") else {}
        title = containers.title_in(given) if given else title.removeprefix("[").partition("]")[0]
        opening = containers.callout(kind if containers.is_one(kind) else "", title)
        _html(state, opening if kind else containers.CLOSING)
        state.line = start + 1
    return True


def _script(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """MDX: imports and exports, up to the next empty line."""
    if state.level or state.tShift[start] or not _SCRIPT.match(state.src, state.bMarks[start]):
        return False
    last, depth = start, 0
    while last < min(end, start + _LONGEST_SCRIPT) and (depth > 0 or not state.isEmpty(last)):
        line = _line(state, last)
        depth += sum(map(line.count, "{(")) - sum(map(line.count, ")}"))
        last += 1
        if depth <= 0 and line.endswith((";", "'", '"')):
            break
    if depth > 0:  # It is no script after all.
        return False
    state.line = last
    return True


def _callouts(state: StateCore) -> None:
    """Obsidian and GitHub: a quote that opens with `[!NOTE] Title`."""
    is_callout: list[bool] = []
    for at, token in enumerate(state.tokens):
        if token.type == "blockquote_open":
            first = state.tokens[min(at + 2, len(state.tokens) - 1)]
            found = _CALLOUT.match(first.content) if first.type == "inline" else None
            is_callout.append(bool(found))
            if found:
                first.content = first.content[found.end() :]
                token.type, token.content = "html_block", containers.callout(found[1], found[2])
        elif token.type == "blockquote_close" and is_callout.pop():
            token.type, token.content = "html_block", containers.CLOSING


def _wikilink(state: StateInline, silent: bool) -> bool:
    if not (found := _WIKILINK.match(state.src, state.pos, state.posMax)):
        return False
    if not silent and not _NO_PAGE.fullmatch(found[2]):
        target, _, label = found[2].partition("|")
        label = label or target.partition("#^")[0].rpartition("/")[2].strip("#").replace("#", " › ")
        address = WIKILINK + quote(found[2], safe="", errors="replace")
        state.push("html_inline", "", 0).content = f'<a href="{address}">{escape(label)}</a>'
    state.pos = found.end()
    return True


def _footnote(state: StateInline, silent: bool) -> bool:
    found = _FOOTNOTE.match(state.src, state.pos, state.posMax)
    if not found or not re.fullmatch(r"\d+|[^\W\d][\w-]{2,}(?<!-.)", found[1]):
        return False  # Such as [^a-z], which is a pattern.
    if not silent:
        named = state.env.setdefault("footnotes", {})
        number = found[1] if found[1].isdigit() else named.setdefault(found[1], len(named) + 1)
        state.push("html_inline", "", 0).content = f"<sup>{number}</sup>"
    state.pos = found.end()
    return True


def _highlights(state: StateCore) -> None:
    for block in state.tokens:
        for token in block.children or ():
            if token.type == "text":
                token.content = _HIGHLIGHT.sub(lambda found: found[1] or found[2], token.content)
                token.content = _RAISED.sub(lambda found: writing.raised(found[1]), token.content)
