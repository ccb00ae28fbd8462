"""A chat model: what it is sent, and what it streams back."""

import json
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from knowledge.errors import UnusableError


@dataclass(frozen=True)
class Tool:
    """A function that the model may call, with one text as its argument."""

    name: str
    description: str
    parameter: str
    about_parameter: str

    def to_json(self) -> dict[str, Any]:
        """The tool as both Cohere and OpenAI-compatible servers take it."""
        about = {self.parameter: {"type": "string", "description": self.about_parameter}}
        parameters = {"type": "object", "properties": about, "required": [self.parameter]}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}


@dataclass(frozen=True)
class ToolCall:
    """The model's request to run a tool."""

    id: str
    name: str
    arguments: str
    """Meant to be JSON."""
    extra_content: Any = field(default=None, compare=False)
    """Gemini signs its calls, and refuses a history without the signatures."""

    def continued_by(self, piece: dict[str, Any]) -> "ToolCall":
        """Add the next streamed piece of the call. Some servers send its arguments as an object."""
        function = piece.get("function") or {}
        more = function.get("arguments") or ""
        return ToolCall(
            piece.get("id") or self.id,
            function.get("name") or self.name,
            self.arguments + (more if isinstance(more, str) else json.dumps(more)),
            piece.get("extra_content") or self.extra_content,
        )


@dataclass(frozen=True)
class Message:
    """One turn of a conversation with the model."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: tuple[ToolCall, ...] = ()
    answers: str = ""
    """For a tool's result, the id of the call."""

    def to_json(self) -> dict[str, Any]:
        calls = [
            {
                "id": each.id,
                "type": "function",
                "function": {"name": each.name, "arguments": _as_object(each.arguments)},
                **({"extra_content": each.extra_content} if each.extra_content else {}),
            }
            for each in self.calls
        ]
        given = {"content": self.text, "tool_calls": calls, "tool_call_id": self.answers}
        return {"role": self.role, **{key: value for key, value in given.items() if value}}


def _as_object(arguments: str) -> str:
    """Servers refuse a history that holds their own model's broken arguments."""
    with suppress(RecursionError, ValueError):
        if isinstance(json.loads(arguments), dict):
            return arguments
    return "{}"


@dataclass(frozen=True)
class Reference:
    """A section of a page, for the model to answer from and cite."""

    id: str
    place: str
    """Its page's folders and title, and its headings."""
    standing: str
    """When the page was updated and whether it is deprecated, as far as that is known."""
    text: str


@dataclass(frozen=True)
class Text:
    """The next piece of the model's reply."""

    text: str


@dataclass(frozen=True)
class Cited:
    """The characters from `start` to `end` of the reply rest on these references, by position."""

    start: int
    end: int
    references: tuple[int, ...]


@dataclass(frozen=True)
class TokenUsage:
    """How many tokens one or more calls took."""

    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "TokenUsage") -> "TokenUsage":
        return TokenUsage(
            self.input_tokens + other.input_tokens, self.output_tokens + other.output_tokens
        )


@dataclass(frozen=True)
class Retraction:
    """The text so far turns out to be the model's reasoning. Its reply starts now."""


@dataclass(frozen=True)
class Begun:
    """The model has produced its first words. They may be reasoning, which is never passed on."""


ChatEvent = Text | Cited | ToolCall | TokenUsage | Retraction | Begun


class Chat(Protocol):
    """A model that writes text."""

    name: str
    is_outside: bool
    calls_tools: bool
    cites: bool
    """True if it yields `Cited`. Otherwise it is asked to write [n] marks, n counting from 1."""

    async def locate(self) -> None:
        """Settle `is_outside`, which is true until then. Raise ModelError if that fails."""

    def stream(
        self,
        messages: Sequence[Message],
        references: Sequence[Reference] = (),
        *,
        tools: Sequence[Tool] = (),
        max_tokens: int,
    ) -> AsyncIterator[ChatEvent]:
        """Yield the model's reply piece by piece. If it breaks off, this raises ModelError."""

    async def warm_up(self) -> None:
        """Have a server load the model now, rather than during a question."""

    async def close(self) -> None: ...


@dataclass(frozen=True)
class Completion:
    """A model's whole reply."""

    text: str
    calls: tuple[ToolCall, ...]
    usage: TokenUsage


async def complete(
    chat: Chat, messages: Sequence[Message], tools: Sequence[Tool] = (), *, max_tokens: int
) -> Completion:
    """Wait for a model's whole reply."""
    events = [each async for each in chat.stream(messages, tools=tools, max_tokens=max_tokens)]
    start = events.index(Retraction()) if Retraction() in events else 0
    return Completion(
        "".join(each.text for each in events[start:] if isinstance(each, Text)),
        tuple(each for each in events if isinstance(each, ToolCall)),
        sum((each for each in events if isinstance(each, TokenUsage)), TokenUsage()),
    )


async def says_yes(chat: Chat, instructions: str, case: object) -> bool:
    """Put a case to the model as JSON, with instructions that ask for YES or NO."""
    given = Message("user", json.dumps(case, ensure_ascii=False))
    reply = await complete(chat, [Message("system", instructions), given], max_tokens=1000)
    if not (verdict := re.match(r"\W*(YES|NO)\b", reply.text.upper())):
        raise UnusableError(f"{chat.name} said neither yes nor no.")
    return verdict[1] == "YES"


class MeteredChat:
    """A chat model that tells `count` what each call through it has used."""

    def __init__(self, chat: Chat, count: Callable[[TokenUsage], None]) -> None:
        self.name, self.is_outside = chat.name, chat.is_outside
        self.calls_tools, self.cites = chat.calls_tools, chat.cites
        self.locate, self.warm_up, self.close = chat.locate, chat.warm_up, chat.close
        self._chat, self._count = chat, count

    async def stream(self, *given: Any, **named: Any) -> AsyncIterator[ChatEvent]:
        async for event in self._chat.stream(*given, **named):
            if isinstance(event, TokenUsage):
                self._count(event)
            yield event
