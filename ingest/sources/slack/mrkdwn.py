"""A Slack message's text as Markdown."""

import re
from collections.abc import Callable

from knowledge.text.markup import storable

MENTION = re.compile(r"<@(\w+)[^<>]*>")

_CODE = re.compile(r"(```.+?```(?!`)|`[^`\n]+`)", re.S)
_TOKEN = re.compile(r"(<[^<>]*>)")
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
_MEANS_NOTHING_IN_SLACK = re.compile(r"[\\`\[\]<]|(?m:^ {0,3}(?=#|[-=_*]{3}|~~~|\|))")
_EMPHASIS = re.compile(r"(?<![\w*~])([*~])(?=[^\s*~])([^*~\n]{0,500}[^\s*~])\1(?![\w*~])")
_BULLET = re.compile(r"(?m)^( *)[•◦▪] ")


def to_markdown(text: str, name_of: Callable[[str], str]) -> str:
    """`name_of` gives what stands for the mention of a person, from their id."""
    parts = []
    for n, part in enumerate(_CODE.split(storable(text))):
        if not n % 2:
            pieces = enumerate(_TOKEN.split(part))
            parts += [_token(each, name_of) if m % 2 else _prose(each) for m, each in pieces]
            continue
        code = _unescaped(_TOKEN.sub(lambda token: _as_typed(token[0], name_of), part))
        parts.append(_fenced(code[3:-3]) if part.startswith("```") else code)
    return "".join(parts).strip()


def _fenced(code: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", code)), default=2) + 1)
    fence, code = fence.ljust(3, "`"), code.strip("\n")
    return f"\n\n{fence}\n{code}\n{fence}\n\n"


def _prose(text: str) -> str:
    text = _MEANS_NOTHING_IN_SLACK.sub(_escaped, _unescaped(text))
    return _EMPHASIS.sub(r"\1\1\2\1\1", _BULLET.sub(r"\1- ", text))


def _escaped(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found[0].strip() else "\\"


def _token(token: str, name_of: Callable[[str], str]) -> str:
    target, shown = _unescaped(token[1:-1].partition("|")[0]), _prose(_as_typed(token, name_of))
    if re.fullmatch(r"#\w+", target):
        target = f"https://slack.com/app_redirect?channel={target[1:]}"
    if not target.startswith(("http://", "https://")) or target == f"http://{shown}":
        return shown
    address = target.replace(" ", "%20").replace("(", "%28").replace(")", "%29")
    return f"[{shown}]({address})"


def _as_typed(token: str, name_of: Callable[[str], str]) -> str:
    """A channel's name is left out, since its readers may not know of that channel."""
    target, _, label = token[1:-1].partition("|")
    if target.startswith("@"):
        return name_of(target[1:])
    if target.startswith("#"):
        return "another channel"
    if target.startswith("!subteam") and not label:
        return "a user group"
    return label if target.startswith("!") else label or target


def _unescaped(text: str) -> str:
    return re.sub("&(amp|lt|gt);", lambda entity: _ENTITIES[entity[0]], text)
