"""Cohere's embed, rerank and chat, through its SDK."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cohere
import httpx
import stamina
from cohere.core.api_error import ApiError

from knowledge.document import Passage
from knowledge.errors import ModelError
from knowledge.models import RemoteEmbedder, Vector, unit_vectors
from knowledge.models.chat import ChatEvent, Cited, Message, Text, Tool, ToolCall, Usage
from knowledge.models.http import certificates, events

_TEXTS_PER_CALL = 96  # The API's limit. The SDK does not split a longer list.
_TIMEOUT = 30
_RATE_WINDOW = 60  # Embedding is limited to 2,000 inputs a minute.


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        advice = {
            401: "Check CO_API_KEY.",
            402: "Check the account's billing.",
            404: "Check the model's name in [models].",
            429: "The key's rate limit is used up.",
        }.get(error.status_code or 0, "")
        raise ModelError(f"{name} answered {error.status_code}. {advice}".strip()) from error
    except httpx.HTTPError as error:
        raise ModelError(f"{name} could not be reached ({type(error).__name__}).") from error
    except (AttributeError, LookupError, TypeError, ValueError) as error:  # The SDK checks nothing.
        raise ModelError(f"{name} sent a reply that could not be understood.") from error


class _CohereModel:
    is_outside = True

    def __init__(self, model: str, key: str, url: str | None = None) -> None:
        self.name = f"cohere:{model}"
        self._model = model
        self._http = httpx.AsyncClient(timeout=_TIMEOUT, verify=certificates())
        self._client = cohere.AsyncClientV2(
            key, base_url=url, timeout=_TIMEOUT, max_retries=1, httpx_client=self._http
        )

    async def close(self) -> None:
        await self._http.aclose()


class CohereEmbedder(_CohereModel, RemoteEmbedder):
    max_tokens = 512  # The v3 models' limit. Later ones take more than a passage needs.
    texts_per_call = _TEXTS_PER_CALL

    def __init__(self, model: str, key: str, url: str | None = None) -> None:
        super().__init__(model, key, url)
        # The SDK walks every float of a reply in Python, and a full batch would stall the event
        # loop for a second. So passages go through its blocking client, in a thread.
        self._blocking_http = httpx.Client(timeout=_TIMEOUT, verify=certificates())
        self._blocking = cohere.ClientV2(
            key, base_url=url, timeout=_TIMEOUT, httpx_client=self._blocking_http
        )

    async def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            batch = texts[start : start + _TEXTS_PER_CALL]
            request = self._request(batch, "search_document")
            with _explained(self.name):
                async for attempt in stamina.retry_context(
                    cohere.TooManyRequestsError,
                    attempts=None,
                    timeout=_RATE_WINDOW * 1.5,
                    wait_max=20,
                ):
                    with attempt:
                        reply = await asyncio.to_thread(self._blocking.embed, **request)
                vectors += unit_vectors(self.name, reply.embeddings.float_, len(batch))
        return vectors

    async def embed_query(self, text: str) -> Vector:
        with _explained(self.name):
            reply = await self._client.embed(**self._request([text], "search_query"))
            return unit_vectors(self.name, reply.embeddings.float_, 1)[0]

    def _request(self, texts: Sequence[str], kind: str) -> dict[str, Any]:
        return {
            "model": self._model,
            "texts": list(texts),
            "input_type": kind,
            "embedding_types": ["float"],
        }

    async def close(self) -> None:
        self._blocking_http.close()
        await super().close()


class CohereReranker(_CohereModel):
    candidates = 50
    english_only = False
    is_small = False

    async def load(self) -> None:
        """Nothing to load."""

    async def rerank(self, query: str, texts: Sequence[str]) -> list[float]:
        with _explained(self.name):
            reply = await self._client.rerank(model=self._model, query=query, documents=list(texts))
            scores = [0.0] * len(texts)
            for result in reply.results:
                scores[result.index] = float(result.relevance_score)
            return scores


class CohereChat(_CohereModel):
    cites = True

    async def stream(
        self,
        messages: Sequence[Message],
        passages: Sequence[Passage] = (),
        *,
        tools: Sequence[Tool] = (),
        max_tokens: int,
    ) -> AsyncIterator[ChatEvent]:
        positions = {passage.id: position for position, passage in enumerate(passages)}
        request: dict[str, Any] = {
            "model": self._model,
            "messages": [each.to_json() for each in messages],
            "max_tokens": max_tokens,
            "temperature": 0,
        }
        if passages:
            request["documents"] = [_as_document(passage) for passage in passages]
        if tools:
            request["tools"] = [tool.to_json() for tool in tools]
        finish, call = None, ToolCall("", "", "")
        with _explained(self.name):
            # The SDK's own parser takes 0.3 ms a token, which was a quarter of a question's time.
            async with self._client.with_raw_response.chat_stream(**request) as reply:
                async for event in events(reply.response):
                    kind, delta = event["type"], event.get("delta") or {}
                    said = delta.get("message") or {}
                    if kind == "content-delta" and said["content"].get("text"):
                        yield Text(said["content"]["text"])
                    elif kind == "citation-start":
                        cited = said["citations"]
                        ids = [source.get("id") for source in cited.get("sources") or ()]
                        known = tuple(positions[each] for each in ids if each in positions)
                        yield Cited(int(cited["start"]), int(cited["end"]), known)
                    elif kind in ("tool-call-start", "tool-call-delta"):
                        call = call.continued_by(said["tool_calls"])
                    elif kind == "tool-call-end":
                        yield call
                        call = ToolCall("", "", "")
                    elif kind == "message-end":
                        finish = delta.get("finish_reason")
                        billed = (delta.get("usage") or {}).get("billed_units") or {}
                        yield Usage(
                            int(billed.get("input_tokens") or 0),
                            int(billed.get("output_tokens") or 0),
                        )
        if finish not in ("COMPLETE", "STOP_SEQUENCE", "TOOL_CALL"):
            raise ModelError(f"{self.name} did not finish its reply ({finish or 'cut off'}).")


def _as_document(passage: Passage) -> dict[str, Any]:
    data = {"title": passage.title, "section": " > ".join(passage.headings), "text": passage.text}
    return {"id": passage.id, "data": {key: value for key, value in data.items() if value}}
