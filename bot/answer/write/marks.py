"""Citation marks, in the spellings that chat models use."""

import re

from knowledge.text.markup import INLINE_CODE

OPENING = "[【［"

_LIST = r"\d{1,3}(?: ?[-–,;、，] ?\d{1,3}){0,20}"
_PLACE = r"(?::\d+)?†[^\]】\n]{0,60}"  # As in 【1†L3-L5】.
_INSIDE = (
    rf"\^?(?:(?:source|section|passage|doc(?:ument)?)s?:? ?)?(?P<numbers>{_LIST})(?:{_PLACE})?"
)
_CODE_OR_MARK = re.compile(
    rf"{INLINE_CODE.pattern}|[ \t]?[{re.escape(OPENING)}]{{1,2}}{_INSIDE}[\]】］]{{1,2}}+(?!\()",
    re.I,
)
_RANGE = re.compile(r"(\d+)(?: ?[-–] ?(\d+))?")


def numbers(text: str) -> list[int]:
    """All that its marks name: [1], [1, 2], [1-3], [^1], [[1]], [Source 1], 【1】 and the like."""
    return [
        n
        for mark in _CODE_OR_MARK.finditer(text)
        for first, last in _RANGE.findall(mark["numbers"] or "")
        for n in range(int(first), int(last or first) + 1)
    ]


def removed(text: str) -> str:
    return _CODE_OR_MARK.sub(lambda found: "" if found["numbers"] else found[0], text)


def blanked(text: str) -> str:
    """With spaces in the place of each mark, so that all else stays where it is."""
    return _CODE_OR_MARK.sub(lambda e: " " * len(e[0]) if e["numbers"] else e[0], text)
