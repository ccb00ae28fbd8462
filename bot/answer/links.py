"""Keep out of an answer every address that its cited passages do not hold.

Chat clients make a link of anything that looks like an address, and a link that a model was led
to write can carry data away. So bare domains and e-mail addresses count too.
"""

import re
from collections.abc import Collection
from itertools import groupby

from knowledge.text.markup import LINK

_REMOVED = "(link removed)"
_ADDRESS = re.compile(
    r"(?:(?<![a-z])(?:[a-z][a-z0-9+.-]{1,20}://|mailto:)[^\s<>\"`。，]+"
    r"|(?<![a-z0-9@.+-])(?:[\w.+-]{1,64}@)?"
    r"(?:(?:[a-z0-9-]{1,63}\.){1,20}(?:xn--[a-z0-9-]+|[a-z]{2,24})|\d{1,3}(?:\.\d{1,3}){3})"
    r"(?![a-z0-9-])(?::\d+)?(?:[/?#][^\s<>\"`。，]*)?)",
    re.I,
)
_OPENS_IN_CHAT = ("http://", "https://", "mailto:")
_MARKS = re.compile(r"(?:\[\d{1,2}\])+$")


def _bare(address: str) -> str:
    """Without the punctuation, emphasis and citation marks that follow it in a sentence."""
    while True:
        shorter = _MARKS.sub("", address.rstrip(".,;:!?*_'|"))
        if shorter.endswith(")") and shorter.count(")") > shorter.count("("):
            shorter = shorter[:-1]
        if shorter == address:
            return address
        address = shorter


def _key(address: str) -> str:
    return re.sub(r"^(https?://|mailto:)", "", _bare(address), flags=re.I).rstrip("/")


def addresses(markdown: str) -> set[str]:
    opened = LINK.sub(r"\g<label> \g<url> ", markdown)
    return {_key(found) for found in _ADDRESS.findall(opened)}


def only_known(markdown: str, known: Collection[str]) -> str:
    """Remove every address that is not `known`.

    `known` comes from `addresses`. A link that is not among them is left as its label.
    """

    def address(match: re.Match[str]) -> str:
        bare = _bare(match[0])
        return match[0] if _key(bare) in known else _REMOVED + match[0][len(bare) :]

    def prose(text: str) -> str:
        # Whatever was not read as a link here must not become one in another parser.
        return re.sub(r"\](?=\(|:[ \t]*<?//)", "] ", _ADDRESS.sub(address, text))

    parts, end = [], 0
    for link in LINK.finditer(markdown):
        label, url = prose(link["label"]), link["url"]
        keep = url.lower().startswith(_OPENS_IN_CHAT) and _key(url) in known and url == _bare(url)
        parts += [(markdown[end : link.start()], False)]
        parts += [(f"[{label}]({url})", True) if keep else (link["label"], False)]
        end = link.end()
    parts.append((markdown[end:], False))
    return "".join(
        "".join(text for text, _ in run) if is_link else prose("".join(text for text, _ in run))
        for is_link, run in groupby(parts, key=lambda part: part[1])
    )
