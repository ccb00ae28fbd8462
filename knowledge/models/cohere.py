"""Cohere's embed, rerank and chat, through its SDK."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cohere
import httpx
import stamina
from cohere.core.api_error import ApiError

from knowledge.errors import ModelError
from knowledge.explanation import explanation
from knowledge.models import RemoteEmbedder, Vector, unit_vectors
from knowledge.models.chat import (
    ChatEvent,
    Cited,
    Message,
    Reference,
    Text,
    TokenUsage,
    Tool,
    ToolCall,
)
from knowledge.models.http import certificates, events

_TEXTS_PER_CALL = 96  # The API's limit. The SDK does not split a longer list.
_TIMEOUT = 30
_RATE_WINDOW = 60  # Embedding is limited to 2,000 inputs a minute.


_ADVICE = {
    401: " Check CO_API_KEY.",
    402: " Check the account's billing.",
    404: " Check the model's name in [models].",
    429: " The key's rate limit is used up. A trial key has 1,000 calls a month.",
}


class _CohereModel:
    is_outside = True

    def __init__(self, model: str, key: str, url: str | None = None) -> None:
        self.name = f"cohere:{model}"
        self._model = model
        self._key = key
        self._http = httpx.AsyncClient(timeout=_TIMEOUT, verify=certificates())
        self._client = cohere.AsyncClientV2(
            key, base_url=url, timeout=_TIMEOUT, max_retries=1, httpx_client=self._http
        )

    async def warm_up(self) -> None:
        """Its models are always loaded."""

    async def close(self) -> None:
        await self._http.aclose()

    def _explanation(self, reply: object, sent: object) -> str:
        return explanation(reply, sent=sent, secrets=[self._key])

    @contextmanager
    def _explained(self, sent: object) -> Iterator[None]:
        name = self.name
        try:
            yield
        except ApiError as error:
            status, said = error.status_code or 0, self._explanation(error.body, sent)
            raise ModelError(f"{name} answered {status}.{_ADVICE.get(status, '')}{said}") from None
        except httpx.HTTPError as error:
            raise ModelError(f"{name} could not be reached ({type(error).__name__}).") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            # The SDK checks nothing.
            raise ModelError(f"{name} sent a reply that could not be understood.") from error


class CohereEmbedder(_CohereModel, RemoteEmbedder):
    max_tokens = 512  # The v3 models' limit. Later ones take more than a passage needs.
    texts_per_call = _TEXTS_PER_CALL

    def __init__(self, model: str, key: str, url: str | None, per_minute: int) -> None:
        super().__init__(model, key, url)
        self._per_minute = per_minute
        self._sent: deque[tuple[float, int]] = deque()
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
            await self._leave_room_for_questions(len(batch))
            with self._explained(batch):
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
        with self._explained(text):
            reply = await self._client.embed(**self._request([text], "search_query"))
            return unit_vectors(self.name, reply.embeddings.float_, 1)[0]

    async def _leave_room_for_questions(self, count: int) -> None:
        """A key has one limit for syncs and questions, and a sync could use all of it."""
        while sum(size for _, size in self._sent) + count > self._per_minute:
            if (wait := self._sent[0][0] + _RATE_WINDOW - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            else:
                self._sent.popleft()
        self._sent.append((time.monotonic(), count))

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
        with self._explained([query, *texts]):
            reply = await self._client.rerank(model=self._model, query=query, documents=list(texts))
            scores = [0.0] * len(texts)
            for result in reply.results:
                scores[result.index] = float(result.relevance_score)
            return scores


class CohereChat(_CohereModel):
    cites = True
    _cites_as_it_writes = True
    """Until the model refuses to. By default citations follow all the text, so nothing streams."""

    def __init__(self, model: str, key: str, url: str | None, *, calls_tools: bool) -> None:
        super().__init__(model, key, url)
        self.calls_tools = calls_tools

    async def stream(
        self,
        messages: Sequence[Message],
        references: Sequence[Reference] = (),
        *,
        tools: Sequence[Tool] = (),
        max_tokens: int,
    ) -> AsyncIterator[ChatEvent]:
        positions = {each.id: position for position, each in enumerate(references)}
        request: dict[str, Any] = {
            "model": self._model,
            "messages": [each.to_json() for each in messages],
            "max_tokens": max_tokens,
            "temperature": 0,
        }
        if references:
            request["documents"] = [_as_document(each) for each in references]
        if tools:
            request["tools"] = [tool.to_json() for tool in tools]
        with self._explained([request["messages"], request.get("documents")]):
            if references and self._cites_as_it_writes:
                try:
                    fast = {**request, "citation_options": {"mode": "FAST"}}
                    async for event in self._events(fast, positions):
                        yield event
                    return
                except ApiError as error:
                    if (
                        error.status_code not in (400, 422)
                        or "citation" not in str(error.body).lower()
                    ):
                        raise
                    self._cites_as_it_writes = False
            async for event in self._events(request, positions):
                yield event

    async def _events(
        self, request: dict[str, Any], positions: dict[str, int]
    ) -> AsyncIterator[ChatEvent]:
        ending: dict[str, Any] = {}
        call = ToolCall("", "", "")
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
                    # The others point into the model's reasoning or its plan.
                    if cited.get("type") in (None, "TEXT_CONTENT"):
                        yield Cited(int(cited["start"]), int(cited["end"]), known)
                elif kind in ("tool-call-start", "tool-call-delta"):
                    call = call.continued_by(said["tool_calls"])
                elif kind == "tool-call-end":
                    yield call
                    call = ToolCall("", "", "")
                elif kind == "message-end":
                    ending = delta
                    billed = (delta.get("usage") or {}).get("billed_units") or {}
                    yield TokenUsage(
                        int(billed.get("input_tokens") or 0), int(billed.get("output_tokens") or 0)
                    )
        finish = ending.get("finish_reason") or "cut off"
        if finish not in ("COMPLETE", "STOP_SEQUENCE", "TOOL_CALL"):
            why = self._explanation(ending, [request["messages"], request.get("documents")])
            raise ModelError(f"{self.name} did not finish its reply ({finish}).{why}")


def _as_document(reference: Reference) -> dict[str, Any]:
    data = {"title": reference.place, "status": reference.standing, "text": reference.text}
    return {"id": reference.id, "data": {key: value for key, value in data.items() if value}}
