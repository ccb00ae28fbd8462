"""Tell when one message asks two questions."""

import re

from knowledge.index import keywords

_ASKING = r"(?:(?:at|by|for|in|to) )?(?:how|what|when|where|who|which|why)|is|are|do|does|can|will"
_OPENS = re.compile(rf"(?:{_ASKING})\b", re.I)
_BETWEEN = re.compile(rf"(?:[,;]? and|[?;])(?: and)?(?: also,?)? (?=(?:{_ASKING})\b)", re.I)


def two_questions(text: str) -> tuple[str, str] | None:
    """As in "When is payday, and who do I tell about a new account?"."""
    parts = _BETWEEN.split(" ".join(text.split()))
    if len(parts) != 2 or not _OPENS.match(parts[0]) or not all(map(keywords.terms, parts)):
        return None
    return f"{parts[0]}?", parts[1]
