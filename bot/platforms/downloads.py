"""Download a question's file, with a limit on its size."""

from collections.abc import Awaitable, Callable, Mapping

import httpx

from knowledge.errors import ChatError
from knowledge.network import Network, why_unreachable

_TIMEOUT = 15
_MOST_HOPS = 4

HeadersFor = Callable[[str], Awaitable[Mapping[str, str] | None]]
"""What to send to an address, such as the bot's token. None unless it is the platform's own."""


def is_at(url: str, service: str) -> bool:
    """True if the address has the same scheme, host and port as the service's."""
    given, own = _parsed(url), _parsed(service)
    return (given.scheme, given.netloc) == (own.scheme, own.netloc) and not given.userinfo


def is_under(url: str, domain: str) -> bool:
    """True for an HTTPS address on this domain, or on one below it."""
    given = _parsed(url)
    is_plain = given.scheme == "https" and not given.port and not given.userinfo
    return is_plain and f".{given.host}".endswith(f".{domain}")


async def fetch(network: Network, url: str, headers_for: HeadersFor, max_bytes: int) -> bytes:
    """Redirects are followed one by one, so that each host is checked before it is asked."""
    try:
        async with network.httpx_client(_TIMEOUT, headers={"Accept-Encoding": "identity"}) as http:
            for _ in range(_MOST_HOPS):
                if (headers := await headers_for(url)) is None:
                    raise ChatError("The file is not on the platform's own hosts.")
                async with http.stream("GET", url, headers=headers) as reply:
                    if not reply.next_request:
                        return await _content(reply, max_bytes)
                    url = str(reply.next_request.url)
    except httpx.HTTPError as error:
        raise ChatError(f"The file could not be downloaded ({why_unreachable(error)}).") from None
    raise ChatError("The file's address leads round in a circle.")


async def _content(reply: httpx.Response, max_bytes: int) -> bytes:
    # Whoever may not have a file is often given a page on which to sign in.
    if reply.status_code != 200 or "text/html" in reply.headers.get("Content-Type", ""):
        raise ChatError(f"The file was not given ({reply.status_code}).")
    data = bytearray()
    async for part in reply.aiter_raw():
        data += part
        if len(data) > max_bytes:
            raise ChatError(f"The file is larger than {max_bytes // 2**20} MB.")
    return bytes(data)


def _parsed(url: str) -> httpx.URL:
    try:
        return httpx.URL(url)
    except httpx.InvalidURL:
        raise ChatError("The file's address is not valid.") from None
