"""The data behind a chart, and the words in a SmartArt diagram."""

from ingest.formats import tables, writing
from ingest.formats.package import Element, attribute, children, descendants, first, number
from ingest.formats.sheets import number_formats
from ingest.formats.writing import Block, Item


def chart(root: Element | None) -> list[Block]:
    """A table with a row for each category, and a column for each series."""
    title = _words(first(root, "chart/title"))
    lead = writing.paragraphs(writing.escaped(f"Chart: {title}:" if title else "Chart:"))
    names: list[str] = []
    rows: dict[tuple[int, str], dict[int, str]] = {}
    for plot in children(root, "chart/plotArea/*"):
        for series in children(plot, "ser"):  # Those that are filtered out stand elsewhere.
            categories = _points(_either(series, "cat", "xVal"))
            for at, value in _points(_either(series, "val", "yVal")).items():
                rows.setdefault((at, categories.get(at, str(at + 1))), {})[len(names)] = value
            names.append(_words(first(series, "tx")) or f"Series {len(names) + 1}")
    header = [_words(first(root, "chart/plotArea/catAx/title")), *names]
    body = [
        [category, *(values.get(n, "") for n in range(len(names)))]
        for (_, category), values in sorted(rows.items())
    ]
    if not body:
        return writing.paragraphs(writing.escaped(title))
    return [
        *lead,
        Block("table", tables.table([[*map(writing.escaped, r)] for r in (header, *body)])),
    ]


def diagram(root: Element | None) -> list[Block]:
    points = (_words(first(each, "t")) for each in children(root, "ptLst/pt"))
    return writing.with_lists(Item(0, "-", writing.escaped(each)) for each in points if each)


def _either(series: Element, one: str, other: str) -> Element | None:
    found = first(series, one)
    return first(series, other) if found is None else found


def _points(data: Element | None) -> dict[int, str]:
    """By position, the values that were saved with the chart, as their cells show them."""
    code = next((each.text for each in descendants(data, "formatCode")), None)
    levels = [
        {number(each, "idx"): each for each in descendants(level, "pt")}
        for level in descendants(data, "lvl") or [data]
    ]
    found, groups = {}, [""] * len(levels[1:])
    for at, point in sorted(levels[0].items()):
        # A group of categories is named only at the first of them.
        groups = [_words(each.get(at)) or old for each, old in zip(levels[1:], groups, strict=True)]
        text = _words(point)
        if code:
            text = number_formats.shown_from(text, attribute(point, "formatCode") or code)
        found[at] = " ".join([*reversed(groups), text])
    return found


def _words(element: Element | None) -> str:
    paragraphs = descendants(element, "p")
    lines = ("".join(each.text or "" for each in descendants(p, "t")) for p in paragraphs)
    values = (each.text or "" for each in descendants(element, "v"))
    return " ".join(" ".join(lines if paragraphs else values).split())
