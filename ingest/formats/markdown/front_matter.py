"""What a page says of itself above its text, in YAML or TOML."""

import re
from typing import Any

import yaml

from ingest.formats import Page, timestamp

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.S)
_DATE_KEYS = ("updated", "last_updated", "last_modified_at", "lastmod", "modified", "date")
_DUE_KEYS = ("review_by", "review_date", "review_due", "next_review", "expires", "valid_until")
_REVIEWED_KEYS = (
    "last_reviewed_at",
    "last_reviewed_on",
    "last_reviewed",
    "reviewed_at",
    "reviewed",
)
_ADDRESS_KEYS = ("redirect_from", "aliases", "permalink", "slug", "url")
_DAYS_IN = {"day": 1, "week": 7, "month": 30.44, "year": 365.25}
_PLACE_KEYS = ("country", "office", "region", "applies_to")
_START_KEYS = ("effective", "effective_date", "effective_from", "valid_from")
_OF_AN_EVENT = re.compile(
    r"meeting|minutes|release|retro|stand-?up|town hall|all.hands|newsletter|board|committee", re.I
)
_KEY = re.compile(r"[\w.$@-]+|\w+ \w+")


def read(text: str) -> Page:
    """The page's facts, with the rest of the text as its Markdown."""
    facts, body = _split(text)
    return Page(
        markdown=body,
        title=_text(facts.get("title")),
        author=", ".join(_texts(facts.get("owner") or facts.get("author"))),
        updated_at=_first_date(facts, _DATE_KEYS),
        is_deprecated=_is_deprecated(facts),
        review_at=_review_at(facts),
        addresses=tuple(each for key in _ADDRESS_KEYS for each in _texts(facts.get(key))[:50]),
        labels=(*_aliases(facts), *_scope(facts, body)),
    )


def _split(text: str) -> tuple[dict[str, Any], str]:
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text
    written = match[2] or ""
    try:
        facts = yaml.load(written, yaml.BaseLoader) if match[1] == "---" else None
    except (yaml.YAMLError, RecursionError):
        facts = None
    if not isinstance(facts, dict):  # TOML, or YAML as people write it: `title: Leave: the rules`.
        pairs = re.findall(r"^(\w+)[ \t]*[:=][ \t]*(.*)$", written, re.M)
        facts = {key: value.strip("\"' ") for key, value in pairs}
    if written.strip() and not any(_KEY.fullmatch(str(key)) for key in facts):
        return {}, text  # Two rules with prose between them.
    return {str(key).lower(): value for key, value in facts.items()}, text[match.end() :]


def _first_date(facts: dict[str, Any], keys: tuple[str, ...]) -> float | None:
    return next(filter(None, (timestamp(_text(facts.get(key))) for key in keys)), None)


def _review_at(facts: dict[str, Any]) -> float | None:
    """A page that says only when it was last reviewed is due after `review_in`, or else a year."""
    if (due := _first_date(facts, _DUE_KEYS)) or not (last := _first_date(facts, _REVIEWED_KEYS)):
        return due
    span = re.match(r"(\d{1,3}) ?(day|week|month|year)", _text(facts.get("review_in")).lower())
    return last + 86400 * (int(span[1]) * _DAYS_IN[span[2]] if span else _DAYS_IN["year"])


def _aliases(facts: dict[str, Any]) -> tuple[str, ...]:
    """Obsidian's are other names. Hugo's are old addresses, which nobody asks by."""
    given = facts.get("aliases") or facts.get("alias")
    names = given.strip("[]").split(",") if isinstance(given, str) else _texts(given)
    return tuple(name for each in names if (name := _text(each).strip("\"'")) and "/" not in name)


def _scope(facts: dict[str, Any], body: str) -> list[str]:
    """Where and from when it holds. Any page may have a `date`, but only an event's says much."""
    labels = [each for key in _PLACE_KEYS for each in _texts(facts.get(key))[:3]]
    labels += [f"from {day}" for key in _START_KEYS for day in _texts(facts.get(key))[:1]]
    if _OF_AN_EVENT.search(f"{_text(facts.get('title'))} {body.lstrip()[:80]}"):
        days = [re.sub(r"[T ]\d\d:.*", "", each) for each in _texts(facts.get("date"))[:1]]
        labels += [day for day in days if day not in body[:120]]
    return labels


def _is_deprecated(facts: dict[str, Any]) -> bool:
    said = " ".join(each for key in ("status", "tags", "labels") for each in _texts(facts.get(key)))
    flag = facts.get("deprecated")
    is_flagged = bool(flag) and _text(flag).lower() not in ("no", "false")
    return is_flagged or bool(re.search(r"(?i)\b(deprecated|obsolete|superseded|archived)\b", said))


def _texts(value: object) -> list[str]:
    """One value or a list of them. Nothing deeper is read: YAML's aliases can make it vast."""
    return [
        text for each in (value if isinstance(value, list) else [value]) if (text := _text(each))
    ]


def _text(value: object) -> str:
    return " ".join(value[:1000].split()) if isinstance(value, str) else ""
