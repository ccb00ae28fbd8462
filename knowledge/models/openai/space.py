"""Tell which vectors a server's embedder gives. Its name does not: llama.cpp takes any."""

import json
import re
from dataclasses import dataclass, replace

from knowledge.models import Vector
from knowledge.models.choice import EmbedderOptions

SAMPLE = "Staff may book their annual leave, claim travel expenses, or order another laptop online."
_INSTRUCTION = "Instruct: Given a question, retrieve passages that answer it\nQuery: "
# From the models' cards, for a query and for a passage. The first that matches counts.
_PREFIXES = {
    r"nomic-embed": ("search_query: ", "search_document: "),
    r"qwen3-embedding|e5-.*instruct": (_INSTRUCTION, ""),
    r"(^|[/_-])e5-": ("query: ", "passage: "),
    r"embeddinggemma": ("task: search result | query: ", "title: none | text: "),
    r"arctic-embed(2|.*v2)": ("query: ", ""),
    r"mxbai-embed|arctic-embed|bge-(small|base|large)(?!-zh)": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}
_MARKED = 128  # Dimensions. Rounding turns a few of their signs, and another model about half.
_MOST_TURNED = 0.2


@dataclass(frozen=True)
class Space:
    """All that decides whether two vectors from a server can be compared."""

    name: str
    query_prefix: str = ""
    passage_prefix: str = ""
    mark: str = ""
    """The signs in the vector of `SAMPLE`, as a number. An index may have been built without."""
    is_new: bool = False
    """No index has it yet, so it is whatever the server now gives."""

    @classmethod
    def for_model(cls, model: str, options: EmbedderOptions) -> "Space":
        known = (pair for name, pair in _PREFIXES.items() if re.search(name, model, re.I))
        usual, given = next(known, ("", "")), (options.query_prefix, options.passage_prefix)
        query, passage = (u if g is None else g for u, g in zip(usual, given, strict=True))
        return cls(f"openai:{model}", query, passage, is_new=True)

    @classmethod
    def of(cls, identity: str) -> "Space":
        name, _, rest = identity.partition("\t")
        return cls(name, *json.loads(rest or "[]"))

    @property
    def prefixes(self) -> tuple[str, str]:
        return self.query_prefix, self.passage_prefix

    @property
    def identity(self) -> str:
        return f"{self.name}\t{json.dumps([*self.prefixes, self.mark])}" if self.mark else self.name

    def marked(self, sample: Vector) -> "Space":
        return replace(self, mark=f"{_signs(sample):x}", is_new=False)

    def holds(self, sample: Vector) -> bool:
        """True if this vector of `SAMPLE` comes from the model that gave the mark."""
        now, then = _signs(sample), int(self.mark, 16)
        return (now ^ then).bit_count() <= _MOST_TURNED * (now | then).bit_count()


def _signs(vector: Vector) -> int:
    return sum(1 << n for n, value in enumerate(vector[:_MARKED]) if value > 0)
