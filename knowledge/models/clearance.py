"""What a model may be handed. Text of a source with `external_models = false` stays inside."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from knowledge.document import Hit


class Model(Protocol):
    """An embedder, a reranker or a chat model."""

    @property
    def is_outside(self) -> bool: ...


@dataclass(frozen=True)
class Clearance:
    """Whoever hands a page's text to a model during a question asks here first."""

    inside_only: frozenset[str] = frozenset()
    """The sources whose text no outside model may see."""

    def hidden_from(self, *models: Model | None) -> frozenset[str]:
        """The sources that one of these models may not see."""
        return self.inside_only if any(each and each.is_outside for each in models) else frozenset()

    def may_leave(self, hit: Hit) -> bool:
        """True if any model may see it."""
        return hit.passage.source not in self.inside_only

    def allows(self, model: Model | None, *hits: Hit) -> bool:
        return not (model and model.is_outside) or all(map(self.may_leave, hits))

    def hits_for(self, model: Model, hits: Sequence[Hit], needs: int = 1) -> list[Hit]:
        """The hits that the model may see.

        Empty if one of the first `needs` is hidden from it, so that the work is done without it.
        """
        if not self.allows(model, *hits[:needs]):
            return []
        return [hit for hit in hits if self.allows(model, hit)]
