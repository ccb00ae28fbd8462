"""Confluence's storage format as Markdown."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from html import escape
from urllib.parse import quote, quote_plus

from bs4 import BeautifulSoup, Tag

from ingest.formats import html

# Parsers differ on CDATA, even between Python versions, so it never reaches one.
_CDATA = re.compile(r"<!\[CDATA\[(.*?)\]\]>", re.S)
_ACCOUNT = re.compile(r'ri:(?:account-id|userkey)="([^"]+)"')
_LABELLED = ("info", "note", "tip", "warning")
_NOT_TEXT = ["ac:placeholder", "ac:task-id", "ac:task-uuid", "ac:adf-attribute"]
_SIGNS = {
    "tick": "✓",
    "cross": "✗",
    "plus": "+",
    "minus": "−",
    "warning": "⚠",
}  # They say yes or no.
_SECTIONS = ("expand", "ui-expand", "ui-tab", "tab", "localtab", "auitabspage", "aura-tab", "card")
_UNSEEN = ("hide", "hidden", "comment", "show-if", "hide-if", "show-to", "hide-from")
"""Macros whose body some or all of a page's readers do not see."""
_AS_HTML = {
    "ac:task-list": "ul",
    "ac:layout-cell": "div",
    "ac:rich-text-body": "div",
    "ac:adf-node": "div",
    "ac:caption": "p",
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
    """Rewrite Confluence's own elements as HTML, and read that.

    They close themselves as XML does, which a browser's parser would not understand.
    """
    soup = BeautifulSoup(_CDATA.sub(lambda match: escape(match[1]), storage), "html.parser")
    for each in soup.find_all(_NOT_TEXT):
        each.extract()
    for each in soup.find_all("ac:adf-extension"):  # Its fallback repeats its text.
        if each.find("ac:adf-content") and (fallback := each.find("ac:adf-fallback")):
            fallback.extract()
    for each in soup.find_all("ac:emoticon"):
        sign = _SIGNS.get(str(each.get("ac:name")), "")
        emoji = str(each.get("ac:emoji-fallback", ""))
        each.replace_with(sign or ("" if emoji.isascii() else emoji))
    for each in soup.find_all("time"):
        each.replace_with(str(each.get("datetime") or each.get_text()))
    for each in soup.find_all("ac:link"):
        each.replace_with(_link(soup, each, setting))
    for each in soup.find_all("ac:task-status"):
        each.replace_with("[x] " if each.get_text().strip() == "complete" else "[ ] ")
    for each in reversed(soup.find_all(["ac:structured-macro", "ac:macro"])):  # Inner ones first.
        each.replace_with(*_macro(soup, each))
    for each in soup.find_all([*_AS_HTML, "ac:task"]):
        each.name = _AS_HTML.get(each.name, "li")
    _give_anchors(soup, setting)
    return html.to_markdown(str(soup), setting.site)


def _link(soup: BeautifulSoup, link: Tag, setting: Setting) -> Tag | str:
    body = link.find(["ac:link-body", "ac:plain-text-link-body"])
    for each in body.select("s, del, strike, [style*=line-through]") if body else ():
        each.string = " "
    label = body.get_text().strip() if body else ""
    if body and not label and body.get_text():  # All of it is struck out.
        return ""
    if user := link.find("ri:user"):
        account = str(user.get("ri:account-id") or user.get("ri:userkey"))
        return label or setting.names.get(account) or "someone"
    name = url = ""
    if attachment := link.find("ri:attachment"):
        name = str(attachment.get("ri:filename", ""))
        if not attachment.find(True):  # Otherwise it belongs to another page.
            url = f"{setting.site}/download/attachments/{setting.page_id}/{quote(name)}"
    elif page := link.find(["ri:page", "ri:blog-post"]):
        name = str(page.get("ri:content-title", ""))
        space = quote(str(page.get("ri:space-key") or setting.space))
        macro = link.find_parent(["ac:structured-macro", "ac:macro"])
        is_included = macro is not None and "include" in str(macro.get("ac:name"))
        if is_included and setting.is_secret(str(page.get("ri:space-key") or setting.space), name):
            return ""
        day = f"{page['ri:posting-day']}/" if page.get("ri:posting-day") else ""
        url = f"{setting.site}/display/{space}/{day}{quote_plus(name)}"
    elif address := link.find("ri:url"):
        name = url = str(address.get("ri:value", ""))
    label = label or name or str(link.get("ac:anchor", ""))
    return soup.new_tag("a", href=url, string=label) if url else label


def _macro(soup: BeautifulSoup, macro: Tag) -> list[Tag | str]:
    name = str(macro.get("ac:name", ""))
    parameters = {
        str(each.get("ac:name")): each.extract() for each in macro.find_all("ac:parameter")
    }

    def said(key: str) -> str:
        return parameters[key].get_text().strip() if key in parameters else ""

    if name in _UNSEEN or said("hidden") == "true":
        return [""]
    if name == "status":
        return [said("title")]
    if name == "jira":
        return [said("key")]
    if "include" in name:  # That page has readers of its own, so it is only linked.
        links = [link for each in parameters.values() for link in each.find_all("a")]
        return ["See ", links[0], ". "] if links else [""]
    parts: list[Tag | str] = [""]
    body = macro.find(["ac:rich-text-body", "ac:plain-text-body"])
    title = said("title") or (said("label") or said("name") if name in _SECTIONS else "")
    label = ": ".join(filter(None, [name.title() if name in _LABELLED else "", title]))
    if title or (body and body.get_text().strip()):
        box = soup.new_tag("section")
        box["data-tab" if name in _SECTIONS else "data-callout"] = label
        if body and body.name == "ac:plain-text-body":
            language = {"class": f"language-{said('language')}"}
            box.append(soup.new_tag("pre", attrs=language, string=body.get_text()))
        elif body:
            box.append(body)
        parts.append(box)
    for each in parameters.values():  # A file that is shown in the page.
        parts += [str(file.get("ri:filename", "")) for file in each.find_all("ri:attachment")]
    return parts


def _give_anchors(soup: BeautifulSoup, setting: Setting) -> None:
    seen: Counter[str] = Counter()
    for heading in soup.find_all(re.compile("^h[1-6]$")):
        words = heading.get_text().split()
        anchor = "-".join(words)
        if not setting.is_cloud:
            anchor = f"{''.join(setting.title.split())}-{''.join(words)}"
            anchor = anchor if anchor[0].isascii() and anchor[0].isalpha() else f"id-{anchor}"
        heading["id"] = quote(f"{anchor}.{seen[anchor]}" if seen[anchor] else anchor, safe="")
        seen[anchor] += 1
