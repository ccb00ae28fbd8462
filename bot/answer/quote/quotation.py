"""What is shown of one passage, and how such quotations are laid out as a reply."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.answer import links
from bot.answer.excerpts import Excerpt, excerpts
from bot.answer.types import Citation
from knowledge.document import Hit
from knowledge.text import keywords
from knowledge.text.markup import LINK, plain

_MAX_HEADING = 110
_MAX_ADDRESSES = 3000  # In characters. A page of nothing but long links must still fit a message.
_WINDOW_STEP = 40
_CUT = "…"


@dataclass(frozen=True)
class Quotation:
    """One passage, and which of its excerpts a reply shows."""

    hit: Hit
    excerpts: tuple[Excerpt, ...]
    shown: frozenset[int]
    repeated: frozenset[int] = frozenset()
    """The excerpts that only repeat the passage before, such as the line that opens a list."""
    goes_on_from: str = ""
    """The id of the passage whose list, table or procedure this one continues."""
    goes_on: bool = False
    """The next passage continues this one."""
    labels: tuple[str, ...] = ()
    """Those of its page's labels that stand in its heading."""

    @classmethod
    def of(cls, hit: Hit, last_step: int = -1) -> "Quotation":
        found = excerpts(hit.passage.text, last_step)
        return cls(hit, found, frozenset(range(len(found))))

    @property
    def said(self) -> set[str]:
        return {plain(self.excerpts[n].text) for n in self.shown}

    @property
    def written(self) -> str:
        """The stretch of the passage from the first excerpt shown to the last."""
        text, start, end = self.hit.passage.text, 0, 0
        for n, each in enumerate(self.excerpts[: max(self.shown) + 1]):
            found = max(text.find(each.written, end), 0)
            start, end = found if n == min(self.shown) else start, found + len(each.written)
        return text[start:end]

    @property
    def heading(self) -> str:
        """The line above the quote. It often holds the condition, such as "Berlin office"."""
        passage = self.hit.passage
        parts = filter(None, (*self.labels, passage.title, *passage.headings[-2:]))
        whole = (" › ".join(parts) or passage.document).replace("*", "")
        if len(whole) <= _MAX_HEADING:
            return whole
        return f"{_CUT} {whole[-_MAX_HEADING:].split(' ', 1)[-1].removeprefix('› ')}"

    def only(self, wanted: Iterable[int]) -> "Quotation":
        """A copy that shows only these excerpts, each with whatever introduces it."""
        shown, waiting = set(), list(wanted)
        while waiting:
            shown.add(n := waiting.pop())
            if (lead := self.excerpts[n].lead) is not None:
                waiting.append(lead)
        return replace(self, shown=frozenset(shown))

    def shortened(self, question: str, room: int) -> "Quotation":
        """Cut what must be shown but is too long, keeping the part that the question is about."""
        excess = length([self]) - room
        if excess <= 0:
            return self
        n = max(self.shown, key=lambda n: len(self.excerpts[n].text))
        words = plain(self.excerpts[n].text)
        kept = max(len(words) - excess - len("…  …"), len(words) // 4)
        starts = range(0, len(words) - kept + _WINDOW_STEP, _WINDOW_STEP)
        foreign = self.hit.passage.is_foreign
        fit = {
            at: keywords.coverage(question, words[at : at + kept], foreign=foreign) for at in starts
        }
        best = [at for at in starts if fit[at] == max(fit.values())]
        part = words[best[0] and best[len(best) // 2] :][:kept]
        head = part if words.startswith(part) else f"{_CUT} {part.split(' ', 1)[-1]}"
        text = head if words.endswith(part) else f"{head.rsplit(' ', 1)[0]} {_CUT}"
        cut = replace(self.excerpts[n], text=text if len(text) < len(words) else "")
        shorter = replace(self, excerpts=(*self.excerpts[:n], cut, *self.excerpts[n + 1 :]))
        return shorter.shortened(question, room)

    def body(self, *, follows: bool, is_followed: bool) -> str:
        """The excerpts as Markdown, with each cut marked.

        `follows` says that the passage which this one continues is quoted just before it.
        """
        shown = sorted(self.shown - self.repeated if follows else self.shown) or sorted(self.shown)
        text = ""
        for previous, n in zip([None, *shown], shown, strict=False):
            is_cut = self._is_cut_before(n, previous, follows=follows)
            text += self._joint(previous, n, is_cut=is_cut) + self.excerpts[n].text
        is_cut_short = shown[-1] + 1 < len(self.excerpts) or (self.goes_on and not is_followed)
        return text + (f"{_gap_after(self.excerpts[shown[-1]])}{_CUT}" if is_cut_short else "")

    def _is_cut_before(self, n: int, previous: int | None, *, follows: bool) -> bool:
        only_repeats_before = self.repeated.issuperset(range(n))
        # The opening line is repeated in each part of a list, so the cut lies after that.
        is_resumed = bool(self.goes_on_from) and not follows and only_repeats_before
        if is_resumed and n not in self.repeated and self.excerpts[n].kind != "paragraph":
            return True
        return not only_repeats_before if previous is None else n > previous + 1

    def _joint(self, previous: int | None, n: int, *, is_cut: bool) -> str:
        """What stands between two excerpts, or before the first."""
        each = self.excerpts[n]
        space = " " if each.kind == "paragraph" else "\n"
        if previous is None:
            return f"{_CUT}{space}" if is_cut else ""
        before = self.excerpts[previous]
        if each.block != before.block:
            space = "\n" if each.lead == previous else "\n\n"
        return f"{_gap_after(before)}{_CUT}{space}" if is_cut else space


def _gap_after(excerpt: Excerpt) -> str:
    return "\n" if excerpt.kind == "code" else " "


def citations_of(quotations: Sequence[Quotation], first: int = 1) -> list[Citation]:
    return [Citation(n, each.hit, each.written) for n, each in enumerate(quotations, first)]


def length(quotations: Sequence[Quotation]) -> int:
    """How many characters a person would read. The addresses of links do not count."""
    return len(LINK.sub(r"\g<label>", render(quotations)))


def render(quotations: Sequence[Quotation], numbers: Sequence[int] | None = None) -> str:
    """The quotations with their headings. Their marks count from 1, or are these `numbers`."""
    link_room = _MAX_ADDRESSES

    def within_room(link: re.Match[str]) -> str:
        nonlocal link_room
        link_room -= len(link[0]) - len(link["label"])
        return link[0] if link_room >= 0 else link["label"]

    ids = ["", *(each.hit.passage.id for each in quotations)]
    resumed = [*(each.goes_on_from for each in quotations), ""]
    parts, previous = [], None
    for number, each in enumerate(quotations, 1):
        place = each.hit.page, each.heading
        heading = f"**{each.heading}**\n" if place != previous else ""
        body = each.body(
            follows=bool(each.goes_on_from) and each.goes_on_from == ids[number - 1],
            is_followed=resumed[number] == ids[number],
        )
        known = links.addresses(f"{each.heading} {each.hit.passage.text}")
        text = LINK.sub(within_room, links.only_known(heading + body, known))
        gap = _gap_after(each.excerpts[max(each.shown)])
        marks = [number] if numbers is None else numbers[number - 1 : number]
        parts.append(text + "".join(f"{gap}[{n}]" for n in marks))
        previous = place
    return "\n\n".join(parts)
