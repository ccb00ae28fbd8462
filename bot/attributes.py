"""What is known of a person that an answer may differ by, such as their country. It is no right."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

STANDARD = ("country", "office", "team", "contract", "timezone")
_NAMES = {
    "timezone": r"time.?zone|tz",
    "country": r"(?:work )?country(?:.code|/region)?",
    "office": r"(?:home |work )?(?:office|location|city|site)(?:.?location|.name)?|based in",
    "team": r"team(?:.name)?|department|dept",
    "contract": r"(?:kind of |type of )?contract(?:.type)?|(?:employment|employee|worker).?type",
}
# These tell who someone is, or are nobody's business, and no answer differs by them.
_PERSONAL = re.compile(
    r"name|mail|address|street|post.?code|zip|phone|mobile|birth|dob|manager|boss|reports|note"
    r"|comment|salary|pay\b|iban|ssn|login|user|handle|upn|person|(?:^|[^a-z])(?:id|no|number)$"
    r"|^(?:employee|first|last|given)$"
)
_LONGEST = 60


@dataclass(frozen=True)
class Profile:
    """A person's attributes on their chat platform."""

    shown: Mapping[str, str] = field(default_factory=dict)
    """Any colleague can see these there."""
    private: Mapping[str, str] = field(default_factory=dict)


def cleaned(given: Mapping[str, str | None], email: str = "") -> dict[str, str]:
    """Under their standard names where they have one, and without whatever names a person."""
    found: dict[str, str] = {}
    own_names = {*re.findall(r"[a-z]{3,}", email.partition("@")[0].lower())}
    for label, written in given.items():
        value, name = " ".join((written or "").split()), name_for(label)
        is_their_name = name not in STANDARD and own_names & {*re.findall(r"\w+", value.lower())}
        if name and value and len(value) <= _LONGEST and "@" not in value and not is_their_name:
            found.setdefault(name, value)
    return found


def name_for(label: str) -> str:
    """Of the attribute that a column or a profile's field holds. Empty if it holds none."""
    label = " ".join(label.lower().split())
    standard = next((name for name, words in _NAMES.items() if re.fullmatch(words, label)), "")
    return standard or ("" if _PERSONAL.search(label) else label[:_LONGEST])


def zone_named(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (OSError, ValueError, ZoneInfoNotFoundError):
        return None
