"""Confluence's storage format as Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from urllib.parse import quote, quote_plus

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.formats import html
from ingest.formats.html.icons import EMOTICONS

_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.S)
_MARKUP = re.compile(
    r"<!--.*?-->|<(script|style)(?:\s[^<>]*)?(?<!/)>.*?</\1\s*>"  # These hold no tags.
    r"""|<(?P<slash>/?)(?P<name>[a-z][\w:.-]*+)(?P<rest>(?:"[^"]*"|'[^']*'|[^<>])*+)>""",
    re.S | re.I,
)
_VOID = ("area", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "wbr")
_ACCOUNT = re.compile(r'ri:(?:account-id|userkey)="([^"]+)"')
_LABELLED = ("info", "note", "tip", "warning")
_NOT_TEXT = "ac-placeholder, ac-task-id, ac-task-uuid, ac-adf-attribute"
_MACROS = ("ac-structured-macro", "ac-macro")
_SECTIONS = ("expand", "ui-expand", "ui-tab", "tab", "localtab", "auitabspage", "aura-tab", "card")
_UNSEEN = ("hide", "hidden", "comment", "show-if", "hide-if", "show-to", "hide-from")
"""Macros whose body some or all of a page's readers do not see."""
_AS_HTML = {
    "ac-task-list": "ul",
    "ac-task": "li",
    "ac-layout-cell": "div",
    "ac-rich-text-body": "div",
    "ac-adf-node": "div",
    "ac-caption": "p",
}


@dataclass(frozen=True)
class Setting:
    """Where a page stands, which its links and anchors depend on."""

    site: str
    space: str
    title: str
    page_id: str
    is_cloud: bool
    names: Mapping[str, str]
    """Of the accounts that `mentioned` gives."""
    is_secret: Callable[[str, str], bool] = lambda _space, _title: False
    """By space and title. Confluence does not name an included page to those whom it bars."""


def mentioned(storage: str) -> set[str]:
    return set(_ACCOUNT.findall(storage))


def to_markdown(storage: str, setting: Setting) -> str:
    """Rewrite Confluence's own elements as HTML, and read that."""
    page = _parsed(storage)
    for each in page.css(_NOT_TEXT):
        each.decompose()
    for each in page.css("ac-adf-extension"):  # Its fallback repeats its text.
        if each.css_first("ac-adf-content") and (fallback := each.css_first("ac-adf-fallback")):
            fallback.decompose()
    for each in page.css("ac-emoticon"):
        sign = EMOTICONS.get(_attribute(each, "ac:name"), "")
        emoji = _attribute(each, "ac:emoji-fallback")
        each.replace_with(sign or ("" if emoji.isascii() else emoji))
    for each in page.css("html-time"):
        each.replace_with(_attribute(each, "datetime") or each.text())
    for each in page.css("ac-link"):
        _replace(each, _link(each, setting))
    for each in page.css("ac-task-status"):
        each.replace_with("[x] " if each.text().strip() == "complete" else "[ ] ")
    for each in reversed(page.css(", ".join(_MACROS))):  # Inner ones first.
        _replace(each, *_macro(each))
    _give_anchors(page, setting)
    return html.to_markdown(_as_html(page), setting.site)


def _parsed(storage: str) -> LexborHTMLParser:
    """Parse the page so that its elements nest as they are written, as in XML.

    A browser's parser would end a paragraph at a macro's first paragraph, and so move a hidden
    body out of its macro. It leaves alone the elements that it does not know. So `<p>` is read as
    `<html-p>`, and `<ac:link>` as `<ac-link>`, until `_as_html`.
    """

    def renamed(tag: re.Match[str]) -> str:
        name = (tag["name"] or "").lower()
        if not name or name in _VOID:
            return "" if tag["slash"] else tag[0]
        name = name.replace(":", "-") if name.startswith(("ac:", "ri:")) else f"html-{name}"
        end = f"</{name}>" if tag["rest"].endswith("/") else ""  # HTML has no `<name/>`.
        return f"<{tag['slash']}{name}{tag['rest']}>{end}"

    without_cdata = _CDATA.sub(lambda match: escape(match[1]), storage)
    return LexborHTMLParser(f"<body>{_MARKUP.sub(renamed, without_cdata)}")


def _as_html(page: LexborHTMLParser) -> str:
    def renamed(tag: re.Match[str]) -> str:
        return tag[1] + _AS_HTML.get(tag[2], tag[2].removeprefix("html-"))

    return re.sub(r"(</?)((?:html|ac)-[\w-]+)", renamed, page.html or "")


