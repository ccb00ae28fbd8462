"""An embedder, a reranker and an entailment model that run in this process, on ONNX Runtime.

Each text runs alone on one core, and the cores work side by side: nothing is padded, and a
text's result does not depend on its neighbours.
"""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from typing import TypeVar

import numpy as np

from knowledge.errors import ModelError
from knowledge.models import Vector, hub, unit_vectors

T = TypeVar("T")

_CORES = min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 4, 8)
_RETRY_LOAD_AFTER = 60


@cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_CORES, thread_name_prefix="inference")


async def _each(work: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    """Queue one text per core at a time, so that a question never waits behind a whole sync."""
    loop = asyncio.get_running_loop()
    waiting = sorted(set(texts), key=len)
    results: dict[str, T] = {}

    async def drain() -> None:
        while waiting:
            text = waiting.pop()
            results[text] = await loop.run_in_executor(_executor(), work, text)

    await asyncio.gather(*(drain() for _ in range(_CORES)))
    return [results[text] for text in texts]


class _Encoder:
    def __init__(self, model: str, *, quantize: bool) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        folder, self.card = hub.prepare(model, quantize=quantize)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(folder / "model.onnx", options)
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        except Exception as error:  # Neither library has an error class of its own to catch.
            raise hub.damaged(model, folder, error) from error
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        self._inputs = [each.name for each in self._session.get_inputs()]

    def run(self, text: str, query: str | None = None, first_share: float = 0.25) -> Vector:
        """Of a pair, `query` stands first, and may take `first_share` of the room."""
        encoding = self.tokenizer.encode(text, add_special_tokens=False)
        room = self.card.max_tokens - self.tokenizer.num_special_tokens_to_add(query is not None)
        if query is None:
            encoding.truncate(room)
            encoding = self.tokenizer.post_process(encoding)
        else:
            first = self.tokenizer.encode(query, add_special_tokens=False)
            first.truncate(int(room * first_share), direction="left")
            encoding.truncate(room - len(first))
            encoding = self.tokenizer.post_process(first, encoding)
        given = {
            "input_ids": encoding.ids,
            "token_type_ids": encoding.type_ids,
            "attention_mask": encoding.attention_mask,
        }
        feed = {name: np.array([given[name]], dtype=np.int64) for name in self._inputs}
        return np.asarray(self._session.run(None, feed)[0][0], dtype=np.float32)


class _LocalModel:
    english_only = False
    is_outside = False

    def __init__(self, model: str, *, quantize: bool = True) -> None:
        self.name = f"local:{model}"
        self._model = model
        self._quantize = quantize
        self._loading: asyncio.Task[_Encoder] | None = None
        self._started = 0.0

    async def _encoder(self) -> _Encoder:
        task = self._loading
        failed = task is not None and task.done() and task.exception() is not None
        if task is None or (failed and time.monotonic() - self._started > _RETRY_LOAD_AFTER):
            self._started = time.monotonic()
            task = self._loading = asyncio.create_task(
                asyncio.to_thread(_Encoder, self._model, quantize=self._quantize)
            )
        encoder = await asyncio.shield(task)
        self.english_only = encoder.card.english_only
        return encoder

    async def locate(self) -> None:
        """It runs here."""

    async def warm_up(self) -> None:
        """There is no server."""

    async def close(self) -> None:
        self._loading = None


class LocalEmbedder(_LocalModel):
    """`Embedder` on a sentence-transformers model."""

    max_tokens = 0
    texts_per_call = 1

    def __init__(self, model: str, *, quantize: bool = True) -> None:
        super().__init__(model, quantize=quantize)
        # A question is embedded to screen it, and a moment later to search for it.
        self._query_vector = lru_cache(64)(_pooled)

    async def as_for(self, identity: str) -> "LocalEmbedder | None":
        return self if await self.identity() == identity else None

    def is_set_up_as(self, identity: str) -> bool:
        return True

    async def identity(self) -> str:
        self._loaded = await self._encoder()
        card = self._loaded.card
        self.max_tokens = card.max_tokens - len(self._loaded.tokenizer.encode(card.passage_prefix))
        return f"local:{card.fingerprint}:{'int8' if self._quantize else 'float32'}"

    def count_tokens(self, text: str) -> int:
        return len(self._loaded.tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])

    def stumbles_on(self, word: str) -> bool:
        return self.english_only and self.count_tokens(word) > 1

    async def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        encoder = await self._encoder()
        prefixed = [encoder.card.passage_prefix + text for text in texts]
        return unit_vectors(self.name, await _each(partial(_pooled, encoder), prefixed), len(texts))

    async def embed_query(self, text: str) -> Vector:
        return (await self.embed_queries([text]))[0]

    async def embed_queries(self, texts: Sequence[str]) -> list[Vector]:
        encoder = await self._encoder()
        prefixed = [encoder.card.query_prefix + text for text in texts]
        vectors = await _each(partial(self._query_vector, encoder), prefixed)
        return unit_vectors(self.name, vectors, len(texts))


def _pooled(encoder: _Encoder, text: str) -> Vector:
    tokens = np.atleast_2d(encoder.run(text))
    pooled = tokens[0] if encoder.card.first_token_pooling else tokens.mean(axis=0)
    return np.array(pooled, dtype=np.float32)


class LocalReranker(_LocalModel):
    """`Reranker` on a small cross-encoder."""

    candidates = 12  # Twenty put the answer first no more often, on the labelled handbooks.
    is_small = True

    async def load(self) -> None:
        await self._encoder()

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        encoder = await self._encoder()

        def score(text: str) -> float:
            logits = encoder.run(text, query)
            if logits.size != 1:
                raise ModelError(f"{self.name} is not a cross-encoder with one score.")
            return float(1 / (1 + np.exp(-logits.item())))

        return await _each(score, texts)


class LocalEntailment(_LocalModel):
    """A model of natural language inference. Its first classes are contradiction, entailment."""

    async def load(self) -> None:
        await self._encoder()

    async def contradiction(self, premise: str, claim: str) -> float:
        """The chance that the premise contradicts the claim."""
        return float((await self.chances(premise, claim))[0])

    async def chances(self, premise: str, claim: str) -> Vector:
        """By class, the chance that it holds."""
        encoder = await self._encoder()
        [logits] = await _each(lambda text: encoder.run(text, premise, first_share=0.75), [claim])
        odds: Vector = np.exp(logits.ravel())
        odds /= odds.sum()
        return odds
