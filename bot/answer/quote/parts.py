"""Tell when one message asks several questions."""

import re

from knowledge.text import keywords

_MOST = 3

_ASKING = r"(?:(?:at|by|for|in|to) )?(?:how|what|when|where|who|which|why)|is|are|do|does|can|will"
_OPENS = re.compile(rf"(?:(?:please )?tell me )?(?:{_ASKING})\b", re.I)
_BETWEEN = re.compile(rf"(?:[,;]? and|[?;])(?: and)?(?: also,?)? (?=(?:{_ASKING})\b)", re.I)
_AFTER_A_COMMA = re.compile(rf", (?=(?:{_ASKING})\b)", re.I)


def questions(text: str) -> list[str]:
    """Split a message that asks several things into its questions. Empty if it asks one.

    "When is payday, and who do I tell about a new account?" gives two.
    """
    *firsts, last = _BETWEEN.split(" ".join(text.split()))
    firsts = [part for each in firsts for part in _AFTER_A_COMMA.split(each)]
    parts = [*(f"{each}?" for each in firsts), last]
    is_several = 1 < len(parts) <= _MOST and _OPENS.match(parts[0])
    return parts if is_several and all(map(keywords.terms, parts)) else []
