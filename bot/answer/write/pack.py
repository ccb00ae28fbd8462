"""Choose what a chat model is given: the best passages, each with the rest of its section."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.answer import wording
from knowledge.document import Hit
from knowledge.models import estimate_tokens
from knowledge.models.chat import Reference

MAX_PASSAGES = 10
_CUT = "…"


@dataclass(frozen=True)
class Extract:
    """What the model is given of one section."""

    section: tuple[Hit, ...]
    """In the page's order."""
    kept: frozenset[str]
    """The ids of the passages that there was room for."""

    @cached_property
    def hits(self) -> list[Hit]:
        return [hit for hit in self.section if hit.passage.id in self.kept]

    @property
    def reference(self) -> Reference:
        """The section as the model sees it, with "…" wherever a passage is left out."""
        first = self.hits[0]
        parts: list[str] = []
        headings = first.passage.headings
        for hit in self.section:
            if hit.passage.id not in self.kept:
                if parts[-1:] != [_CUT]:
                    parts.append(_CUT)
                continue
            if hit.passage.headings != headings:  # A bold line or an FAQ's question.
                parts.append(f"**{hit.passage.section}**")
            parts.append(hit.passage.text)
            headings = hit.passage.headings
        standing = [f"updated {wording.date(first.updated_at)}"] if first.updated_at else []
        if first.is_deprecated:
            standing.append("deprecated")
        if first.is_conversation:
            standing.append("a chat thread, so a wiki page that differs is right")
        return Reference(
            first.passage.id, first.passage.place, ", ".join(standing), "\n\n".join(parts)
        )


def pack(
    hits: Sequence[Hit], sections: Mapping[str, Sequence[Hit]], budget: int
) -> tuple[list[Extract], list[Hit]]:
    """Return what fits in the budget of tokens, the best first, and the hits that were dropped.

    The lowest hits go first, and the best always stays. Room that is left completes the sections
    of the best hits. `sections` holds each hit's, by its passage's id.
    """
    chosen = list(hits)
    while len(chosen) > 1 and sum(map(_tokens, chosen)) > budget:
        chosen.pop()
    room = budget - sum(map(_tokens, chosen))
    kept = {hit.passage.id for hit in chosen}
    placed = [(hit, sections.get(hit.passage.id) or [hit]) for hit in chosen]
    for hit, section in placed:
        at = [each.passage.id for each in section].index(hit.passage.id)
        for side in (section[at + 1 :], section[:at][::-1]):
            for neighbour in (each for each in side if each.passage.id not in kept):
                if _tokens(neighbour) > room:
                    break
                kept.add(neighbour.passage.id)
                room -= _tokens(neighbour)
    extracts = []
    for hit, section in placed:
        if hit.passage.id in kept:  # Otherwise it is in the extract of a better hit.
            own = kept.intersection(each.passage.id for each in section)
            extracts.append(Extract(tuple(section), frozenset(own)))
            kept -= own
    given = {key for each in extracts for key in each.kept}
    return extracts, [hit for hit in hits if hit.passage.id not in given]


def _tokens(hit: Hit) -> int:
    return estimate_tokens(f"{hit.passage.place} (updated 2000-01-01) {hit.passage.text}")
