"""HTML, parsed as a browser parses it, and without its navigation."""

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.formats import Page, timestamp, writing
from ingest.formats.html import confluence, dialects, stand_ins
from ingest.formats.html.convert import Converter, absolute
from ingest.formats.html.looks import Looks
from ingest.formats.text import decode
from knowledge.text.markup import plain

_NAVIGATION = (
    "nav, :is(aside, footer, header):not(:is(main, article, [role=main]) *, .callout), "
    "[role=navigation], [role=banner], [role=search], [role=contentinfo], "
    ".breadcrumb, .breadcrumbs, #breadcrumbs, .skip-link, "
    "div.sidebar, div.navbar, div.footer, div#sidebar, div#nav, div#footer"
)


def parse(data: bytes, url: str = "") -> Page:
    """Read a web page. If it has `noindex` or `nofollow`, its text or its links are left out."""
    text = decode(data)
    tree = LexborHTMLParser(text)
    dialects.make_plain(tree)
    facts = {
        (each.attrs.get("name") or each.attrs.get("property") or "").lower(): value.strip()
        for each in reversed(tree.css("meta"))
        if (value := each.attrs.get("content"))
    }
    robots = facts.get("robots", "").lower().replace("none", "noindex nofollow") if url else ""
    if url and (base := tree.css_first("base[href]")):
        url = absolute(url, base)
    links = () if "nofollow" in robots else (absolute(url, each) for each in tree.css("a[href]"))
    content = tree.css_first("main, [role=main]") or tree.body
    looks = Looks(tree)
    if is_exported := confluence.is_exported(tree):
        looks.hide(tree.css(confluence.AROUND_THE_TEXT))
    blocks, title = [], ""
    if content:
        # The first heading is the page's own name. A tab's title often adds the site's.
        header = _own_header(tree, looks)
        headings = filter(
            looks.is_displayed, [*content.css("h1"), *(header.css("h1") if header else ())]
        )
        if heading := next(headings, None):
            title = plain(writing.on_one_line(Converter(looks, len(text)).blocks(heading)))
        kept = {each.mem_id for each in (content, header) if each}
        looks.hide(each for each in tree.css(_NAVIGATION) if each.mem_id not in kept)
        is_above = header and content.tag != "body" and not content.css_first("h1")
        converter = Converter(looks, len(text), url)
        blocks = [
            *(converter.blocks(header) if header and is_above else ()),
            *converter.blocks(content),
        ]
    tab = tree.css_first("title")
    title = title or (" ".join(tab.text().split()) if tab else "")
    is_a_shell = stand_ins.is_a_shell(tree, [e.text for e in blocks if e.kind != "heading"])
    markdown = "" if is_a_shell else writing.joined(blocks)
    canonical = tree.css_first("link[rel=canonical i]")
    page = Page(
        "" if "noindex" in robots else markdown,
        title,
        facts.get("author", ""),
        timestamp(facts.get("article:modified_time") or facts.get("last-modified")),
        links=tuple(links),
        labels=tuple(each.text().strip() for each in tree.css(".md-tags .md-tag")),
        is_noindex="noindex" in robots,
        unread=("what its scripts would show",) if is_a_shell else (),
        moved_to=stand_ins.refresh_target(tree),
        canonical=absolute(url, canonical) if canonical else "",
        is_sign_in=bool(content and stand_ins.is_sign_in(content, looks, title, markdown)),
    )
    return confluence.with_its_facts(page, tree) if is_exported else page


def to_markdown(text: str, url: str = "", *, without: str = "", dead_links: str = "") -> str:
    """Convert all of some HTML, except what the selector `without` matches.

    Links become absolute, against `url`. A heading's id becomes its {#anchor}.
    The links that the selector `dead_links` matches are read as text.
    """
    tree = LexborHTMLParser(text)
    dialects.make_plain(tree)
    for each in tree.css(dead_links) if dead_links else ():
        each.attrs["href"] = ""
    looks = Looks(tree)
    looks.hide(tree.css(without) if without else [])
    return writing.joined(Converter(looks, len(text), url).blocks(tree.body)) if tree.body else ""


def _own_header(tree: LexborHTMLParser, looks: Looks) -> LexborNode | None:
    """A header that holds the page's only main heading is about the page, and not its site."""
    headings = tree.css("h1")
    if len(headings) != 1 or headings[0].css_first("a[href]:not([href^='#'])"):
        return None  # A site's name links to its home page.
    return next(
        (e for e in tree.css("header") if e.css_first("h1") and looks.is_displayed(e)), None
    )
