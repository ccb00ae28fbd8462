"""A document, and the passages that it is cut into."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from knowledge.text import keywords
from knowledge.text.markup import plain

ENGLISH = "en"
FROM_A_SCAN = "(read from a scan)"
"""Ends the heading of text that was read from a picture, in which a figure may be wrong."""

VERIFIED = "verified answers"
"""The built-in source. No source of the settings can have this name, which holds a space."""

PageKey = tuple[str, str]
"""A source, and an id in it."""


def digest(*parts: object) -> str:
    """32 hex digits that stand for these values. Stored ids depend on it: never change it."""
    joined = "\x1f".join(map(str, parts))
    return hashlib.sha256(joined.encode(errors="backslashreplace")).hexdigest()[:32]


def names_of(source: str, key: str, title: str, url: str) -> set[str]:
    """What people may call a page."""
    return {key, f"{source}:{key}", title.casefold(), unquote(url)} - {""}


@dataclass(frozen=True)
class Document:
    """One page or file of a source, as Markdown."""

    source: str
    id: str
    """Unique within the source. For a folder, the relative path."""
    title: str
    markdown: str
    url: str = ""
    updated_at: float | None = None
    author: str = ""
    links: tuple[str, ...] = ()
    """The addresses that it links to."""
    is_deprecated: bool = False
    labels: tuple[str, ...] = ()
    """What it is known by beside its title: its folders, its file's name and its aliases."""
    unread: tuple[str, ...] = ()
    """Names each part that a person would see, and that could not be read."""
    is_conversation: bool = False
    """It is a thread in chat. Its first label is its channel."""
    speakers: tuple[str, ...] = ()
    """Of a conversation, the pseudonyms of all who speak or are named in it."""
    review_at: float | None = None
    """When the page itself says that it is due for review."""
    addresses: tuple[str, ...] = ()
    """Other paths at which its site shows it, as its front matter gives them."""


@dataclass(frozen=True)
class Passage:
    """A piece of a document, small enough to be embedded and quoted."""

    id: str
    source: str
    document: str
    title: str
    headings: tuple[str, ...]
    anchor: str
    text: str
    """Markdown."""
    labels: tuple[str, ...] = ()
    """Its document's."""
    language: str = ENGLISH

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def is_foreign(self) -> bool:
        return self.language != ENGLISH

    @property
    def is_from_a_scan(self) -> bool:
        return any(each.endswith(FROM_A_SCAN) for each in self.headings)

    @property
    def section(self) -> str:
        return self.headings[-1] if self.headings else ""

    @cached_property
    def search_text(self) -> str:
        """What is embedded and reranked: where the passage stands, then its words."""
        return f"{self.place}\n{plain(self.text)}"

    @cached_property
    def place(self) -> str:
        return breadcrumb("", (*self.labels, self.title, *self.headings))

    @property
    def text_hash(self) -> str:
        return digest(self.search_text)


def breadcrumb(title: str, headings: tuple[str, ...]) -> str:
    return " > ".join(filter(None, (title, *headings)))


@dataclass(frozen=True)
class Hit:
    """A passage that was found, and that the catalog has cleared for the audience."""

    passage: Passage
    url: str
    """The address of the passage's section."""
    updated_at: float | None
    rule_id: str = ""
    score: float = 0.0
    """Orders the hits of one search, and means nothing outside it."""
    relevance: float = 0.0
    """From 0 to 1, what the reranker made of it. 0 if it was not asked."""
    is_deprecated: bool = False
    via: str = ""
    """The passage from which the page graph led to this one, if it did."""
    is_conversation: bool = False
    is_embedded: bool = True
    """False while its page waits to be embedded, and can be found only by its words."""

    def share_of(self, question: str) -> float:
        """The share of the question's words that the passage holds."""
        passage = self.passage
        return keywords.coverage(question, passage.search_text, foreign=passage.is_foreign)

    @property
    def page(self) -> PageKey:
        return self.passage.source, self.passage.document

    def scored(self, score: float, relevance: float = 0.0) -> "Hit":
        """As `dataclasses.replace`, which is too slow for every hit of every search."""
        copy = object.__new__(Hit)
        vars(copy).update(vars(self), score=score, relevance=relevance)
        return copy
