"""Text and styles in LibreOffice's files. Its documents and its spreadsheets share them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from ingest.formats.package import Element, attribute, descendants, first, name, number
from ingest.formats.spans import Span

_NOT_SHOWN = {"annotation", "tracked-changes", "ruby-text", "title", "desc", "number", "script"}
_HIDDEN_IF = ("hidden-text", "hidden-paragraph")


class Styles:
    """A file's styles. Each may have a parent."""

    def __init__(self, *roots: Element | None) -> None:
        self._by_name = {
            attribute(each, "name"): each for root in roots for each in descendants(root, "style")
        }
        self._known: dict[tuple[str, str, str], str] = {}

    def names(self, style: str) -> list[str]:
        return [attribute(each, "name") for each in self._chain(style)]

    def setting(self, style: str, key: str, group: str = "text-properties") -> str:
        if (style, key, group) not in self._known:
            given = (attribute(first(each, group), key) for each in self._chain(style))
            self._known[style, key, group] = next(filter(None, given), "")
        return self._known[style, key, group]

    def look(self, style: str, outer: Span) -> Span | None:
        """How text of this style looks. None if it is hidden or struck out."""
        lines = {self.setting(style, f"text-line-through-{each}") for each in ("style", "type")}
        is_struck = "none" not in lines and any(lines)
        if is_struck or self.setting(style, "display") == "none":
            return None
        if weight := self.setting(style, "font-weight"):
            outer = replace(outer, is_bold=weight in ("bold", "600", "700", "800", "900"))
        shift = self.setting(style, "text-position").partition(" ")[0]
        if shift.rstrip("%") not in ("", "0"):
            outer = replace(
                outer, position="lowered" if shift.startswith(("sub", "-")) else "raised"
            )
        return outer

    def spans(
        self,
        element: Element,
        look: Span | None,
        special: Callable[[Element], list[Span] | None] = lambda _: None,
    ) -> Iterator[Span]:
        """The visible text of a paragraph. `special` may read an element itself, such as a note."""
        if not look or not (look := self.look(attribute(element, "style-name"), look)):
            return
        if name(element) == "a":
            look = replace(look, url=attribute(element, "href"))
        yield replace(look, text=(element.text or "").replace("\n", " "))
        for child in element:
            kind = name(child)
            if kind in ("s", "tab", "line-break"):
                gap = "\t" if kind == "tab" else " " * min(number(child, "c", 1), 100)
                yield replace(look, text="\n" if kind == "line-break" else gap)
            elif (found := special(child)) is not None:
                yield from found
            elif kind not in _NOT_SHOWN and not is_hidden_field(child):
                yield from self.spans(child, look, special)
            yield replace(look, text=(child.tail or "").replace("\n", " "))

    def _chain(self, style: str) -> Iterator[Element]:
        seen = set()
        while style in self._by_name and style not in seen:
            seen.add(style)
            yield self._by_name[style]
            style = attribute(self._by_name[style], "parent-style-name")


def is_hidden_field(element: Element) -> bool:
    return name(element) in _HIDDEN_IF and attribute(element, "is-hidden") == "true"
