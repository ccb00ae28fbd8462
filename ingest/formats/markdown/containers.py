"""Tabs, hints and admonitions. Every tool writes them in its own way, but names them much alike."""

import re
from html import escape, unescape

CLOSING = "</section>"

_SECTIONS = {
    *("tab", "tabitem", "tab-item", "codetab", "code-tab", "accordion", "accordionitem"),
    *("expand", "expandable", "details", "collapse", "collapsible", "dropdown", "question", "faq"),
}
_KINDS = {
    *("note", "tip", "info", "warning", "danger", "caution", "important", "success", "check"),
    *("attention", "error", "example"),
}
_CALLOUTS = {"hint", "alert", "callout", "admonition", "notice", "aside", "pageinfo", "panel"}
_TITLES = ("label", "title", "header", "heading", "name", "summary", "tabname", "caption")
_ARGUMENT = re.compile(
    r"""(?:([\w-]{1,40})\s*=\s*\{?)?(?:"([^"]*)"|'([^']*)'|`([^`]*)`|([^\s,"'`{}=]+))"""
)


def arguments(written: str) -> dict[str, str]:
    """A tag's arguments, by name in lower case. The first one with no name is under ""."""
    found: dict[str, str] = {}
    for name, *values in _ARGUMENT.findall(written):
        found.setdefault(name.lower(), unescape("".join(values)))
    return found


def is_one(name: str) -> bool:
    return name.lower() in _SECTIONS | _KINDS | _CALLOUTS


def title_in(given: dict[str, str]) -> str:
    return next((given[key] for key in _TITLES if given.get(key)), "")


def opening(name: str, given: dict[str, str]) -> str:
    """The HTML that opens a container, for a template tag or a component of this name."""
    name, title, unnamed = name.lower(), title_in(given), given.get("", "")
    if name in _SECTIONS:
        return tab(title or given.get("value") or unnamed)
    named = (name, *(given.get(key, "").lower() for key in ("style", "type", "color", "")))
    kind = next((each for each in named if each in _KINDS), "")
    return callout(kind, title or (unnamed if is_one(name) and unnamed.lower() != kind else ""))


def tab(label: str) -> str:
    return f'<section data-tab="{escape(label)}">'


def callout(kind: str, title: str = "") -> str:
    """A title stands in for its kind, but the word that warns is never lost."""
    if title and kind.lower() in _SECTIONS:
        return tab(title)
    label = title or kind.capitalize()
    if kind.lower() in ("warning", "danger", "caution") and kind.lower() not in label.lower():
        label = f"{kind.capitalize()}: {label}"
    return f'<section data-callout="{escape(label)}">'
