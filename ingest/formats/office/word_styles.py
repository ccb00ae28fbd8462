"""What a Word document's styles and numbering make of its paragraphs and runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ingest.formats import counters
from ingest.formats.package import Element, attribute, children, first, is_on, number

_COUNTER_STYLES = {
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "decimalZero": "01",
}
_LEVELS = range(9)


class Styles:
    """A document's styles. Each may be based on another."""

    def __init__(self, root: Element | None) -> None:
        self._by_id = {attribute(each, "styleId"): each for each in children(root, "style")}
        self._inherited: dict[tuple[str, str], Element | None] = {}

    def names(self, style: str) -> list[str]:
        """In lower case, its own name and then those of the styles that it is based on."""
        return [attribute(first(each, "name")).lower() for each in self._chain(style)]

    def setting(self, path: str, own: Element, styles: Sequence[str]) -> Element | None:
        """A paragraph's or run's setting at this path, or else the first that a style gives."""
        found = first(own, path)
        for style in styles:
            if found is None and style:
                if (style, path) not in self._inherited:
                    given = (first(each, path) for each in self._chain(style))
                    self._inherited[style, path] = next((e for e in given if e is not None), None)
                found = self._inherited[style, path]
        return found

    def _chain(self, style: str) -> Iterator[Element]:
        seen = set()
        while style in self._by_id and style not in seen:
            seen.add(style)
            yield self._by_id[style]
            style = attribute(first(self._by_id[style], "basedOn"))


class Numbering:
    """Counts a document's numbered paragraphs. Word stores no numbers, only how to count."""

    def __init__(self, root: Element | None, styles: Styles) -> None:
        self._styles = styles
        self._lists = {attribute(each, "numId"): each for each in children(root, "num")}
        self._patterns = {attribute(e, "abstractNumId"): e for e in children(root, "abstractNum")}
        self._counts: defaultdict[str, dict[int, int]] = defaultdict(dict)
        """By pattern and level. Lists that share a pattern go on from each other's numbers."""
        self._begun: set[tuple[str, int]] = set()
        self._levels: dict[str, tuple[str, dict[int, Element]]] = {}

    def next_mark(self, paragraph: Element, style: str) -> tuple[int, str] | None:
        """Count a paragraph. Return its level and its mark, or None if it is in no list."""
        key = attribute(self._styles.setting("pPr/numPr/numId", paragraph, [style]))
        pattern, levels = self._levels_of(key)
        tied = (
            n for n, each in levels.items() if style and attribute(first(each, "pStyle")) == style
        )
        given = self._styles.setting("pPr/numPr/ilvl", paragraph, [style])
        level = number(given, default=next(tied, 0))
        if level not in levels:
            return None
        counts = self._counts[pattern]
        for above in range(level):
            counts.setdefault(above, _start(levels.get(above)))
        counts[level] = counts[level] + 1 if level in counts else _start(levels[level])
        if (key, level) not in self._begun:
            self._begun.add((key, level))
            restart = first(self._overrides(key).get(level), "startOverride")
            counts[level] = number(restart, default=counts[level])
        for below in _LEVELS[level + 1 :]:
            if level < number(first(levels.get(below), "lvlRestart"), default=below):
                counts.pop(below, None)
        return level, _mark(levels, level, counts)

    def _overrides(self, key: str) -> dict[int, Element]:
        return {
            number(each, "ilvl"): each for each in children(self._lists.get(key), "lvlOverride")
        }

    def _levels_of(self, key: str) -> tuple[str, dict[int, Element]]:
        if key not in self._levels:
            pattern = attribute(first(self._lists.get(key), "abstractNumId"))
            if borrowed := attribute(first(self._patterns.get(pattern), "numStyleLink")):
                owners = (k for k, e in self._patterns.items() if _list_style(e) == borrowed)
                pattern = next(owners, pattern)
            own = (each for override in self._overrides(key).values() for each in override)
            defined = [*children(self._patterns.get(pattern), "lvl"), *(e for e in own if len(e))]
            levels = {number(each, "ilvl"): each for each in defined}
            self._levels[key] = pattern, {n: levels[n] for n in _LEVELS if n in levels}
        return self._levels[key]


def counter_style(written: str) -> str:
    return _COUNTER_STYLES.get(written, "1")


def _list_style(pattern: Element) -> str:
    return attribute(first(pattern, "styleLink"))


def _start(level: Element | None) -> int:
    return number(first(level, "start"), default=1)


def _mark(levels: dict[int, Element], level: int, counts: dict[int, int]) -> str:
    """A level's text is such as "%1.%2", where each %n stands for the count at level n."""
    own = levels[level]
    text = attribute(first(own, "lvlText"))[:100]
    if attribute(first(own, "numFmt")) == "bullet":
        return {"☑": "[x]", "☒": "[x]", "☐": "[ ]"}.get(text, "-")

    def count(placeholder: re.Match[str]) -> str:
        at = int(placeholder[1]) - 1
        kind = (
            "decimal" if is_on(first(own, "isLgl")) else attribute(first(levels.get(at), "numFmt"))
        )
        return "" if kind == "none" else counters.written(counts.get(at, 1), counter_style(kind))

    return re.sub("%([1-9])", count, text).strip()
