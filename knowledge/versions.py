"""Tell whether a page says that it is out of date.

Migration 0002 imports this module, so it cannot move.
"""

import re

_OPENING = 400
_RETIRED = r"(?:deprecated|obsolete|outdated|out of date|superseded|archived|retired)"
_IN_TITLE = re.compile(
    r"[\[(]\W*(?:deprecated|obsolete|superseded|(?:outdated|archived|old|do not use)\W*[\])])"
    r"|^\W*(?:(?-i:DEPRECATED|OBSOLETE|OUTDATED)\b|(?:deprecated|obsolete|outdated)\s*[:|–—-])"
    r"|[:|–—-]\s*(?:deprecated|obsolete|outdated)\W*$",
    re.I,
)
_BANNER = re.compile(
    rf"[^\w-]*(?:(?:note|warning|status|important|info)\W+)?{_RETIRED}[*_]*\s*(?:$|[:.!–—-]|by\b|since\b)",
    re.I | re.M,
)
_OF_ITSELF = re.compile(
    r"\bthis (?:page|document|doc|article|policy|guide|process) (?:is|has been|was) (?:now )?"
    rf"(?:{_RETIRED}|replaced|no longer)",
    re.I,
)


def says_it_is_deprecated(title: str, markdown: str) -> bool:
    """True if a page's title or opening says that the page itself is out of date.

    "How to replace deprecated keys" is not such a page.
    """
    opening = re.sub(r"^#{2,} .*(?s:.*)", "", markdown[:_OPENING], flags=re.M)
    first = re.sub(r"^# .*", "", opening.lstrip()).lstrip()
    return bool(_IN_TITLE.search(title) or _BANNER.match(first) or _OF_ITSELF.search(opening))
