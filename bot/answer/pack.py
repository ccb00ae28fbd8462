"""Choose the passages that a chat model is given."""

from collections.abc import Sequence

from knowledge.document import Hit, breadcrumb
from knowledge.models import estimate_tokens

MAX_PASSAGES = 8


def pack(hits: Sequence[Hit], budget: int, most: int = MAX_PASSAGES) -> tuple[list[Hit], list[Hit]]:
    """Return what fits and what was dropped. The lowest go first, whole, and the best stays."""
    kept = list(hits[:most])
    dropped: list[Hit] = []
    while len(kept) > 1 and sum(map(_tokens, kept)) > budget:
        dropped.insert(0, kept.pop())
    return kept, dropped


def _tokens(hit: Hit) -> int:
    return estimate_tokens(breadcrumb(hit.passage.title, hit.passage.headings) + hit.passage.text)
