"""Read a model's stream of server-sent events."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx

DONE = {"type": "done"}
"""Stands for the `[DONE]` that some servers end with."""


async def events(response: httpx.Response) -> AsyncIterator[Any]:
    async for line in response.aiter_lines():
        if line.startswith("data:") and (data := line.removeprefix("data:").strip()):
            yield DONE if data == "[DONE]" else json.loads(data)
