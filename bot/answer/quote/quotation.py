"""What is shown of one passage, and how such quotations are laid out as a reply."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from bot.answer import links
from bot.answer.excerpts import Excerpt, excerpts
from bot.answer.types import Citation
from knowledge.document import Hit
from knowledge.text import keywords
from knowledge.text.markup import LINK, cells_of, plain

_BRIEF, _MAX_HEADING = 60, 110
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
    """What its heading must hold, such as the country or the year that it is for."""
    opening: tuple[int, ...] = ()
    """The excerpts that answer. They stand first, and what was above them stands last."""
    hidden: frozenset[int] = frozenset()
    """The columns that are left out of its rows."""
    above: str = ""
    below: str = ""
    """Footnote's own words about a table."""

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
        steps = [each for each in (passage.title, *passage.headings) if each]
        # The whole place is in the list of sources.
        fitting = (n for n in range(len(steps)) if len(" › ".join(steps[n:])) <= _BRIEF)
        first = next(fitting, len(steps) - 1)
        kept = [each for n, each in enumerate(steps) if n >= first or each in self.labels]
        own = [each for each in dict.fromkeys(self.labels) if each not in steps]
        whole = (" › ".join([*own, *kept]) or passage.document).replace("*", "")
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

    def opened_by(self, wanted: Iterable[int], *, as_on_the_page: bool = False) -> "Quotation":
        """A copy that also shows these excerpts, right behind its opening so far."""
        more = self.only(wanted).shown
        opening = [*self.opening, *sorted(more.difference(self.opening))]
        opening = sorted(opening) if as_on_the_page else opening
        return replace(self, shown=self.shown | more, opening=tuple(opening))

    @property
    def order(self) -> list[int]:
        """The excerpts as they are shown. Steps keep their order, and an "it" follows its noun."""
        last, order = max(self.opening, default=-1), list[int]()
        rest = sorted(self.shown.difference(self.opening), key=lambda n: (n < last, n))
        for n in (*self.opening, *rest):
            each = self.excerpts[n]
            kin = [m for m in order if self._root(m) == self._root(n)]
            if each.step is not None or each.kind == "table":
                kin += [m for m in order if self.excerpts[m].block == each.block]
                if later := [order.index(m) for m in kin if m > n]:
                    order.insert(min(later), n)
                    continue
            near = [m for m in kin if self._descends(m, each.lead)] or kin
            order.insert(max(map(order.index, near), default=len(order) - 1) + 1, n)
        return [n for n in order if n in self.shown]

    def _root(self, n: int) -> int:
        lead = self.excerpts[n].lead
        return n if lead is None else self._root(lead)

    def _descends(self, n: int | None, of: int | None) -> bool:
        return n is not None and (n == of or self._descends(self.excerpts[n].lead, of))

    def shortened(self, question: str, room: int) -> "Quotation":
        """Cut what must be shown but is too long, keeping the part that the question is about."""
        excess = length([self]) - room
        if excess <= 0 or not any(self.excerpts[n].text for n in self.shown):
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
        # What is left of a row is no row any more.
        kind = "list" if self.excerpts[n].kind == "table" else self.excerpts[n].kind
        cut = replace(
            self.excerpts[n], text=text if len(text) < len(words) else "", kind=kind, header=()
        )
        shorter = replace(self, excerpts=(*self.excerpts[:n], cut, *self.excerpts[n + 1 :]))
        return shorter.shortened(question, room)

    def body(self, *, follows: bool, is_followed: bool, is_in_a_table: bool) -> str:
        """The excerpts as Markdown, with each cut marked.

        `follows` says that the passage which this one continues is quoted just before it.
        """
        order = [n for n in self.order if not (follows and n in self.repeated)] or self.order
        text = ""
        for previous, n in zip([None, *order], order, strict=False):
            each, before = self.excerpts[n], None if previous is None else self.excerpts[previous]
            text += self._joint(
                previous, n, is_cut=self._is_cut_before(n, previous, follows=follows)
            )
            if each.kind == "table" and not (
                before.block == each.block if before else is_in_a_table
            ):
                text += f"{self._line(each.header)}\n{self._line(['---'] * len(each.header))}\n"
            cells = [*cells_of(each.written), *[""] * len(each.header)]
            text += self._line(cells[: len(each.header)]) if each.kind == "table" else each.text
            if self.below and n == max(self.opening, default=n):
                text += f"\n\n{self.below}"
        is_cut_short = max(order) + 1 < len(self.excerpts) or (self.goes_on and not is_followed)
        is_marked = is_cut_short and not self.below and self.last.kind != "table"
        return text + (f"{_gap_after(self.last)}{_CUT}" if is_marked else "")

    @property
    def last(self) -> Excerpt:
        return self.excerpts[self.order[-1]]

    def _line(self, cells: Sequence[str]) -> str:
        return f"| {' | '.join(each for n, each in enumerate(cells) if n not in self.hidden)} |"

    def _is_cut_before(self, n: int, previous: int | None, *, follows: bool) -> bool:
        if self.excerpts[n].kind == "table" or self.above or self.below:  # Its notes say so.
            return False
        only_repeats_before = self.repeated.issuperset(range(n))
        # The opening line is repeated in each part of a list, so the cut lies after that.
        is_resumed = bool(self.goes_on_from) and not follows and only_repeats_before
        if is_resumed and n not in self.repeated and self.excerpts[n].kind != "paragraph":
            return True
        if previous is None:  # A sentence that needs no other can open a reply as it is.
            return not only_repeats_before and self.excerpts[n].kind != "paragraph"
        return not self.shown.issuperset(range(previous + 1, n))

    def _joint(self, previous: int | None, n: int, *, is_cut: bool) -> str:
        """What stands between two excerpts, or before the first."""
        each = self.excerpts[n]
        space = " " if each.kind == "paragraph" else "\n"
        if previous is None:
            return f"{_CUT}{space}" if is_cut else ""
        before = self.excerpts[previous]
        if each.block != before.block or (n < previous and each.kind == "paragraph"):
            space = "\n" if each.lead == previous and each.kind in ("list", "code") else "\n\n"
        return f"{_gap_after(before)}{_CUT}{space}" if is_cut else space


