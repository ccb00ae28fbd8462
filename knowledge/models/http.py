"""What the models behind HTTP share."""

import json
import ssl
from collections.abc import AsyncIterator
from functools import cache
from typing import Any

import httpx

DONE = {"type": "done"}
"""Stands for the `[DONE]` that some servers end with."""


@cache
def certificates() -> ssl.SSLContext:
    """Each client would take 30 ms to load them again."""
    return httpx.create_ssl_context()


async def events(response: httpx.Response) -> AsyncIterator[Any]:
    async for line in response.aiter_lines():
        if line.startswith("data:") and (data := line.removeprefix("data:").strip()):
            yield DONE if data == "[DONE]" else json.loads(data)
