"""Download a question's file, with a limit on its size."""

from collections.abc import Mapping

import httpx

from knowledge.errors import ChatError
from knowledge.network import Network

_TIMEOUT = 15


def is_at(url: str, service: str) -> bool:
    """True if the address has the same scheme, host and port as the service's."""
    given, own = _parsed(url), _parsed(service)
    return (given.scheme, given.netloc) == (own.scheme, own.netloc) and not given.userinfo


def is_under(url: str, domain: str) -> bool:
    """True for an HTTPS address on this domain, or on one below it."""
    given = _parsed(url)
    is_plain = given.scheme == "https" and not given.port and not given.userinfo
    return is_plain and f".{given.host}".endswith(f".{domain}")


async def fetch(url: str, headers: Mapping[str, str], max_bytes: int) -> bytes:
    """The caller has checked the host, so a redirect is never followed."""
    data = bytearray()
    try:
        async with (
            Network().httpx_client(_TIMEOUT) as http,
            http.stream("GET", url, headers={**headers, "Accept-Encoding": "identity"}) as reply,
        ):
            # Whoever may not have a file is often given a page on which to sign in.
            if reply.status_code != 200 or "text/html" in reply.headers.get("Content-Type", ""):
                raise ChatError(f"The file was not given ({reply.status_code}).")
            async for part in reply.aiter_raw():
                data += part
                if len(data) > max_bytes:
                    raise ChatError(f"The file is larger than {max_bytes // 2**20} MB.")
    except httpx.HTTPError as error:
        raise ChatError(f"The file could not be downloaded ({type(error).__name__}).") from None
    return bytes(data)


def _parsed(url: str) -> httpx.URL:
    try:
        return httpx.URL(url)
    except httpx.InvalidURL:
        raise ChatError("The file's address is not valid.") from None
