"""Cohere's API and an OpenAI-compatible server, refusing what the real ones refuse.

Their "models" count shared words. Their chat says what `script` holds, or else repeats the
first line of the first passage.
"""

import asyncio
import json
import re
import zlib
from collections import deque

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


class _Models(Loopback):
    dimensions = 256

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
        if request.headers.get("Authorization") != f"Bearer {KEY}":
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
        done = 0
        async for piece in self.pieces(self.reply_to(body, first)):
            for at in range(0, len(piece), 7):
                content = {"content": {"text": piece[at : at + 7]}}
                await send({"type": "content-delta", "index": 0, "delta": {"message": content}})
            if documents and fault != "uncited" and piece != "NO_ANSWER":
                span = {"start": done, "end": done + min(len(piece), 12), "text": piece[:12]}
                sources = [{"type": "document", "id": documents[0]["id"], "document": {}}]
                citation = {"citations": {**span, "sources": sources}}
                await send({"type": "citation-start", "index": 0, "delta": {"message": citation}})
                await send({"type": "citation-end", "index": 0})
            done += len(piece)
        if fault != "cut":
            usage = {"billed_units": {"input_tokens": 100, "output_tokens": 20}}
            reason = "ERROR" if fault == "ERROR" else "TOOL_CALL" if calls else "COMPLETE"
            await send({"type": "message-end", "delta": {"finish_reason": reason, "usage": usage}})
        return response


class FakeOpenAI(_Models):
    dimensions = 128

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
        return web.json_response({"data": rows[::-1]})

    async def completions(self, request, body, fault):
        if self.refuses_history(body["messages"]):
            return refuse(400, "invalid request")
        passage = re.match(r"\[1\] .*\n(.*)", body["messages"][-1]["content"])
        response, send = await self.events(request)
        for n, (key, name, given) in enumerate(self.planned_calls(body)):
            for piece in (
                {"id": key, "function": {"name": name, "arguments": given[:5]}},
                {"function": {"arguments": given[5:]}},
            ):
                await send({"choices": [{"delta": {"tool_calls": [{"index": n, **piece}]}}]})
        async for piece in self.pieces(self.reply_to(body, passage and f"{passage[1]} [1]")):
            for at in range(0, len(piece), 3):
                await send({"choices": [{"delta": {"content": piece[at : at + 3]}}]})
        if fault != "cut":
            await send({"choices": [{"delta": {}, "finish_reason": "stop"}]})
            await send({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})
            await send("[DONE]")
        return response