def _gap_after(excerpt: Excerpt) -> str:
    return {"code": "\n", "table": "\n\n"}.get(excerpt.kind, " ")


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
    whole, marks, before, is_in_a_table = "", "", None, False
    for at, each in enumerate(quotations):
        is_new = not before or (before.hit.page, before.heading) != (each.hit.page, each.heading)
        opens_with_a_row = each.excerpts[each.order[0]].kind == "table"
        body = each.body(
            follows=bool(each.goes_on_from) and each.goes_on_from == ids[at],
            is_followed=resumed[at + 1] == ids[at + 1],
            is_in_a_table=is_in_a_table,
        )
        top = "\n".join(filter(None, (f"**{each.heading}**" if is_new else "", each.above)))
        gap = "\n\n" if opens_with_a_row or each.above else "\n"
        known = links.addresses(f"{each.heading} {each.hit.passage.text}")
        text = links.only_known(f"{top}{gap}{body}" if top else body, known)
        whole += ("\n" if is_in_a_table else "\n\n") + LINK.sub(within_room, text)
        marks += "".join(f"[{n}]" for n in ([at + 1] if numbers is None else numbers[at : at + 1]))
        is_in_a_table, before = _goes_on_as_one_table(each, quotations[at + 1 : at + 2]), each
        if not is_in_a_table:
            gap = " " if each.below and whole.endswith(each.below) else _gap_after(each.last)
            whole += gap + marks if marks else ""
            marks = ""
    return whole.lstrip("\n")


def _goes_on_as_one_table(one: Quotation, following: Sequence[Quotation]) -> bool:
    return not one.below and any(
        (one.hit.page, one.heading) == (each.hit.page, each.heading)
        and one.last.header == each.excerpts[each.order[0]].header != ()
        and not each.above
        for each in following
    )
