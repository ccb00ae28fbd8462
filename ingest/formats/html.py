"""HTML as Markdown, without its navigation."""

import re
from typing import Any
from urllib.parse import quote, urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from ingest.formats import Page, tables, timestamp
from ingest.formats.text import decode

HEADINGS = ["h1", "h2", "h3", "h4", "h5", "h6"]

_NEVER_TEXT = "script, style, template, noscript, svg, iframe, head, title, select, [hidden]"
_NAVIGATION = (
    "nav, aside:not(main aside, article aside), footer:not(main footer, article footer), "
    "header:not(main header, article header), [role=navigation], [role=banner], [role=search], "
    "[role=contentinfo], [aria-hidden=true], .breadcrumb, .breadcrumbs, .headerlink, .hash-link, "
    "div.sidebar, div.navbar, div.footer, div#sidebar, div#nav, div#footer, .skip-link"
)
_MAX_SPAN = 100


def read(html: str) -> BeautifulSoup:
    return BeautifulSoup(html, "html.parser")


def parse(data: bytes, url: str = "") -> Page:
    """Read a web page. If it has `noindex` or `nofollow`, its text or its links are left out."""
    soup = read(decode(data))

    def meta(*names: str) -> str:
        found = (
            soup.find("meta", attrs={key: name}) for name in names for key in ("name", "property")
        )
        return next((str(each.get("content", "")).strip() for each in found if each), "")

    author, modified = meta("author"), meta("article:modified_time", "last-modified")
    robots = meta("robots").lower().replace("none", "noindex nofollow") if url else ""
    if url and (base := soup.select_one("base[href]")):
        url = _absolute(url, base)
    links = (
        ()
        if "nofollow" in robots
        else tuple(_absolute(url, each) for each in soup.select("a[href]"))
    )
    tab = soup.title.get_text(" ", strip=True) if soup.title else ""
    content = soup.select_one("main, [role=main]") or soup
    # The first heading is the page's own name. A tab's title often adds the site's.
    heading = content.find("h1")
    for link in heading.select(".headerlink, .hash-link") if heading else ():
        link.decompose()
    title = " ".join(heading.get_text().split()) if heading else tab
    for each in content.select(_NAVIGATION):
        each.extract()
    markdown = "" if "noindex" in robots else to_markdown(content, url)
    return Page(markdown, title, author, timestamp(modified), links=links)


def to_markdown(root: Tag, url: str = "") -> str:
    """Convert parsed HTML.

    Links become absolute, against `url`. A heading's id becomes its {#anchor}.
    """
    for each in root.select(_NEVER_TEXT):
        each.extract()
    for link in root.select("a[href]"):
        link["href"] = _absolute(url, link)
    return re.sub(r"\n{3,}", "\n\n", _Converter().convert_soup(root)).strip()


def _absolute(url: str, link: Tag) -> str:
    try:
        return quote(urljoin(url, str(link["href"]).strip()), safe="%/:?#@!$&'*+,;=")
    except ValueError:
        return ""


class _Converter(MarkdownConverter):
    def __init__(self) -> None:
        super().__init__(
            heading_style="ATX",
            bullets="-",
            escape_underscores=False,
            escape_asterisks=False,
            autolinks=False,
        )

    def convert_hN(self, n: int, el: Tag, text: str, parent_tags: Any) -> str:  # noqa: N802
        words = " ".join(text.split())
        if "_inline" in parent_tags or not words:
            return f" {words} "
        named = (
            el
            if el.get("id")
            else el.select_one(".mw-headline[id]") or el.select_one("[id], a[name]")
        )
        if not named and el.parent and el.parent.name == "section" and el.parent.get("id"):
            named = el.parent
        anchor = quote(str(named.get("id") or named.get("name")), safe="%") if named else ""
        return f"\n\n{'#' * min(n, 6)} {words}{f' {{#{anchor}}}' if anchor else ''}\n\n"

    def convert_pre(self, el: Tag, text: str, parent_tags: Any) -> str:
        code = text.strip("\n")
        if "_inline" in parent_tags:
            return f" `{' '.join(code.replace('`', '').split())}` "
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`+", code)), 0)
        language = re.search(
            r"language-(\w+)", str([el.get("class"), el.code and el.code.get("class")])
        )
        return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n" if code else ""

    def convert_img(self, el: Tag, text: str, parent_tags: Any) -> str:
        return ""

    def convert_dt(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n\n**{text.strip().rstrip(':')}:**\n" if text.strip() else ""

    def convert_dd(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"{text.strip()}\n"

    def convert_summary(self, el: Tag, text: str, parent_tags: Any) -> str:
        return f"\n\n{text.strip()}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: Any) -> str:
        el["data-text"] = text  # Its table lays it out, once every span is known.
        return f"{text}\n\n"

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: Any) -> str:
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: Any) -> str:
        rows = _grid([row for row in el.find_all("tr") if row.find_parent("table") is el])
        if not rows or (
            len(rows) == 1 or (max(map(len, rows)) == 1 and not el.th)
        ):  # It only lays things out.
            return f"\n\n{text}\n\n"
        if "_inline" in parent_tags:
            return " " + "; ".join(", ".join(filter(None, row)) for row in rows) + " "
        caption = el.caption.get_text(" ", strip=True).rstrip(":") if el.caption else ""
        lead = f"{caption}:" if caption else ""
        return f"\n\n{lead}\n\n{tables.table(rows)}\n\n"


def _grid(rows: list[Tag]) -> list[list[str]]:
    """Repeat a merged cell wherever it reaches, and make one header of several."""
    placed: list[dict[int, str]] = [{} for _ in rows]
    is_header = []
    for at, row in enumerate(rows):
        cells = row.find_all(["td", "th"], recursive=False)
        is_header.append(all(cell.name == "th" for cell in cells))
        column = 0
        for cell in cells:
            while column in placed[at]:
                column += 1
            across = range(column, column + _span(cell, "colspan"))
            for covered in placed[at : at + _span(cell, "rowspan")]:
                covered.update(dict.fromkeys(across, str(cell.get("data-text", "")).strip()))
    width = max((max(row, default=-1) + 1 for row in placed), default=0)
    grid = [[row.get(column, "") for column in range(width)] for row in placed]
    depth = [*is_header, False].index(False)
    if 1 < depth < len(grid):
        grid[:depth] = [
            [" ".join(dict.fromkeys(names)) for names in zip(*grid[:depth], strict=True)]
        ]
    elif not depth and all(row.th for row in rows):  # Names down the side, and no header.
        grid.insert(0, [""] * width)
    return grid if width else []


def _span(cell: Tag, name: str) -> int:
    given = str(cell.get(name, ""))
    return min(max(int(given), 1), _MAX_SPAN) if given.isdecimal() and len(given) < 6 else 1
