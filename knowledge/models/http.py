"""What the clients of remote models share: endpoints, streams of events, and requests to wait."""

import json
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

from knowledge.network import Network

_PASSING = (429, 500, 502, 503, 504)
_LONGEST_WAIT = 2  # Seconds. Rather than wait longer for a second try, the bot quotes.
DONE = {"type": "done"}
"""Stands for the `[DONE]` that some servers end with."""


@dataclass(frozen=True)
class Endpoint:
    """A server's address and key, what the settings say of whose it is, and the way to it."""

    url: str
    key: str | None = field(repr=False)
    key_name: str
    """The variable that the key comes from, or should."""
    self_hosted: bool | None
    """None leaves it to the address, and to what the server says of itself."""
    network: Network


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


def may_pass(status: int | None, headers: Mapping[str, str]) -> bool | float:
    """Whether a refusal is worth another try while an asker waits, or after how many seconds."""
    if status not in _PASSING:
        return False
    wait = retry_after(headers)
    return wait if wait and wait <= _LONGEST_WAIT else not wait
