"""Server-sent events, for an answer that is shown while it is being written."""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import Request
from fastapi.responses import StreamingResponse

from bot.answer.parts import Watcher

Pieces = asyncio.Queue[tuple[str, str] | None]
"""Each is a "step" or some "text". None ends them."""

_TYPE = "text/event-stream"


def are_wanted(request: Request) -> bool:
    return _TYPE in request.headers.get("accept", "")


def watcher(pieces: Pieces) -> Watcher:
    return Watcher(
        lambda text: pieces.put_nowait(("text", text)),
        lambda step: pieces.put_nowait(("step", step)),
    )


def event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


def response(events: AsyncIterator[str]) -> StreamingResponse:
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, 200, headers, _TYPE)
