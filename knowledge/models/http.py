"""What the clients of HTTP services share."""

import json
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from email.utils import parsedate_to_datetime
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


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, if it says."""
    header = headers.get("Retry-After", "").strip()
    try:
        if header[:1].isdigit():
            return float(header)
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0.0)
    except ValueError:
        return None
