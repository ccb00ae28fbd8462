"""A chat model on an OpenAI-compatible server."""

import asyncio
import json
import math
import re
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx

from knowledge.errors import ModelError
from knowledge.models.chat import (
    Begun,
    ChatEvent,
    Message,
    Reference,
    TokenUsage,
    Tool,
    ToolCall,
    complete,
)
from knowledge.models.choice import ChatOptions
from knowledge.models.http import DONE, Endpoint, events, may_pass
from knowledge.models.openai.reasoning import ReasoningFilter
from knowledge.models.openai.server import ServedModel

_LIMITS = ("max_tokens", "max_completion_tokens")
_OPTIONAL = {"temperature": 0, "stream_options": {"include_usage": True}}
_EFFORT = "reasoning_effort"
_ATTEMPTS = 3
_WORDS = ("content", "reasoning", "reasoning_content")
_TOO_LONG = re.compile(r"context (length|size|window)|max_model_len|too large|at most", re.I)


@dataclass
class _Dialect:
    """Which optional fields this server takes. It is learnt from its refusals."""

    limit_name: str = "max_tokens"
    refused_limit: float = math.inf
    """From this many tokens, the server is left to fill its context as it can."""
    refused: set[str] = field(default_factory=set)
    refused_efforts: set[tuple[bool, object]] = field(default_factory=set)
    """Each is whether the request had tools, and its `reasoning_effort`."""

    def adapt(self, request: dict[str, Any], max_tokens: int | None) -> dict[str, Any]:
        """With tools, newer models refuse any reasoning, and older ones refuse to do without."""
        fields: dict[str, Any] = {k: v for k, v in _OPTIONAL.items() if k not in self.refused}
        if max_tokens and max_tokens < self.refused_limit:
            fields[self.limit_name] = max_tokens
        efforts = (request.get(_EFFORT), "none", None)
        taken = (e for e in efforts if ("tools" in request, e) not in self.refused_efforts)
        sent = fields | request | {_EFFORT: next(taken, None)}
        return {name: value for name, value in sent.items() if name != _EFFORT or value}

    def learn(self, refusal: httpx.Response, sent: dict[str, Any], max_tokens: int | None) -> None:
        said = refusal.text[:2000] if refusal.status_code in (400, 422) else ""
        if _TOO_LONG.search(said):
            self.refused_limit = min(self.refused_limit, max_tokens or math.inf)
        elif _EFFORT in said:
            self.refused_efforts.add(("tools" in sent, sent.get(_EFFORT)))
        elif "max_tokens" in said:
            self.limit_name = "max_completion_tokens"
        else:
            self.refused.update(name for name in _OPTIONAL if name in said)


class _Calls:
    """Joins the pieces of a reply's tool calls. Some servers give no index, or no id."""

    def __init__(self) -> None:
        self.whole: list[ToolCall] = []
        self._latest: dict[int | None, int] = {}
        """By the server's index, the place of the call that it now stands for."""

    def add(self, piece: dict[str, Any]) -> None:
        at = self._latest.get(index := piece.get("index"))
        if at is None or _starts_another(piece, self.whole[at]):
            at = self._latest[index] = len(self.whole)
            self.whole.append(ToolCall(f"call_{at}", "", ""))
        self.whole[at] = self.whole[at].continued_by(piece)


def _starts_another(piece: dict[str, Any], call: ToolCall) -> bool:
    """Gemini sends each call whole, and all under the index 0."""
    if not (call.name and (piece.get("function") or {}).get("name")):
        return False
    if piece.get("id"):
        return bool(piece["id"] != call.id)
    with suppress(ValueError):  # Others repeat the name in each piece of one call.
        return isinstance(json.loads(call.arguments), dict)
    return False


