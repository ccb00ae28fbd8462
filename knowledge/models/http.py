"""Read what HTTP services send: streams of events, and requests to wait."""

import json
import time
from collections.abc import AsyncIterator, Mapping
from email.utils import parsedate_to_datetime
from typing import Any

DONE = {"type": "done"}
"""Stands for the `[DONE]` that some servers end with."""


async def events(lines: AsyncIterator[str]) -> AsyncIterator[Any]:
    """The JSON of each server-sent event in these lines."""
    async for line in lines:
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
