"""Cohere's chat model."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from typing import Any

import httpx
import stamina
from cohere.core import ApiError, RequestOptions

from knowledge.errors import ModelError
from knowledge.models.chat import (
    Begun,
    ChatEvent,
    Cited,
    Message,
    Reference,
    Text,
    TokenUsage,
    Tool,
    ToolCall,
)
from knowledge.models.choice import ChatOptions
from knowledge.models.cohere.api import CohereModel
from knowledge.models.http import Endpoint, events, may_pass


class CohereChat(CohereModel):
    """A chat model that says for itself which sections each of its sentences rests on."""

    cites = True
    _cites_as_it_writes = True
    """Until the model refuses to. By default citations follow all the text, so nothing streams."""

    def __init__(self, model: str, endpoint: Endpoint, options: ChatOptions) -> None:
        super().__init__(model, endpoint)
        self._extra: dict[str, Any] = dict(options.extra)
        self.calls_tools = options.tools
        if "reasoning" in model.lower():
            self._stop_thinking()

    def _stop_thinking(self) -> None:
        """Unless `extra` asks for it. Reasoning takes the tokens and the time meant for the reply.

        Only a model that is known to reason is told so, since another may refuse the field.
        """
        self._extra.setdefault("thinking", {"type": "disabled"})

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
                    is_about_citations = "citation" in str(error.body).lower()
                    if error.status_code not in (400, 422) or not is_about_citations:
                        raise
                    self._cites_as_it_writes = False
            async for event in self._events(request, positions):
                yield event

    async def _events(
        self, request: dict[str, Any], positions: dict[str, int]
    ) -> AsyncIterator[ChatEvent]:
        ending: dict[str, Any] = {}
        call, has_begun = ToolCall("", "", ""), False
        async for event in self._raw_events(request):
            kind, delta = event.get("type"), event.get("delta") or {}
            said = delta.get("message") or {}
            if not has_begun and (has_begun := kind == "content-delta"):
                yield Begun()
            if kind == "content-delta" and said["content"].get("thinking"):
                self._stop_thinking()
            elif kind == "content-delta" and said["content"].get("text"):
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

    async def _raw_events(self, request: dict[str, Any]) -> AsyncIterator[dict[str, Any]]:
        """The SDK never tries a stream again. A refusal comes before any text, so we can.

        The events are read as plain JSON. Making the SDK's models of them would take a tenth of a
        question's processor time.
        """
        options: RequestOptions = {"additional_body_parameters": self._extra}
        async with AsyncExitStack() as stack:
            async for attempt in stamina.retry_context(on=_may_pass, attempts=2, wait_initial=0.5):
                with attempt:
                    stream = self._client.with_raw_response.chat_stream(
                        **request, request_options=options
                    )
                    opened = await stack.enter_async_context(stream)
            async for event in events(opened.response.aiter_lines()):
                yield event


def _may_pass(error: BaseException) -> bool | float:
    """Whether to try again, or else after how many seconds."""
    if not isinstance(error, ApiError):
        return isinstance(error, httpx.ConnectError)
    return may_pass(error.status_code, httpx.Headers(error.headers))


def _as_document(reference: Reference) -> dict[str, Any]:
    data = {"title": reference.place, "status": reference.standing, "text": reference.text}
    return {"id": reference.id, "data": {key: value for key, value in data.items() if value}}
