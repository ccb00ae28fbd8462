"""Cut a passage into the smallest pieces that can be quoted without misleading."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from knowledge.text.markup import (
    LIST_MARK,
    Block,
    Kind,
    blocks,
    cells_of,
    plain,
    sentences,
    table_rows,
)

# A sentence that starts like this limits the one before it, so the two are quoted together.
_LIMITS = re.compile(
    r"\W*(however|but|unless|except|otherwise|only|instead|after that|beyond that|if (so|not)"
    r"|in (that|this) case|(this|that|it) (only |also )?(applies|does not|doesn.t|is only))\b",
    re.I,
)
# One that starts like this needs the one before it, but not the other way round.
_LEANS = re.compile(
    r"\W*(?:(?:therefore|so|then|thus|also|that|such|he|she"
    r"|this(?! (?:page|policy|guide|document|section|handbook|release))"
    r"|(?:\w+ ){0,4}(?:they|them|these|those|it(?!(?: is|.s) \w+ (?:to|that)\b)))\b(?<!(?-i:IT)))",
    re.I,
)
_SUPPOSES = re.compile(r"\W*((for )?example|for instance|suppose|imagine|(let.s )?say)\b", re.I)


@dataclass(frozen=True)
class Excerpt:
    """A sentence, a list item, a table row or a block of code that can be quoted by itself."""

    text: str
    """As it is shown: Markdown, on one line unless it is code."""
    written: str
    """As it stands in the passage."""
    block: int
    """Excerpts of one paragraph, list or table share this number."""
    kind: Kind = "paragraph"
    lead: int | None = None
    """The excerpt that introduces this one, and without which it is not quoted."""
    header: tuple[str, ...] = ()
    """Of a row, its table's. A row's `text` has each cell behind its name."""

    @property
    def step(self) -> int | None:
        """Its number, if it is an outermost item of a numbered list."""
        number = self.text.partition(".")[0]
        return int(number) if self.kind == "list" and number.isdecimal() else None

    @property
    def introduces(self) -> bool:
        return self.text.rstrip("*_ ").endswith((":", "："))


@lru_cache(512)  # An answer's steps read the same passages, and so do the next answers.
def excerpts(markdown: str, last_step: int = -1) -> tuple[Excerpt, ...]:
    """Cut a passage's Markdown into excerpts.

    `last_step` is the number that a list had reached, if this text goes on with that list.
    """
    found: list[Excerpt] = []
    for number, block in enumerate(blocks(markdown)):
        lead = len(found) - 1 if found and found[-1].introduces else None
        if block.kind == "list":
            found += _items(block, number, lead, len(found), last_step)
            last_step = -1
        elif block.kind == "table":
            header = tuple(cells_of(block.text.partition("\n")[0]))
            found += (
                Excerpt(f"- {'; '.join(row)}", line, number, "table", lead, header)
                for row, line in table_rows(block.text)
            )
        elif block.kind == "code" and block.text.lstrip().startswith(("```", "~~~")):
            found.append(Excerpt(block.text.strip(), block.text, number, "code", lead))
        else:
            found += _prose(block, number, lead, tuple(found))
    return tuple(found)


def _prose(
    block: Block, number: int, lead: int | None, before: Sequence[Excerpt]
) -> Iterator[Excerpt]:
    premise, first = lead, len(before)
    follows_prose = bool(before) and before[-1].kind == "paragraph"
    for at, claim in enumerate(_claims(block.text), first):
        leans = (at > first or follows_prose) and _LEANS.match(claim)
        yield Excerpt(_one_line(claim), claim, number, lead=at - 1 if leans else premise)
        if _SUPPOSES.match(claim):  # The figures that follow hold only in this example.
            premise = at


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"^[ \t]*(?:>[ \t]?)+|\\$", "", text, flags=re.M).split())


def _claims(prose: str) -> list[str]:
    claims: list[str] = []
    for sentence in sentences(prose):
        previous = claims[-1] if claims else ""
        asks = previous.rstrip("*_ \n").endswith("?")
        if previous and (_LIMITS.match(sentence) or asks or previous.count("**") % 2):
            claims[-1] += sentence
        else:
            claims.append(sentence)
    return [claim.strip() for claim in claims if plain(claim)]


def _items(
    block: Block, number: int, lead: int | None, first: int, last_step: int
) -> list[Excerpt]:
    """One excerpt for each item at any depth. A nested item is introduced by its parent."""
    starts = list(re.finditer(rf"^{LIST_MARK.pattern}", block.text, re.M))
    ends = [*(item.start() for item in starts[1:]), len(block.text)]
    found: list[Excerpt] = []
    parents: list[tuple[int, int]] = []
    steps = {lead: last_step}
    for item, end in zip(starts, ends, strict=False):
        indent = len(item[0]) - len(item[0].lstrip())
        parents = [parent for parent in parents if parent[0] < indent]
        written = block.text[item.start() : end].strip()
        parent = parents[-1][1] if parents else lead
        mark = "-"
        if (digits := item[0].strip()[:-1]).isdecimal():  # Authors often number every step "1."
            steps[parent] = max(int(digits), steps.get(parent, -1) + 1)
            mark = f"{steps[parent]}."
        words = _one_line(re.sub(r"(```|~~~)\w*", "`", block.text[item.end() : end]))
        text = f"{'   ' * len(parents)}{mark} {words}"
        found.append(Excerpt(text, written, number, "list", parent))
        parents.append((indent, first + len(found) - 1))
    return found