def _link(link: LexborNode, setting: Setting) -> LexborNode | str:
    body = link.css_first("ac-link-body, ac-plain-text-link-body")
    for each in body.css("html-s, html-del, html-strike, [style*=line-through]") if body else ():
        each.replace_with(" ")
    label = _text(body).strip() if body else ""
    if body and not label and _text(body):  # All of it is struck out.
        return ""
    if user := link.css_first("ri-user"):
        account = _attribute(user, "ri:account-id") or _attribute(user, "ri:userkey")
        return label or setting.names.get(account) or "someone"
    name = url = ""
    if attachment := link.css_first("ri-attachment"):
        name = _attribute(attachment, "ri:filename")
        if not attachment.css_first("ri-attachment > *"):  # Otherwise it belongs to another page.
            url = f"{setting.site}/download/attachments/{setting.page_id}/{quote(name)}"
    elif page := link.css_first("ri-page, ri-blog-post"):
        name = _attribute(page, "ri:content-title")
        space = _attribute(page, "ri:space-key") or setting.space
        if "include" in _macro_around(link) and setting.is_secret(space, name):
            return ""
        day = _attribute(page, "ri:posting-day")
        url = f"{setting.site}/display/{quote(space)}/{day and f'{day}/'}{quote_plus(name)}"
    elif address := link.css_first("ri-url"):
        name = url = _attribute(address, "ri:value")
    label = label or name or _attribute(link, "ac:anchor")
    return _new(link.parser, "a", {"href": url}, label) if url else label


def _macro_around(node: LexborNode) -> str:
    """The name of the nearest macro that holds the node. Empty if there is none."""
    while node.parent:
        if ((node := node.parent).tag or "") in _MACROS:
            return _attribute(node, "ac:name")
    return ""


def _macro(macro: LexborNode) -> list[LexborNode | str]:
    """What a reader sees in the macro's place."""
    name = _attribute(macro, "ac:name")
    parameters = {}
    for each in macro.css("ac-parameter"):
        parameters[_attribute(each, "ac:name")] = each
        each.remove(recursive=False)

    def said(key: str) -> str:
        return parameters[key].text().strip() if key in parameters else ""

    if name in _UNSEEN or said("hidden") == "true":
        return []
    if name == "status":
        return [said("title")]
    if name == "jira":
        return [said("key")]
    if "include" in name:  # That page has readers of its own, so it is only linked.
        links = [link for each in parameters.values() for link in each.css("html-a")]
        return ["See ", links[0], ". "] if links else []
    parts: list[LexborNode | str] = []
    body = macro.css_first("ac-rich-text-body, ac-plain-text-body")
    title = said("title") or (said("label") or said("name") if name in _SECTIONS else "")
    label = ": ".join(filter(None, [name.title() if name in _LABELLED else "", title]))
    if title or (body and _text(body).strip()):
        if body and body.tag == "ac-plain-text-body":
            body = _new(macro.parser, "pre", {"class": f"language-{said('language')}"}, body.text())
        mark = "data-tab" if name in _SECTIONS else "data-callout"
        parts.append(_new(macro.parser, "section", {mark: label}, body or ""))
    for each in parameters.values():  # A file that is shown in the page.
        parts += [_attribute(file, "ri:filename") for file in each.css("ri-attachment")]
    return parts


def _give_anchors(page: LexborHTMLParser, setting: Setting) -> None:
    seen: Counter[str] = Counter()
    for heading in page.css(", ".join(f"html-h{level}" for level in range(1, 7))):
        words = _text(heading).split()
        anchor = "-".join(words)
        if not setting.is_cloud:
            anchor = f"{''.join(setting.title.split())}-{''.join(words)}"
            anchor = anchor if anchor[0].isascii() and anchor[0].isalpha() else f"id-{anchor}"
        heading.attrs["id"] = quote(f"{anchor}.{seen[anchor]}" if seen[anchor] else anchor, safe="")
        seen[anchor] += 1


def _text(node: LexborNode) -> str:
    """Its text, without that of scripts and style sheets."""
    copy = node.clone()
    copy.strip_tags(["script", "style"])
    return copy.text()


def _attribute(node: LexborNode, name: str) -> str:
    return node.attrs.get(name) or ""


def _new(
    page: LexborHTMLParser, tag: str, attributes: Mapping[str, str], content: LexborNode | str
) -> LexborNode:
    node = page.create_node(f"html-{tag}")
    for name, value in attributes.items():
        node.attrs[name] = value
    node.insert_child(content)
    return node


def _replace(node: LexborNode, *parts: LexborNode | str) -> None:
    for part in parts:
        node.insert_before(part)
    node.decompose()
