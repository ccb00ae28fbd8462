"""reStructuredText, with the directives and roles that Sphinx adds."""

import re
from typing import Any, ClassVar

from docutils import nodes
from docutils.core import publish_doctree, publish_from_doctree
from docutils.parsers.rst import Directive, directives, roles

from ingest.formats import Page, html, timestamp
from ingest.formats.markdown import containers
from ingest.formats.text import decode

# A page must not pull in files of this machine, or anything from the network.
_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "_disable_config": True,
    "report_level": 5,
    "halt_level": 5,
    "syntax_highlight": "none",
    "doctitle_xform": False,
    "embed_stylesheet": False,
    "stylesheet_path": "",
    "output_encoding": "unicode",
    "initial_header_level": 1,
    "footnote_references": "superscript",
    "image_loading": "link",
    "strip_comments": True,
    "traceback": True,
    "line_length_limit": 10**6,
}
_CODE = ("code-block", "sourcecode", "code", "code-tab")
_SHOW_NOTHING = ("toctree", "index", "todo", "meta", "contents", "highlight", "include", "raw")
_STRUCK = ("strike", "del", "strikethrough", "s")


class _Lenient(dict[str, Any]):
    """Takes any option."""

    def __missing__(self, key: str) -> Any:
        return directives.unchanged

    def __bool__(self) -> bool:
        return True


class _Extension(Directive):
    """A directive that docutils does not know. Its body is shown, under its title."""

    has_content = True
    optional_arguments = 1
    final_argument_whitespace = True
    option_spec: ClassVar[dict[str, Any]] = _Lenient()

    def run(self) -> list[nodes.Node]:
        name, title = self.name.lower(), " ".join(" ".join(self.arguments).split())
        if name in _SHOW_NOTHING:
            return []
        if name in _CODE:
            return [nodes.literal_block(text="\n".join(self.content))]
        body = nodes.container()
        self.state.nested_parse(self.content, self.content_offset, body)
        if name.endswith(("tab", "tab-item", "dropdown", "collapse")):
            opening = containers.tab(title)
        else:
            kind = {"seealso": "See also", "deprecated": "Deprecated"}.get(name, "")
            opening = containers.callout("", "" if name == "only" else f"{kind} {title}".strip())
        return [_html(opening), body, _html(containers.CLOSING)]


def parse(data: bytes) -> Page:
    text = decode(data)
    _register_extensions(text)
    tree = publish_doctree(text, settings_overrides=_SETTINGS)
    facts = {}
    for each in list(tree.findall(nodes.docinfo)):  # Sphinx shows none of it.
        facts = {
            child.tagname: child.astext() for child in each.children if hasattr(child, "tagname")
        }
        each.parent.remove(each)
    for note in list(tree.findall(nodes.Admonition)):  # type: ignore[type-var]
        _as_callout(note)
    unread = ["files that it includes"] if re.search(r"\.\. (literal)?include::", text) else []
    broken = [each for each in tree.parse_messages if each["level"] >= 3 and len(each.children) > 1]
    unread += (f"the markup at line {each.get('line')}" for each in broken[:5])
    written = publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS)
    markdown = html.to_markdown(str(written), without=".backrefs, .fn-bracket")
    return Page(
        markdown, "", facts.get("author", ""), timestamp(facts.get("date")), unread=tuple(unread)
    )


def _register_extensions(text: str) -> None:
    """docutils would drop what it does not know, with all that is inside it."""
    for name in {each.lower() for each in re.findall(r"\.\. +([\w:+.-]+?) ?::", text)}:
        if name not in directives._directive_registry or name in (*_CODE, *_SHOW_NOTHING):  # type: ignore[attr-defined]
            directives.register_directive(name, _Extension)
    for name in {each.lower() for each in re.findall(r":([\w:+.-]{1,40}):`", text)}:
        if name not in ("sup", "sub", "superscript", "subscript", "code", "literal", "math"):
            roles.register_local_role(name, _role)  # type: ignore[arg-type]


def _role(
    name: str, written: str, text: str, *_: Any, **__: Any
) -> tuple[list[nodes.Node], list[Any]]:
    """Such as :ref:`the travel policy <travel>`, which shows its words."""
    words = "" if name in _STRUCK else re.sub(r"\s*<[^<>]*>$", "", text) or text
    return [nodes.Text(words)], []


def _as_callout(note: Any) -> None:
    title = note.children.pop(0).astext() if isinstance(note, nodes.admonition) else ""
    opening = containers.callout(note.tagname, title)
    note.replace_self(
        nodes.container("", _html(opening), *note.children, _html(containers.CLOSING))
    )


def _html(markup: str) -> nodes.raw:
    return nodes.raw("", markup, format="html")
