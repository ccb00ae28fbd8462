"""What a page's opening says of when and where the whole page holds.

It becomes a label, since the passage that answers a question may be far from the opening.
"""

import re
from datetime import date

from knowledge.document import Document
from knowledge.text import periods
from knowledge.text.cases import PLACE, Vocabulary
from knowledge.text.markup import plain

_OPENING = 500
_ITSELF = (
    r"(?:\b(?:this|these|the following)(?: \w+){0,2} "
    r"(?:policy|page|guide|guidance|document|version|rules|rates|prices|limits|terms|scheme)"
    r"|\bthis|^\W*(?:it )?)[^.\n]{0,25}?"
)
_FROM = re.compile(
    rf"{_ITSELF}\b(?:appl(?:y|ies)|effective|valid|in force|in effect|takes? effect"
    r"|comes? into (?:force|effect))(?: date| from| as of| on| since| starting)?[\s:*|]+",
    re.I | re.M,
)
_HELD = re.compile(
    r"(?:^\W*(?:(?:meeting |release )?date|when|released)|\b(?:held|took place|met|released) on)"
    r"[\s:*|]+",
    re.I | re.M,
)
_APPLIES_TO = r"\b(?:appl(?:y|ies)(?: only)? to|is (?:only )?for|covers)\b"
_FOR = re.compile(
    rf"(?:{_ITSELF}{_APPLIES_TO}|^\W*country\W)(?P<whom>[^.\n]{{1,60}})",
    re.I | re.M,
)
_EXCLUDES = re.compile(r"\b(?:not|except|outside|including|non|other than|all)\b", re.I)


def labels_of(document: Document) -> tuple[str, ...]:
    """Such as "from 1 February 2027" or "Germany", unless its title or its folders say so."""
    opening = "\n".join(map(plain, document.markdown[:_OPENING].split("\n")))
    known = " > ".join((*document.labels, document.title))
    labels = []
    if day := _day_after(_FROM, opening):
        labels.append(f"from {day}")
    elif not periods.has_a_year(known) and (day := _day_after(_HELD, opening)):
        labels.append(day)
    if (said := _FOR.search(opening)) and not _EXCLUDES.search(said[0]):
        named = [each for each in Vocabulary().named_in(said["whom"]) if each.kind == PLACE]
        if len(named) == 1 and named[0] not in Vocabulary().named_in(known):
            labels.append(named[0].name)
    return tuple(labels)


def _day_after(words: re.Pattern[str], opening: str) -> str:
    """The date as it is written, if just one with a year follows these words."""
    found = []
    for match in words.finditer(opening):
        rest = re.sub(r"^(?:[a-z]+day,? )?(?:the )?", "", opening[match.end() :][:50], flags=re.I)
        for each in periods.dates_in(rest, date(2000, 1, 1))[:1]:
            # "Effective 1 July: 70 euros" dates one figure, and not the page.
            if (
                not each.start
                and periods.has_a_year(rest[: each.end])
                and rest[each.end :][:1] != ":"
            ):
                found.append(rest[: each.end])
    return found[0] if len(set(found)) == 1 else ""
