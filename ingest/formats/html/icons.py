"""Pictures that say something, such as a tick or a ticked box, as text."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

EMOTICONS = {"tick": "✓", "cross": "✗", "plus": "+", "minus": "−", "warning": "⚠"}
"""By Confluence's names, those that say yes or no."""

_BY_FILE = {"check": "tick", "error": "cross", "add": "plus", "forbidden": "minus"}
# MkDocs writes an icon as a drawing with no name. These are how Material's and GitHub's begin.
_DRAWINGS = {
    "✓": ("M21 7 9 19", "M.41 13.41", "m9 20.42", "M13.78 4.22", "M21.03 5.72"),
    "✗": ("M19 6.41 17.59", "M20 6.91 17.09", "M3.72 3.72", "M5.72 5.72"),
}


def write_out(tree: LexborHTMLParser) -> None:
    for each in tree.css("img.emoticon"):
        _show(each, _emoticon(each))
    for each in tree.css(".twemoji > svg"):
        path = each.css_first("path")
        drawn = (path.attrs.get("d") or "") if path else ""
        _show(each, next((sign for sign, ways in _DRAWINGS.items() if drawn.startswith(ways)), ""))
    for each in tree.css(".checkbox.checkbox-on, .checkbox.checkbox-off"):  # Notion's.
        _show(each, "[x] " if "checkbox-on" in (each.attrs.get("class") or "") else "[ ] ")
    for each in tree.css(".inline-task-list > li"):  # Confluence's.
        is_done = "checked" in (each.attrs.get("class") or "").split()
        put_before_its_text(each, "[x] " if is_done else "[ ] ")


def put_before_its_text(element: LexborNode, mark: str) -> None:
    inside = element.traverse(include_text=True)
    if first := next(
        (e for e in inside if e.is_text_node and (e.text_content or "").strip()), None
    ):
        first.insert_before(mark)


def _show(icon: LexborNode, text: str) -> None:
    """It stays an element with its own attributes, so that one which is hidden says nothing."""
    shown = icon.parser.create_node("span")
    for name in icon.attributes.keys() & {"class", "hidden", "style"}:
        shown.attrs[name] = icon.attributes[name] or ""
    shown.insert_child(text)
    icon.replace_with(shown)


def _emoticon(picture: LexborNode) -> str:
    """Its `alt` is in the author's language, and for any emoji is "(blue star)"."""
    given = picture.attributes
    file = re.search(r"(\w+)\.\w+$", given.get("src") or "")
    name = given.get("data-emoticon-name") or (_BY_FILE.get(file[1], file[1]) if file else "")
    emoji = given.get("data-emoji-fallback") or ""
    return EMOTICONS.get(name) or ("" if emoji.isascii() else emoji)