class OpenAIChat(ServedModel):
    """`Chat` on the /chat/completions route."""

    cites = False

    def __init__(self, model: str, endpoint: Endpoint, options: ChatOptions) -> None:
        super().__init__(model, endpoint, options)
        self.calls_tools = options.tools
        self._dialect = _Dialect()
        self._reasons_unmarked: bool | None = None

    async def stream(
        self,
        messages: Sequence[Message],
        references: Sequence[Reference] = (),
        *,
        tools: Sequence[Tool] = (),
        max_tokens: int,
    ) -> AsyncIterator[ChatEvent]:
        turns = [each.to_json() for each in messages]
        if references:
            turns[-1]["content"] = f"{_numbered(references)}\n\nQuestion: {turns[-1]['content']}"
        request = {**self._always, "messages": turns, "stream": True}
        if tools:
            request["tools"] = [tool.to_json() for tool in tools]
        limit = None if request.keys() & _LIMITS else max_tokens

        # The reply is read apart from its consumer, which may itself wait for a call to this model.
        arrived: asyncio.Queue[ChatEvent | Exception | None] = asyncio.Queue()

        async def read() -> None:
            try:
                with self._explained(turns):
                    async for event in self._in_its_dialect(request, limit):
                        arrived.put_nowait(event)
            except Exception as error:
                arrived.put_nowait(error)
            arrived.put_nowait(None)

        reading = asyncio.create_task(read())
        try:
            while event := await arrived.get():
                if isinstance(event, Exception):
                    raise event
                yield event
        finally:
            reading.cancel()

    async def _smallest_call(self) -> None:
        await complete(self, [Message("user", "Reply with the word OK.")], max_tokens=1000)

    async def _in_its_dialect(
        self, request: dict[str, Any], limit: int | None
    ) -> AsyncIterator[ChatEvent]:
        """A refusal comes before any text, so the request can be made again."""
        attempt = 1
        while True:
            sent = self._dialect.adapt(request, limit)
            try:
                async with self._post("chat/completions", sent) as reply:
                    async for event in self._events(reply, sent):
                        yield event
                return
            except httpx.HTTPStatusError as error:
                refusal = error.response
                self._dialect.learn(refusal, sent, limit)
                if self._dialect.adapt(request, limit) != sent:
                    continue
                wait = may_pass(refusal.status_code, refusal.headers)
                if not wait or attempt == _ATTEMPTS:
                    raise
            await asyncio.sleep(attempt / 4 if wait is True else wait)
            attempt += 1

    async def _events(
        self, reply: httpx.Response, sent: dict[str, Any]
    ) -> AsyncIterator[ChatEvent]:
        finish, usage, reasoning = None, TokenUsage(), ReasoningFilter(self._reasons_unmarked)
        calls = _Calls()
        has_begun = False
        async for chunk in events(reply.aiter_lines()):
            if chunk is DONE:
                finish = finish or "stop"
                break
            if chunk.get("error"):
                said = self._explanation(chunk, sent["messages"])
                raise ModelError(f"{self.name} reported an error in its reply.{said}")
            for choice in chunk.get("choices") or ():
                finish = choice.get("finish_reason") or finish
                delta = choice.get("delta") or {}
                if not has_begun and (has_begun := any(map(delta.get, _WORDS))):
                    yield Begun()
                for piece in delta.get("tool_calls") or ():
                    calls.add(piece)
                for event in reasoning.add(delta.get("content") or ""):
                    yield event
            if used := chunk.get("usage"):  # Some servers send a running total.
                usage = TokenUsage(used["prompt_tokens"], used["completion_tokens"])
        is_complete = finish not in (None, "length", "content_filter")
        for text in reasoning.finish() if is_complete else ():
            yield text
        self._reasons_unmarked = self._reasons_unmarked or reasoning.starts_unmarked
        yield usage
        if not is_complete:
            raise ModelError(f"{self.name} did not finish its reply ({finish or 'cut off'}).")
        for call in calls.whole:
            yield call


def _numbered(references: Sequence[Reference]) -> str:
    parts = []
    for n, each in enumerate(references, 1):
        standing = f" ({each.standing})" if each.standing else ""
        parts.append(f"[{n}] {each.place}{standing}\n{each.text}")
    return "\n\n".join(parts)
