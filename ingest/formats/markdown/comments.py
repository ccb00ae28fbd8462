"""Take out what authors write for each other, and the pictures that exports embed.

A comment may span any blocks, so this comes before the parser.
"""

import re

from knowledge.text.markup import INLINE_CODE

_CLOSERS = {
    "html": re.compile("-->"),
    "liquid": re.compile(r"\{%-?\s*endcomment\s*-?%\}"),
    "never": re.compile(r"\{%-?\s*(?:endif|else)\s*-?%\}"),
    "hugo": re.compile(r"\{\{[<%]\s*/\s*comment\s*[>%]\}\}"),
    "jinja": re.compile(r"\s-?#\}"),
    "mdx": re.compile(r"\*/\s*\}"),
    "obsidian": re.compile(r"%%(?![^\W_])"),
    "critic": re.compile(r"<<\}|--\}|~>"),
}
# Whichever starts first wins, so code may show a comment and a comment may hold code.
_CODE_OR_OPENER = re.compile(
    r"^[ \t>]{0,40}(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?(?P<fence>`{3,}+(?!.*`)|~{3,}+)"
    r"(?s:.*?)(?:^[ \t>]{0,40}(?P=fence)|\Z)"
    rf"|{INLINE_CODE.pattern}|\\[<{{%`]"
    r"|(?P<html><!--)|(?P<liquid>\{%-?\s*comment\b)|(?P<hugo>\{\{[<%]\s*comment\s*[>%]\}\})"
    r"|(?P<jinja>\{#-?(?=\s))|(?P<mdx>\{\s{0,9}/\*)|(?P<obsidian>(?<![\d%])%%)|(?P<critic>\{>>|\{--|\{~~)"
    r"|(?P<never>\{%-?\s*if\s+[Ff]alse\s*-?%\})"
    r"|(?P<picture>data:[\w/+.-]{1,60};base64,[\w+/=]+)",
    re.M,
)


def removed(markdown: str) -> str:
    kept, at = [], 0
    never_closed: set[str] = set()
    while found := _CODE_OR_OPENER.search(markdown, at):
        kind = found.lastgroup or ""
        kept.append(markdown[at : found.start()])
        at = found.end()
        if kind == "picture":
            kept.append("data:,")
        elif kind not in _CLOSERS:
            kept.append(found[0])
        elif kind not in never_closed and (end := _CLOSERS[kind].search(markdown, at)):
            at = end.end()
            if end[0] == "~>" and (closing := markdown.find("~~}", at, at + 999)) >= 0:
                kept.append(markdown[at:closing])  # CriticMarkup's {~~old~>new~~}.
                at = closing + 3
            if _starts_a_line(markdown, found.start()) and markdown.startswith("\n", at):
                kept[-1] = kept[-1].rstrip(" \t")  # An empty line would end a table or a list.
                at += 1
        elif kind in ("html", "liquid", "obsidian") and _stands_alone(markdown, found, kind):
            return "".join(kept)  # Its site hides all the rest.
        else:
            never_closed.add(kind)
            kept.append(found[0])
    return "".join([*kept, markdown[at:]])


def _stands_alone(markdown: str, opener: re.Match[str], kind: str) -> bool:
    if kind == "obsidian" and markdown[opener.end() : opener.end() + 1].strip():
        return False
    return _starts_a_line(markdown, opener.start())


def _starts_a_line(markdown: str, at: int) -> bool:
    return not markdown[max(at - 40, 0) : at].rpartition("\n")[2].strip()
