"""The words of a Teams message, whose body is HTML."""

from collections.abc import Iterable, Mapping
from typing import Any

from bs4 import BeautifulSoup, Tag

from knowledge.text.markup import storable


def words(body: Mapping[str, Any]) -> str:
    """On one line, and without the mentions."""
    if body.get("contentType") != "html":
        return str(body.get("content") or "")
    soup = _parsed(body)
    for mention in soup.find_all("at"):
        mention.decompose()
    return " ".join(soup.get_text(" ").split())


def as_written(body: Mapping[str, Any]) -> str:
    """With its lines, links and names, for keeping as an answer."""
    if body.get("contentType") != "html":
        return storable(str(body.get("content") or ""))
    soup = _parsed(body)
    for mention in soup.find_all("at"):
        if not any(each.strip() for each in mention.find_all_previous(string=True)):
            mention.decompose()  # It only addresses someone.
    for link in soup.find_all("a"):
        link.replace_with(_markdown(link))
    for item in soup.find_all("li"):
        is_step = item.parent is not None and item.parent.name == "ol"
        item.insert(0, f"{len(item.find_previous_siblings('li')) + 1}. " if is_step else "- ")
    for tag in soup.find_all(["br", "li", "tr", "p", "pre", "ul", "ol", "td"]):
        tag.append({"br": "\n", "li": "\n", "tr": "\n", "td": " "}.get(tag.name, "\n\n"))
    return storable(soup.get_text().replace("\xa0", " ").strip(" :,\n"))


def with_links(text: str, attachments: Iterable[Mapping[str, Any]]) -> str:
    """A pasted link shows as its page's title. Its address is only in the message's HTML copy."""
    for each in attachments:
        links = _parsed(each).find_all("a") if each.get("contentType") == "text/html" else []
        for link in links:
            if link.get_text().strip() and str(link.get("href")) not in text:
                text = text.replace(link.get_text().strip(), _markdown(link), 1)
    return text


def _markdown(link: Tag) -> str:
    label, address = link.get_text().strip(), str(link.get("href") or "")
    is_plain = label == address or not address.startswith(("http://", "https://"))
    return label if is_plain else f"[{label}]({address.replace(' ', '%20')})"


def _parsed(body: Mapping[str, Any]) -> BeautifulSoup:
    return BeautifulSoup(f"<div>{body.get('content') or ''}</div>", "html.parser")
