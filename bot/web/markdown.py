"""Markdown as HTML. Tags in it stay text, no picture loads, and the caller decides on each link."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import OptionsDict
from markupsafe import Markup, escape

from knowledge.text.markup import plain, sentences

_CITATION = re.compile(r"\[(\d{1,2})\]")
_CODE_SPAN = re.compile(r"`([^`]+)`")
_WORD = re.compile(r"[^\W_]+")
_LEAVES = ("http://", "https://", "mailto:")


def outside(address: str) -> str:
    """The address, if it is safe to follow and leads away from these pages. Otherwise empty."""
    return address if address.lower().startswith(_LEAVES) else ""


def answer(text: str, citations: Mapping[int, str] | None = None) -> Markup:
    """A reply of the bot. `citations` gives the address that each mark, such as [1], links to."""
    tokens = _parsed(text, outside)
    for token in tokens:
        if token.children and citations:
            token.children = list(_with_citations(token.children, citations))
    return _html(tokens, breaks=True)


def passage(text: str, address_of: Callable[[str], str], quote: str = "") -> Markup:
    """A page's text, in which the sentences and the table rows of `quote` are marked."""
    tokens, quoted = _parsed(text, address_of), _words(plain(quote))
    is_quoted_row = False
    for at, token in enumerate(tokens if quote else ()):
        if token.type == "tr_open":
            is_quoted_row = _words(" ".join(_cells(tokens, at))) in quoted
        if not token.children:
            continue
        said = _said(token.children)
        if tokens[at - 1].type in ("td_open", "th_open"):
            spans = [(0, len(said))] if is_quoted_row else []
        else:
            spans = _quoted_spans(said, quoted)
        token.children = list(_with_marks(token.children, spans))
    return _html(tokens, breaks=False)


def with_code(text: str) -> Markup:
    """A message in which only `this` has a meaning, since it may name any file or person."""
    parts = _CODE_SPAN.split(text)
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(each) if n % 2 else each for n, each in enumerate(parts))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:  # noqa: N802
        return True  # `_parsed` decides. A link that was refused here would show as raw Markdown.


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    # Its first use fills tables, and a second thread would find them half full.
    parser.parse("*a*")
    return parser


def _parsed(text: str, address_of: Callable[[str], str]) -> list[Token]:
    tokens = _parser().parse(text)
    for token in tokens:
        token.attrs.pop("style", None)  # The security policy allows none.
        if token.type.startswith("heading_"):  # It must not outrank the page's own.
            token.tag = "h4"
        if token.children:
            token.children = list(_with_safe_links(token.children, address_of))
    return tokens


def _html(tokens: Sequence[Token], *, breaks: bool) -> Markup:
    parser = _parser()
    options = OptionsDict({**parser.options, "breaks": breaks})  # type: ignore[typeddict-item]
    html = parser.renderer.render(tokens, options, {})
    # Every "<" of the text is escaped, so these are the renderer's own.
    html = html.replace("<table>", '<div class="scrolls" tabindex="0"><table>')
    return Markup(html.replace("</table>", "</table></div>").replace("<pre>", '<pre tabindex="0">'))


def _with_safe_links(tokens: Sequence[Token], address_of: Callable[[str], str]) -> Iterator[Token]:
    is_kept = False
    for token in tokens:
        if token.type == "image":
            yield Token("text", "", 0, content=token.content)
        elif token.type == "link_open":
            token.attrs = {"href": address_of(str(token.attrs["href"]))}
            if is_kept := bool(token.attrs["href"]):
                yield token
        elif token.type != "link_close" or is_kept:
            yield token


def _with_citations(tokens: Sequence[Token], citations: Mapping[int, str]) -> Iterator[Token]:
    def linked(mark: re.Match[str]) -> str:
        if (address := citations.get(int(mark[1]))) is None:
            return mark[0]
        return Markup('<a class="citation" href="{}">{}</a>').format(address, mark[0])

    is_in_a_link = False
    for token in tokens:
        if token.tag == "a":
            is_in_a_link = token.nesting > 0
        if token.type == "text" and not is_in_a_link:
            yield _raw(_CITATION.sub(linked, str(escape(token.content))))
        else:
            yield token


def _with_marks(tokens: Sequence[Token], spans: Sequence[tuple[int, int]]) -> Iterator[Token]:
    """`spans` are places in what `_said` gives. A mark never crosses another element."""
    start = 0
    for token in tokens:
        own = _said([token])
        cuts = {min(max(at - start, 0), len(own)) for span in spans for at in span}
        for first, last in pairwise(sorted({0, len(own), *cuts})):
            is_marked = any(a <= start + first < b for a, b in spans)
            kind = "code_inline" if token.type == "code_inline" else "text"
            piece = Token(kind, "", 0, content=own[first:last])
            yield from (_raw("<mark>"), piece, _raw("</mark>")) if is_marked else (piece,)
        if not own or token.type == "hardbreak":
            yield token
        start += len(own)


def _quoted_spans(said: str, quoted: str) -> list[tuple[int, int]]:
    spans, start = [], 0
    for sentence in sentences(said):
        if _words(sentence) in quoted:
            spans.append((start, start + len(sentence)))
        start += len(sentence)
    return spans


def _cells(tokens: Sequence[Token], row: int) -> Iterator[str]:
    while tokens[row].type != "tr_close":
        yield _said(tokens[row].children or ())
        row += 1


def _said(tokens: Sequence[Token]) -> str:
    return "".join(" " if each.type.endswith("break") else each.content for each in tokens)


def _words(text: str) -> str:
    """With a space at each end, so that only whole words are found in it."""
    return f" {' '.join(_WORD.findall(text))} "


def _raw(html: str) -> Token:
    return Token("html_inline", "", 0, content=html)
