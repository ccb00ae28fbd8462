"""An embedder and a chat model on any OpenAI-compatible server: Ollama, vLLM, llama.cpp."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import httpx
import stamina

from knowledge.document import Passage, breadcrumb
from knowledge.errors import ModelError
from knowledge.models import RemoteEmbedder, Vector, unit_vectors
from knowledge.models.chat import ChatEvent, Message, Text, Tool, ToolCall, Usage
from knowledge.models.http import DONE, certificates, events

_TEXTS_PER_CALL = 32  # The lowest default limit among the common servers.
_TIMEOUT = httpx.Timeout(120, connect=5)  # A sync may wait for a slow CPU. A question never does.


def _is_passing(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code == 429 or error.response.is_server_error
    return isinstance(error, httpx.NetworkError)


class _Server:
    def __init__(self, model: str, url: str, key: str | None, is_outside: bool) -> None:
        self.is_outside = is_outside
        self.name = f"openai:{model}"
        self._model = model
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._http = httpx.AsyncClient(
            base_url=url, headers=headers, timeout=_TIMEOUT, verify=certificates()
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            advice = {
                401: "Check OPENAI_API_KEY.",
                404: "Check the model's name, and that the address ends in /v1.",
            }.get(status, "")
            raise ModelError(f"{self.name} answered {status}. {advice}".strip()) from error
        except httpx.HTTPError as error:
            where = self._http.base_url.netloc.decode()
            raise ModelError(
                f"{self.name} could not be reached at {where} ({type(error).__name__})."
            ) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self.name} sent a reply that could not be understood.") from error

    async def close(self) -> None:
        await self._http.aclose()


class OpenAIEmbedder(_Server, RemoteEmbedder):
    max_tokens = 256  # A server does not say. The smallest common embedders stop here.
    texts_per_call = _TEXTS_PER_CALL

    async def embed_passages(self, texts: Sequence[str]) -> list[Vector]:
        vectors: list[Vector] = []
        for start in range(0, len(texts), _TEXTS_PER_CALL):
            with self._explained():
                async for attempt in stamina.retry_context(_is_passing, attempts=3, timeout=None):
                    with attempt:
                        vectors += await self._embed(texts[start : start + _TEXTS_PER_CALL])
        return vectors

    async def embed_query(self, text: str) -> Vector:
        with self._explained():
            return (await self._embed([text]))[0]

    async def _embed(self, texts: Sequence[str]) -> list[Vector]:
        reply = await self._http.post("embeddings", json={"model": self._model, "input": texts})
        rows = sorted(reply.raise_for_status().json()["data"], key=lambda row: row["index"])
        return unit_vectors(self.name, [row["embedding"] for row in rows], len(texts))


class OpenAIChat(_Server):
    cites = False

    async def stream(
        self,
        messages: Sequence[Message],
        passages: Sequence[Passage] = (),
        *,
        tools: Sequence[Tool] = (),
        max_tokens: int,
    ) -> AsyncIterator[ChatEvent]:
        turns = [each.to_json() for each in messages]
        if passages:
            turns[-1]["content"] = f"{_numbered(passages)}\n\nQuestion: {turns[-1]['content']}"
        request: dict[str, Any] = {
            "model": self._model,
            "messages": turns,
            "max_tokens": max_tokens,
            "temperature": 0,
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if tools:
            request["tools"] = [tool.to_json() for tool in tools]
        finish, thoughts, usage = None, _Thoughts(), Usage()
        calls: dict[int, ToolCall] = {}
        with self._explained():
            async with self._http.stream("POST", "chat/completions", json=request) as reply:
                async for chunk in events(reply.raise_for_status()):
                    if chunk is DONE:
                        finish = finish or "stop"
                        break
                    if chunk.get("error"):
                        raise ModelError(f"{self.name} reported an error in its reply.")
                    for choice in chunk.get("choices") or ():
                        finish = choice.get("finish_reason") or finish
                        delta = choice.get("delta") or {}
                        for piece in delta.get("tool_calls") or ():
                            # Some servers give no index, or no id.
                            at = piece.get("index", len(calls) - (not piece.get("id")))
                            calls[at] = calls.get(at, ToolCall(f"call_{at}", "", "")).continued_by(
                                piece
                            )
                        if text := thoughts.skip(delta.get("content") or ""):
                            yield Text(text)
                    if used := chunk.get("usage"):  # Some servers send a running total.
                        usage = Usage(used["prompt_tokens"], used["completion_tokens"])
        yield usage
        if finish in (None, "length", "content_filter"):
            raise ModelError(f"{self.name} did not finish its reply ({finish or 'cut off'}).")
        for call in calls.values():
            yield call


class _Thoughts:
    """Some servers pass on a reasoning model's <think> block as if it were the reply."""

    def __init__(self) -> None:
        self._opening: str | None = ""

    def skip(self, text: str) -> str:
        if self._opening is None:
            return text
        so_far = self._opening = (self._opening + text).lstrip()
        if "<think>".startswith(so_far[:7]):
            _, ended, so_far = so_far.partition("</think>")
            if not ended:
                return ""
        self._opening = None
        return so_far


def _numbered(passages: Sequence[Passage]) -> str:
    return "\n\n".join(
        f"[{n}] {breadcrumb(passage.title, passage.headings)}\n{passage.text}"
        for n, passage in enumerate(passages, 1)
    )
