"""Embedders and rerankers. Like a chat model, each reports any failure as a ModelError."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from knowledge.errors import ModelError

Vector = NDArray[np.float32]


class Embedder(Protocol):
    """A model that turns a text into a vector of length 1."""

    name: str
    """As the settings write it: "provider:model"."""
    max_tokens: int
    texts_per_call: int
    english_only: bool

    @property
    def is_outside(self) -> bool:
        """What it is given leaves the company, or `locate` has not yet found that it does not."""

    async def locate(self) -> None:
        """Settle `is_outside`. Raise ModelError if its server cannot be asked."""

    async def identity(self) -> str:
        """Load the model, and name its vector space. Equal names mean comparable vectors."""

    async def as_for(self, identity: str) -> "Embedder | None":
        """This model as an index of that identity needs it. None if the model has changed."""

    def is_set_up_as(self, identity: str) -> bool:
        """False if the settings have changed how it embeds, so that a reindex would differ."""

    def count_tokens(self, text: str) -> int:
        """Count a text's tokens, or guess high if there is no tokenizer. Call `identity` first."""

    def stumbles_on(self, word: str) -> bool:
        """True if the model does not know the word, and is too small to see past a typo."""

    async def embed_passages(self, texts: Sequence[str]) -> list[Vector]: ...

    async def embed_query(self, text: str) -> Vector: ...

    async def embed_queries(self, texts: Sequence[str]) -> list[Vector]:
        """As `embed_query`, in as few calls as the model allows."""

    async def warm_up(self) -> None:
        """Have a server load the model now, rather than during a question."""

    async def close(self) -> None: ...


class Reranker(Protocol):
    """A model that scores how well each of some passages answers a query."""

    name: str
    candidates: int
    """How many passages are worth its time."""
    english_only: bool
    is_outside: bool
    is_small: bool
    """A small model's scores are one opinion among several. A large one's decide."""

    async def load(self) -> None:
        """Do the slow part of starting now, rather than during a question."""

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        """One score from 0 to 1 for each text, in the order given."""

    async def close(self) -> None: ...


def estimate_tokens(text: str) -> int:
    """A high guess for any tokenizer: three bytes a token, which is one Chinese character."""
    return -(-len(text.encode(errors="replace")) // 3)


class RemoteEmbedder:
    """What holds for an embedder behind an API, whose tokenizer and weights are out of sight."""

    name: str
    english_only = False

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def stumbles_on(self, word: str) -> bool:
        return False


def unit_vectors(name: str, rows: object, expected: int) -> list[Vector]:
    """Check an embedder's reply, and scale each vector to length 1."""
    try:
        matrix = np.array(rows, dtype=np.float32)
    except (TypeError, ValueError):
        matrix = np.empty(0, dtype=np.float32)
    if (
        matrix.ndim != 2
        or len(matrix) != expected
        or not (matrix.size and np.isfinite(matrix).all())
    ):
        raise ModelError(f"{name} did not return one vector for each of {expected} texts.")
    return list(matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9))
