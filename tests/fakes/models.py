"""Cohere's API and an OpenAI-compatible server, refusing what the real ones refuse.

Their "models" count shared words. Their chat says what `script` holds, or else repeats the
first line of the first passage.
"""

import asyncio
import json
import re
import time
import zlib
from collections import deque
from types import MappingProxyType

from aiohttp import web

from tests.fakes.loopback import Loopback

KEY = "test-key"


def words(text):
    return {word[:5] for word in re.findall(r"\w{4,}", text.lower())} - {"what", "much", "many"}


def vector(text, size):
    found = [0.0] * size
    for word in words(text):
        found[zlib.crc32(word.encode()) % size] += 1
    return found if any(found) else [1.0, *found[1:]]


def refuse(status, message):
    return web.json_response({"message": message}, status=status)


class Citing(str):
    """A piece of Cohere's answer, whose last words cite the documents at these positions."""

    __slots__ = ("positions",)

    def __new__(cls, text, positions):
        piece = super().__new__(cls, text)
        piece.positions = positions
        return piece


class _Models(Loopback):
    dimensions = 256
    key = KEY

    def __init__(self):
        super().__init__()
        self.requests = []
        self.synonyms = {}
        """Texts that the embedder takes to mean other texts."""
        self.plain_replies = deque()
        """The next replies to requests without passages."""
        self.plans = deque()
        """The next replies to requests with tools, each a list of names with their arguments."""
        self.script = deque()
        """The next answers. A list is sent piece by piece, and waits at a threading.Event."""

    def sent_to(self, call):
        return [body for name, body in self.requests if name == call]

    async def handle(self, request):
        call, body = request.path.rsplit("/", 1)[1], await request.json()
        if request.headers.get("Authorization") != f"Bearer {self.key}":
            return refuse(401, "invalid api token")
        self.requests.append((call, body))
        if not body.get("model") or body["model"] == "unknown":
            return refuse(404, "model not found")
        fault = await self.fault(call)
        if isinstance(fault, web.Response):
            return fault
        if fault == "nonsense":
            return web.json_response({"unexpected": True})
        return await getattr(self, call)(request, body, fault)

    def refuses_history(self, messages):
        """Each call needs arguments that parse, and a result."""
        calls = [call for each in messages for call in each.get("tool_calls", ())]
        answered = [each["tool_call_id"] for each in messages if each["role"] == "tool"]
        objects = all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls)
        said = all(each.get("content") or each.get("tool_calls") for each in messages)
        return not (objects and said and answered == [call["id"] for call in calls])

    def planned_calls(self, body):
        plan = self.plans.popleft() if "tools" in body and self.plans else []
        if "tools" in body and re.match("Search the wiki", body["messages"][-1]["content"]):
            plan = plan or [("search", {"query": "anything"})]  # Any model does as it is told.
        return [
            (
                f"call{len(self.requests)}.{n}",
                name,
                given if isinstance(given, str) else json.dumps(given),
            )
            for n, (name, given) in enumerate(plan)
        ]

    def reply_to(self, body, first_passage):
        if "tools" in body:
            return ["DONE"]
        if first_passage is None and self.plain_replies:
            return [self.plain_replies.popleft()]
        if first_passage is None:  # A rewrite: the user's turns, joined.
            return [
                " ".join(re.findall(r"^user: (.*)", body["messages"][-1]["content"], re.M)) or "OK"
            ]
        reply = self.script.popleft() if self.script else first_passage
        return [reply] if isinstance(reply, str) else reply

    async def events(self, request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(data):
            await response.write(
                f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()
            )

        return response, send

    async def pieces(self, reply):
        for piece in reply:
            if isinstance(piece, str):
                yield piece
            else:
                await asyncio.to_thread(piece.wait, 20)


class FakeCohere(_Models):
    embeds_a_minute, minute = 2000, 60
    takes_fast_citations = True
    thinks = False
    """Then it does so unless it is told not to, and that counts against `max_tokens`."""
    root = ""
    """What its routes start with, as on Azure."""

    def __init__(self):
        super().__init__()
        self._embedded_at = deque()

    async def handle(self, request):
        routes = [f"{self.root}/v2/{each}" for each in ("embed", "rerank", "chat")]
        if request.method != "POST" or request.path not in routes:
            return refuse(404, "not found")
        return await super().handle(request)

    @property
    def environment(self):
        return {"CO_API_KEY": KEY, "CO_API_URL": self.url}

    @property
    def embedded(self):
        bodies = [body for body in self.sent_to("embed") if body["input_type"] == "search_document"]
        return [text for body in bodies for text in body["texts"]]

    async def embed(self, request, body, fault):
        if not 0 < len(body["texts"]) <= 96 or not all(body["texts"]) or "input_type" not in body:
            return refuse(400, "invalid request")
        while self._embedded_at and self._embedded_at[0] < time.monotonic() - self.minute:
            self._embedded_at.popleft()
        if len(self._embedded_at) + len(body["texts"]) > self.embeds_a_minute:
            return refuse(429, "You are past the per minute limit on inputs")
        self._embedded_at += [time.monotonic()] * len(body["texts"])
        rows = [vector(text, self.dimensions) for text in body["texts"]]
        return web.json_response({"id": "e", "embeddings": {"float": rows}})

    async def rerank(self, request, body, fault):
        if not body["query"].strip() or not body["documents"] or not all(body["documents"]):
            return refuse(400, "invalid request")
        asked = words(body["query"])
        results = [
            {"index": index, "relevance_score": len(asked & words(text)) / (len(asked) or 1)}
            for index, text in enumerate(body["documents"])
        ]
        results.sort(key=lambda result: -result["relevance_score"])
        return web.json_response({"id": "r", "results": results})

    async def chat(self, request, body, fault):
        documents = body.get("documents", [])
        unique = len({each["id"] for each in documents}) == len(documents)
        if not unique or self.refuses_history(body["messages"]):
            return refuse(400, "invalid request")
        is_fast = body.get("citation_options", {}).get("mode") == "FAST"
        if is_fast and not self.takes_fast_citations:
            return refuse(400, "invalid request: citation mode FAST is not supported by this model")
        if "thinking" in body and not self.thinks:
            return refuse(422, "unprocessable entity")
        first = documents[0]["data"]["text"].split("\n\n")[0] if documents else None
        response, send = await self.events(request)
        await send(
            {"type": "message-start", "id": "c", "delta": {"message": {"role": "assistant"}}}
        )
        for n, (key, name, given) in enumerate(calls := self.planned_calls(body)):
            begun = {"id": key, "type": "function", "function": {"name": name, "arguments": ""}}
            await send(
                {"type": "tool-call-start", "index": n, "delta": {"message": {"tool_calls": begun}}}
            )
            for piece in (given[:5], given[5:]):
                more = {"tool_calls": {"function": {"arguments": piece}}}
                await send({"type": "tool-call-delta", "index": n, "delta": {"message": more}})
            await send({"type": "tool-call-end", "index": n})

        async def cite(start, text, cited, kind="TEXT_CONTENT"):
            sources = [{"type": "document", "id": each["id"], "document": {}} for each in cited]
            span = {"start": start, "end": start + len(text), "text": text, "type": kind}
            citation = {"citations": {**span, "sources": sources}}
            await send({"type": "citation-start", "index": 0, "delta": {"message": citation}})
            await send({"type": "citation-end", "index": 0})

        if self.thinks and body.get("thinking", {}).get("type") != "disabled":
            content = {"content": {"thinking": "The last one is of no use."}}
            await send({"type": "content-delta", "index": 0, "delta": {"message": content}})
            if body["max_tokens"] < 200:
                await send({"type": "message-end", "delta": {"finish_reason": "MAX_TOKENS"}})
                return response
            await cite(0, "The last one", documents[-1:], "THINKING_CONTENT")
        if fault == "garbled":
            await send(f'{{"type": "debug", "prompt": "{first}')
        done, due = 0, []
        async for piece in self.pieces(self.reply_to(body, first)):
            for at in range(0, len(piece), 7):
                content = {"content": {"text": piece[at : at + 7]}}
                await send({"type": "content-delta", "index": 0, "delta": {"message": content}})
            if isinstance(piece, Citing):
                cited, words = [documents[at] for at in piece.positions], piece[-12:]
                due += [(done + len(piece) - len(words), words, cited)] if cited else []
            elif documents and fault != "uncited" and piece != "NO_ANSWER":
                due.append((done, piece[:12], documents[:1]))
            while is_fast and due:
                await cite(*due.pop())
            done += len(piece)
        for each in due:  # By default they follow all of the text.
            await cite(*each)
        if fault != "cut":
            usage = {"billed_units": {"input_tokens": 100, "output_tokens": 20}}
            reason = "ERROR" if fault == "ERROR" else "TOOL_CALL" if calls else "COMPLETE"
            await send({"type": "message-end", "delta": {"finish_reason": reason, "usage": usage}})
        return response


class FakeOpenAI(_Models):
    """Unless it is made one of the `kind`s below, it is as lenient as the most lenient server.

    reasoning  OpenAI's and Azure's reasoning models: no `max_tokens`, and no temperature
    newest     the same, with no "minimal" effort, and no tools unless the effort is "none"
    gemini     no `index` of 0, and whole tool calls, all under 0, that must come back signed
    vllm       a `context` that the prompt and `max_tokens` must fit, and no tools
    ollama     takes `load_seconds` to load, which a hang-up aborts, and cuts a long prompt's start
    """

    dimensions = 128
    kind = ""
    context = 4096
    load_seconds = 0.0
    reasoning = ""
    """What comes before each reply."""
    repeats_everything = False
    is_swapped = False
    """Another embedder of the same size now goes by the same name."""
    listings = MappingProxyType({})
    """By route, what it says of its models."""
    open_calls = most_open_calls = 0

    @property
    def environment(self):
        return {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{self.url}/v1"}

    async def embeddings(self, request, body, fault):
        if not 0 < len(body["input"]) <= 32:
            return refuse(413, "batch too large")
        rows = [
            {"index": index, "embedding": vector(self.synonyms.get(text, text), self.dimensions)}
            for index, text in enumerate(body["input"])
        ]
        for row in rows if self.is_swapped else ():
            row["embedding"].reverse()
        if self.kind == "gemini":
            del rows[0]["index"]
        return web.json_response({"data": rows[::-1]})

    async def handle(self, request):
        if request.method == "GET":
            listing = self.listings.get(request.path)
            return web.json_response(listing) if listing else refuse(404, "not found")
        self.open_calls += 1
        self.most_open_calls = max(self.most_open_calls, self.open_calls)
        try:
            await asyncio.sleep(self.load_seconds)
            self.load_seconds = 0
            return await super().handle(request)
        finally:
            self.open_calls -= 1

    def _objection(self, body):
        """The field at fault, and the message."""
        prompt = sum(len(each.get("content", "")) for each in body["messages"]) // 4
        calls = [call for each in body["messages"] for call in each.get("tool_calls", ())]
        if self.kind in ("reasoning", "newest") and "max_tokens" in body:
            return "max_tokens", (
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
        if self.kind in ("reasoning", "newest") and body.get("temperature", 1) != 1:
            return "temperature", "Unsupported value: 'temperature' does not support 0."
        effort = body.get("reasoning_effort")
        if (self.kind, effort) in (("reasoning", "none"), ("newest", "minimal")):
            return (
                "reasoning_effort",
                f"Unsupported value: 'reasoning_effort' cannot be '{effort}'.",
            )
        if self.kind == "newest" and "tools" in body and effort != "none":
            return "reasoning_effort", (
                "Function tools with reasoning_effort are not supported in /v1/chat/completions. "
                "Use /v1/responses or set reasoning_effort to 'none'."
            )
        if self.kind == "gemini" and not all(call.get("extra_content") for call in calls):
            return None, "Function call is missing a thought_signature."
        if self.kind == "vllm" and "tools" in body:
            return None, '"auto" tool choice requires --enable-auto-tool-choice to be set'
        if self.kind == "vllm" and prompt + body.get("max_tokens", 1) > self.context:
            return None, f"This model's maximum context length is {self.context} tokens."
        return None

    async def completions(self, request, body, fault):
        if self.refuses_history(body["messages"]):
            return refuse(400, "invalid request")
        if objection := self._objection(body):
            error = dict(zip(("param", "message"), objection, strict=True))
            return web.json_response({"error": error}, status=400)
        prompt = body["messages"][-1]["content"]
        passage = re.match(r"\[1\] .*\n(.*)", prompt)
        reply = self.reply_to(body, passage and f"{passage[1]} [1]")
        if self.kind == "ollama" and len(prompt) // 4 > self.context:
            reply = ["NO_ANSWER"]
        if self.repeats_everything:
            reply = [_everything(body["messages"], is_answer=bool(passage))]
        signed = {"extra_content": {"google": "signature"}} if self.kind == "gemini" else {}
        response, send = await self.events(request)
        for n, (key, name, given) in enumerate(self.planned_calls(body)):
            pieces = [
                {"index": n, "id": key, "function": {"name": name, "arguments": given[:5]}},
                {"index": n, "function": {"name": name, "arguments": given[5:]}},
            ]
            if self.kind == "gemini":
                whole = {"name": name, "arguments": given}
                pieces = [{"index": 0, "id": key if n % 2 else "", "function": whole, **signed}]
            for piece in pieces:
                await send({"choices": [{"delta": {"tool_calls": [piece]}}]})
        size = 10**6 if self.repeats_everything else 3
        async for piece in self.pieces([self.reasoning, *reply]):
            for at in range(0, len(piece), size):
                await send({"choices": [{"delta": {"content": piece[at : at + size]}}]})
        if fault != "cut":
            await send({"choices": [{"delta": {}, "finish_reason": "stop"}]})
            await send({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})
            await send("[DONE]")
        return response


def _everything(messages, *, is_answer):
    """All that it was given. It cites the first passage, and shows the rest as uncited code."""
    given = "\n".join(each.get("content", "") for each in messages if each["role"] != "system")
    if not is_answer:
        return " ".join(re.sub(r"(?m)^\w+: ", "", given).split())
    lines = [line for line in given.splitlines() if line and not re.match(r"\[\d+\] ", line)]
    return "\n".join([f"{lines[0]} [1]", "````", *lines[1:], "````"])
