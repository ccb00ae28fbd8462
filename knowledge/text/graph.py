"""How pages refer to each other: by a link, by standing under another, or by naming its title.

An edge leads to a name, and not to a page. So it needs no change when that page comes or goes.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal
from urllib.parse import unquote, urljoin, urlsplit

from knowledge.document import Passage, digest
from knowledge.text import keywords
from knowledge.text.english import FUNCTION_WORDS
from knowledge.text.markup import LINK, plain

Kind = Literal["link", "title", "word", "parent"]
"""A `word` is a title of one word, written in lower case: it may be meant as the everyday word."""

_LONGEST_TITLE = 20
_WORD = re.compile(rf"[{keywords.UNSPACED}]|(?:(?![{keywords.UNSPACED}])[^\W_])+")
_QUALIFIER = re.compile(r"\s*\([^()]*\)\s*$")
_EXTENSION = re.compile(
    r"(?:(?:^|/)(?:_?index|readme))?(?:\.(?:md|markdown|html?|txt|rst))?/*$", re.I
)
_PAGE_ID = re.compile(r"/pages/(\d+)|[?&]pageId=(\d+)|notion\.\w+/.*?([0-9a-f]{32})")


def key(name: str) -> int:
    return int(digest(name)[:15], 16)


def titles(title: str) -> set[str]:
    """What text may call the page: "Billing (team)" is also "billing"."""
    spellings = (_words(each) for each in (title, _QUALIFIER.sub("", title)))
    return {
        " ".join(words)
        for words in spellings
        if len(words) <= _LONGEST_TITLE
        and any(word not in FUNCTION_WORDS and not word.isdecimal() for word in words)
        and len(" ".join(words)) > 2
    }


def places(source: str, url: str, path: str) -> set[str]:
    """The names by which links and child pages reach a page."""
    return {_in_tree(source, _EXTENSION.sub("", path)), *filter(None, [address("", url)])}


def parent(source: str, path: str) -> str | None:
    above, slash, _ = _EXTENSION.sub("", path).rpartition("/")
    return _in_tree(source, above) if slash else None


class Titles:
    """Finds titles in a text by looking its words up, however many titles there are."""

    def __init__(self, known: Iterable[str]) -> None:
        self._known = set(known)
        self._longest: dict[str, int] = {}
        for words in map(str.split, self._known):
            self._longest[words[0]] = max(self._longest.get(words[0], 0), len(words))

    def in_text(self, text: str) -> Iterator[tuple[str, Kind]]:
        """The longest title wins where several overlap."""
        written = _WORD.findall(text)
        words, at = [keywords.fold(each) for each in written], 0
        while at < len(words):
            length = min(self._longest.get(words[at], 0), len(words) - at)
            while length and " ".join(words[at : at + length]) not in self._known:
                length -= 1
            if length:
                is_word = length == 1 and written[at].islower()
                yield " ".join(words[at : at + length]), "word" if is_word else "title"
            at += length or 1


def phrases(text: str) -> set[str]:
    """Every run of words in a short text that could be a title."""
    words = _words(text)[:100]
    ends = range(1, len(words) + 1)
    return {" ".join(words[a:b]) for b in ends for a in range(max(b - _LONGEST_TITLE, 0), b)}


def edges(passage: Passage, url: str, known: Titles) -> dict[str, Kind]:
    """The pages that a passage refers to, by name, each with the kind of reference."""
    found: dict[str, Kind] = {}
    for name, kind in known.in_text(plain(passage.text)):
        found[name] = "title" if found.get(name) == "title" else kind
    for link in LINK.finditer(passage.text):
        if not link["image"] and (target := address(url, link["url"])):
            found[target] = "link"
    return found


def _words(text: str) -> list[str]:
    return [keywords.fold(each) for each in _WORD.findall(text)]


def _in_tree(source: str, path: str) -> str:
    return f"/{source}/{path.casefold()}"


def address(base: str, link: str) -> str | None:
    """One spelling for the ways in which a page is linked to."""
    with suppress(ValueError):
        parts = urlsplit(url := urljoin(base, link))
        if match := _PAGE_ID.search(url):  # Confluence and Notion add a title, which may change.
            return f"//{parts.netloc}/{match[match.lastindex or 0]}"
        if url and parts.scheme != "mailto":
            path = _EXTENSION.sub("", unquote(parts.path)).casefold()
            return f"//{parts.netloc}/{path}?{parts.query}"
    return None
