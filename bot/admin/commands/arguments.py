"""A command's words and `--options`, the same from the shell and from chat."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from bot.answer.wording import literal
from knowledge.errors import UsageError
from knowledge.settings import nearest

# Chat clients curl the quotes. An apostrophe never quotes, and a quote ends only before the next
# word in quotes, an option or the end, so that an answer may itself hold quotes.
_ENDS = r'["”“](?=\s+(?:["“„]|--|—)|\s*$)'
_WORD = re.compile(rf'["“„](.*?){_ENDS}|["“„]([^"”“]*)["”“](?=\s)|(\S+)', re.S)
_OPTION = re.compile(r"(?:--|—)([a-z]+)(?:=(.*))?", re.S)  # A Mac turns two hyphens into a dash.


def split(text: str) -> list[str]:
    """Cut what was typed in chat into words, as a shell would at its double quotes."""
    words = []
    for match in _WORD.finditer(text):
        if (bare := match[3] or "").startswith(('"', "“", "„")):
            raise UsageError(f"The quote that opens {literal(bare)} is never closed.")
        words.append(bare or match[1] or match[2] or "")
    return words


@dataclass(frozen=True)
class Arguments:
    """What follows a command's name."""

    words: list[str]
    options: dict[str, str]
    """An option that is given twice has both values, with a comma between."""

    @classmethod
    def of(cls, given: Sequence[str], known: Collection[str] = ()) -> "Arguments":
        words: list[str] = []
        options: dict[str, list[str]] = {}
        waiting = iter(given)
        for word in waiting:
            if not (option := _OPTION.fullmatch(word)):
                words.append(word)
            elif option[1] not in known:
                hint = f" Did you mean `--{nearest(option[1], known)}`?" if known else ""
                raise UsageError(f"It has no option `--{option[1]}`.{hint}")
            elif not (value := option[2] or next(waiting, "")) or _OPTION.fullmatch(value):
                raise UsageError(f"`--{option[1]}` needs a value.")
            else:
                options.setdefault(option[1], []).append(value)
        return cls(words, {name: ",".join(values) for name, values in options.items()})
