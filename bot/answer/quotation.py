"""Some excerpts of one passage, and how they are laid out as an answer."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bot.answer import links, wording
from bot.answer.excerpts import Excerpt, excerpts
from knowledge.document import Hit
from knowledge.index import keywords
from knowledge.markup import LINK, plain

MAX_CHARACTERS = 700

_MAX_HEADING = 110
_WINDOW_STEP = 40


@dataclass(frozen=True)
class Quotation:
    hit: Hit
    excerpts: tuple[Excerpt, ...]
    shown: frozenset[int] = frozenset()

    @classmethod
    def of(cls, hit: Hit) -> "Quotation":
        return cls(hit, tuple(excerpts(hit.passage.text)))

    @property
    def is_prose(self) -> bool:
        return all(each.kind == "paragraph" for each in self.excerpts)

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

    def with_leads(self, *wanted: int) -> set[int]:
        leads = [lead for n in wanted if (lead := self.excerpts[n].lead) is not None]
        return {*wanted, *(self.with_leads(*leads) if leads else ())}

    def introduced_by(self, n: int) -> list[int]:
        """What follows the colon, or is nested under the item."""
        opens = self.excerpts[n].introduces or self.excerpts[n].kind == "list"
        return [at for at, each in enumerate(self.excerpts) if each.lead == n and opens]

    def same_list(self, n: int) -> list[int]:
        own = self.excerpts[n]
        others = (at for at, each in enumerate(self.excerpts) if each.block == own.block)
        return list(others) if own.kind == "list" else [n]

    def neighbours(self, n: int) -> list[int]:
        return [at for at in (n + 1, n - 1) if 0 <= at < len(self.excerpts) and self._run_on(n, at)]

    def showing(self, more: set[int]) -> "Quotation":
        return replace(self, shown=self.shown | more)

    def shortened(self, question: str) -> "Quotation":
        """Cut what must be shown but is too long, keeping the part that the question is about."""
        excess = len(render([self], link_room=0)) - MAX_CHARACTERS
        if excess <= 0:
            return self
        n = max(self.shown, key=lambda n: len(self.excerpts[n].text))
        words = plain(self.excerpts[n].text)
        room = max(len(words) - excess - len("…  …"), len(words) // 4)
        starts = range(0, len(words) - room + _WINDOW_STEP, _WINDOW_STEP)
        fit = {at: keywords.coverage(question, words[at : at + room]) for at in starts}
        best = [at for at in starts if fit[at] == max(fit.values())]
        part = words[best[0] and best[len(best) // 2] :][:room]
        head = part if words.startswith(part) else f"… {part.split(' ', 1)[-1]}"
        text = head if words.endswith(part) else f"{head.rsplit(' ', 1)[0]} …"
        cut = replace(self.excerpts[n], text=text if len(text) < len(words) else "")
        others = self.excerpts
        return replace(self, excerpts=(*others[:n], cut, *others[n + 1 :])).shortened(question)

    def body(self) -> str:
        text, previous = "", None
        for n in sorted(self.shown):
            each = self.excerpts[n]
            if previous is not None and self._run_on(previous, n):
                text += " " if previous == n - 1 else " … "
            elif previous is not None:
                belongs = each.block == self.excerpts[previous].block or each.lead == previous
                text += "\n" if belongs else "\n\n"
            text, previous = text + each.text, n
        last = max(self.shown)
        return text + (" …" if max(self.same_list(last)) > last else "")

    def _run_on(self, one: int, other: int) -> bool:
        first, second = self.excerpts[one], self.excerpts[other]
        return first.kind == "paragraph" and first.block == second.block


def render(quotations: Iterable[Quotation], *, link_room: int) -> str:
    """Links are kept, in order, while their addresses fit in `link_room` characters."""

    def within_room(link: re.Match[str]) -> str:
        nonlocal link_room
        if (cost := len(link[0]) - len(link["label"])) > link_room:
            return link["label"]
        link_room -= cost
        return link[0]

    parts, previous = [], None
    for number, each in enumerate(quotations, 1):
        # The heading is often the condition: "Contractors", "Berlin office".
        place = wording.place(each.hit).replace("*", "")[-_MAX_HEADING:]
        heading = f"**{place}**\n" if place != previous else ""
        known = links.addresses(f"{place} {each.hit.passage.text}")
        text = LINK.sub(within_room, links.only_known(heading + each.body(), known))
        gap = "\n" if each.excerpts[max(each.shown)].kind == "code" else " "
        parts.append(f"{text}{gap}[{number}]")
        previous = place
    return "\n\n".join(parts)
