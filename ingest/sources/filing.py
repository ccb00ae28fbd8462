"""What a file's place in a folder says of its page."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from ingest.formats import Page
from knowledge.text import keywords

_FOLDERS = 2  # The nearest ones. Those above are shared by too many pages to tell any apart.
_SAYS_NOTHING = re.compile(r"index|readme|docs?|pages?|content|src|wiki|[\W\d]*", re.I)
_FOR_OLD_PAGES = re.compile(
    r"\W*(z+ )?(\d+ )?(archive[ds]?|attic|deprecated|obsolete|old|outdated|retired|superseded)"
    r"( (\d+|pages|docs|policies))?\W*",
    re.I,
)
# An order's number in front, or the id that Notion's export puts behind.
_BOOKKEEPING = re.compile(r"^\d{1,3}[-_.] ?(?=\D)|[ -][0-9a-f]{32}$")


def filed_at(page: Page, path: str) -> Page:
    """Label a page with the names of its folders and its file, unless its title has those words."""
    file = PurePosixPath(path)
    folders = list(map(_as_words, file.parent.parts))
    known = set(keywords.terms(page.title))
    labels: list[str] = []
    for name in reversed([*folders[-_FOLDERS:], _as_words(file.stem)]):
        if not _SAYS_NOTHING.fullmatch(name) and not known.issuperset(keywords.terms(name)):
            labels.insert(0, name)
            known.update(keywords.terms(name))
    is_old = page.is_deprecated or is_in_an_archive(path)
    return replace(page, labels=(*labels, *page.labels), is_deprecated=is_old)


def is_in_an_archive(path: str) -> bool:
    """True if the name of a folder above it says that its pages are old."""
    folders = map(_as_words, PurePosixPath(path).parent.parts)
    return any(map(_FOR_OLD_PAGES.fullmatch, folders))


def _as_words(name: str) -> str:
    return " ".join(re.split(r"[-_\s]+", _BOOKKEEPING.sub("", name))).strip()
