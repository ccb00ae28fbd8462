"""The words of a Teams message, whose body is HTML."""

from collections.abc import Iterable, Mapping
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from knowledge.text.markup import storable

_ENDINGS = {"br": "\n", "li": "\n", "tr": "\n", "td": " "} | dict.fromkeys(
    ("p", "pre", "ul", "ol"), "\n\n"
)


def words(body: Mapping[str, Any]) -> str:
    """On one line, and without the mentions."""
    if body.get("contentType") != "html":
        return str(body.get("content") or "")
    message = _parsed(body)
    message.strip_tags(["at"])
    return " ".join(message.text(separator=" ").split())


def as_written(body: Mapping[str, Any]) -> str:
    """With its lines, links and names, for keeping as an answer."""
    if body.get("contentType") != "html":
        return storable(str(body.get("content") or ""))
    message = _parsed(body)
    for mention in message.css("at"):
        if _comes_first(mention):
            mention.decompose()  # It only addresses someone.
    for link in message.css("a"):
        link.replace_with(_markdown(link))
    for listing in message.css(":has(> li)"):
        for number, item in enumerate((each for each in listing.iter() if each.tag == "li"), 1):
            item.insert_before(f"{number}. " if listing.tag == "ol" else "- ")
    for tag, ending in _ENDINGS.items():
        for each in message.css(tag):
            each.insert_after(ending)
    return storable(message.text().replace("\xa0", " ").strip(" :,\n"))


def with_links(text: str, attachments: Iterable[Mapping[str, Any]]) -> str:
    """A pasted link shows as its page's title. Its address is only in the message's HTML copy."""
    for each in attachments:
        links = _parsed(each).css("a") if each.get("contentType") == "text/html" else []
        for link in links:
            if link.text().strip() and _address(link) not in text:
                text = text.replace(link.text().strip(), _markdown(link), 1)
    return text


def _markdown(link: LexborNode) -> str:
    label, address = link.text().strip(), _address(link)
    is_plain = label == address or not address.startswith(("http://", "https://"))
    return label if is_plain else f"[{label}]({address.replace(' ', '%20')})"


def _address(link: LexborNode) -> str:
    return link.attrs.get("href") or ""


def _comes_first(node: LexborNode) -> bool:
    """True if the message has no words before the node."""
    while before := node.prev or node.parent:
        if node.prev and before.text().strip():
            return False
        node = before
    return True


def _parsed(body: Mapping[str, Any]) -> LexborHTMLParser:
    message = LexborHTMLParser(f"<div>{body.get('content') or ''}</div>")
    message.strip_tags(["script", "style"])
    return message
