"""What a file's place in a folder says of its page."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from ingest.formats import Page, files
from knowledge.text import keywords, periods
from knowledge.text.cases import PLACE, Vocabulary

_FOLDERS = 2  # The nearest. Those above tell too few pages apart, unless they are places or years.
_DATE_AS_FOLDERS = re.compile(r"\b20\d\d(?:/\d\d\b){1,2}")
_ISO_DATE = re.compile(r"\b(20\d\d) (\d\d)(?: (\d\d))?\b")
_SAYS_NOTHING = re.compile(
    r"index|readme|docs?|pages?|content|src|wiki|private & shared|export [0-9a-f ]{36}.*|[\W\d]*",
    re.I,
)
_FOR_OLD_PAGES = re.compile(
    r"\W*(z+ )?(\d+ )?(archive[ds]?|attic|deprecated|obsolete|old|outdated|retired|superseded)"
    r"( (\d+|pages|docs|policies))?\W*",
    re.I,
)
_ORDER = re.compile(r"^\d{1,3}[-_.] ?(?=\D)")


def filed_at(page: Page, path: str) -> Page:
    """Label a page with the names of its folders and its file, unless its title has those words."""
    path = files.without_ids(path)
    file = PurePosixPath(_DATE_AS_FOLDERS.sub(lambda date: date[0].replace("/", "-"), path))
    folders = list(page.ancestors) or list(map(_as_words, file.parent.parts))
    known = set(keywords.terms(page.title))
    labels: list[str] = []
    for distance, name in enumerate(reversed([*folders, _as_words(file.stem)])):
        is_scope = periods.has_a_year(name) or _names_a_place(name)
        is_telling = is_scope or (distance <= _FOLDERS and not _SAYS_NOTHING.fullmatch(name))
        terms = set(keywords.terms(name.upper() if len(name) == 2 and is_scope else name))
        if is_telling and not known.issuperset(terms):
            labels.insert(0, name)
            known.update(terms)
    is_old = page.is_deprecated or is_in_an_archive("/".join([*page.ancestors, path]))
    return replace(page, labels=(*labels, *page.labels), is_deprecated=is_old)


def is_in_an_archive(path: str) -> bool:
    """True if the name of a folder above it says that its pages are old."""
    folders = map(_as_words, PurePosixPath(files.without_ids(path)).parent.parts)
    return any(map(_FOR_OLD_PAGES.fullmatch, folders))


def _as_words(name: str) -> str:
    words = " ".join(re.split(r"[-_\s]+", _ORDER.sub("", name))).strip()
    return _ISO_DATE.sub(lambda date: date[0].replace(" ", "-"), words)


def _names_a_place(name: str) -> bool:
    return any(each.kind == PLACE for each in Vocabulary().named_in(name))
