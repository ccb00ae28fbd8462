"""Find the passages that belong together: the parts of one list, or the steps of one procedure."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.answer.excerpts import Excerpt
from bot.answer.quote.quotation import Quotation
from knowledge.document import Hit

_NUMBERED_HEADING = re.compile(r"\W*(?:(?:step|stage|phase) (\d{1,2})\b|(\d{1,2})[.)] )", re.I)
ASKS_HOW = re.compile(
    r"\bhow\b(?! (?:many|much|long|often|big|far|soon|old)\b)|\bwhat (do|should|must) (i|we)\b"
    r"|\b(steps?|proce\w+)\b|\b(walk|talk) me through",
    re.I,
)
_ASKS_A_FACT = re.compile(
    r"\b(?:who|when|where|which|how (?:many|much|long|often))\b|^(?:is|are|can|do|does|will)\b",
    re.I,
)


def linked(hits: Sequence[Hit]) -> list[Quotation]:
    """Make quotations of a page's consecutive passages, noting which continue the one before."""
    found: list[Quotation] = []
    for hit in hits:
        own = Quotation.of(hit)
        if not own.excerpts:
            continue
        if found and _continues(before := found[-1], own):
            if hit.passage.headings == before.hit.passage.headings:
                steps = [each.step for each in _last_block(before) if each.step is not None]
                own = Quotation.of(hit, steps[-1] if steps else -1)
                own = replace(own, repeated=_repeated(before, own))
            own = replace(own, goes_on_from=before.hit.passage.id)
            found[-1] = replace(before, goes_on=True)
        found.append(own)
    return found


def run_around(quotations: Sequence[Quotation], at: int) -> range:
    """The positions of the quotations that continue, or are continued by, the one at `at`."""
    first = last = at
    while quotations[first].goes_on_from:
        first -= 1
    while quotations[last].goes_on:
        last += 1
    return range(first, last + 1)


def is_wanted(run: Sequence[Quotation], own: Quotation, n: int, question: str) -> bool:
    """True if the run is a procedure that must be quoted whole, for this excerpt of one passage.

    A question on one fact, such as who approves, is answered by the one step that has it.
    """
    if not any(_number_of(e.hit.passage.headings) or _steps_of(e) for e in run):
        return False
    is_a_step = _number_of(own.hit.passage.headings)
    is_part_of_it = (
        is_a_step or own.excerpts[n].introduces or own.excerpts[n].block in _steps_of(own)
    )
    return bool(ASKS_HOW.search(question) or (is_part_of_it and not _ASKS_A_FACT.search(question)))


def from_its_start(own: Quotation, n: int) -> Quotation:
    """Without the prose above both this excerpt and the first step."""
    first = next((at for at, each in enumerate(own.excerpts) if each.block in _steps_of(own)), 0)
    return own.only(range(min(n, first), len(own.excerpts)))


def _steps_of(quotation: Quotation) -> set[int]:
    """The blocks that are numbered lists."""
    return {each.block for each in quotation.excerpts if each.step is not None}


def _continues(before: Quotation, after: Quotation) -> bool:
    one, other = before.hit.passage.headings, after.hit.passage.headings
    has_steps = any(each.step for each in after.excerpts)
    if one != other:
        step, opens = _number_of(other), other[:-1] == one
        is_next = one[:-1] == other[:-1] and step is not None and _number_of(one) == step - 1
        return is_next or (opens and (step == 1 or before.excerpts[-1].introduces or has_steps))
    last = before.excerpts[-1]
    fresh = [each for n, each in enumerate(after.excerpts) if n not in _repeated(before, after)]
    return last.introduces or (bool(fresh) and fresh[0].kind == last.kind != "paragraph")


def _number_of(headings: tuple[str, ...]) -> int | None:
    """Of a heading such as "Step 2" or "2. Book it"."""
    match = _NUMBERED_HEADING.match(headings[-1]) if headings else None
    return int(match[1] or match[2]) if match else None


def _last_block(quotation: Quotation) -> list[Excerpt]:
    return [each for each in quotation.excerpts if each.block == quotation.excerpts[-1].block]


def _repeated(before: Quotation, after: Quotation) -> frozenset[int]:
    """The chunker puts the paragraph that introduces a list in front of each of its parts."""
    earlier = {each.text for each in before.excerpts}
    opening = [
        n for n, each in enumerate(after.excerpts) if each.block == 0 and each.kind == "paragraph"
    ]
    return frozenset(opening if all(after.excerpts[n].text in earlier for n in opening) else ())
