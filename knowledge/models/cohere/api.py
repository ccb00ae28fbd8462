"""Call Cohere's API for one model, and explain its failures.

Cohere's SDK is not used, because checking every number of a reply in Python took a fifth of a
question's processor time. A test compares our requests with the SDK's.
"""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import aiohttp
import stamina

from knowledge.errors import ModelError
from knowledge.explanation import explanation
from knowledge.models.http import certificates, proxy_for, retry_after

_URL = "https://api.cohere.com"
_TIMEOUT = aiohttp.ClientTimeout(connect=30, sock_read=30)
_IDLE_SECONDS = 5  # After this a connection is dropped, before something on the way does so.
_LONGEST_LINE = 2**22  # Bytes. One event of a stream may repeat every section that it cites.
_LONGEST_WAIT = 60
_ADVICE = {
    401: " Check CO_API_KEY.",
    402: " Check the account's billing.",
    404: " Check the model's name in [models].",
    429: " The key's rate limit is used up. A trial key has 1,000 calls a month.",
}


class CohereRefusedError(Exception):
    """Cohere answered with an error. `CohereModel._explained` turns it into a ModelError."""

    def __init__(self, status: int, body: bytes, wait: float | None) -> None:
        super().__init__(status)
        self.status = status
        self.body = body
        self.wait = wait
        """The seconds that it asked us to wait, if it said."""


class CohereModel:
    """What the embedder, the reranker and the chat model share: a connection, and its errors."""

    is_outside = True

    def __init__(self, model: str, key: str, url: str | None = None) -> None:
        self.name = f"cohere:{model}"
        self._model = model
        self._key = key
        self._url = (url or _URL).rstrip("/")
        self._certificates = certificates()
        self._session: aiohttp.ClientSession | None = None

    async def warm_up(self) -> None:
        """Its models are always loaded."""

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def _call(self, route: str, request: dict[str, Any], attempts: int = 2) -> Any:
        """The JSON of the reply. A failure that may pass is tried again."""

        @stamina.retry(on=_may_pass, attempts=attempts, timeout=None, wait_initial=0.5)
        async def call() -> Any:
            async with self._post(route, request) as reply:
                return await reply.json(content_type=None)

        return await call()

    @asynccontextmanager
    async def _post(
        self, route: str, request: dict[str, Any]
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        self._session = self._session or aiohttp.ClientSession(  # It needs a running event loop.
            connector=aiohttp.TCPConnector(ssl=self._certificates, keepalive_timeout=_IDLE_SECONDS),
            proxy=proxy_for(self._url, os.environ),
            timeout=_TIMEOUT,
            read_bufsize=_LONGEST_LINE,
        )
        async with self._session.post(
            f"{self._url}/v2/{route}",
            json={"model": self._model, **request},
            headers={"Authorization": f"Bearer {self._key}"},
            allow_redirects=False,
        ) as reply:
            if reply.status >= 300:
                body = await reply.read()
                raise CohereRefusedError(reply.status, body, retry_after(reply.headers))
            yield reply

    def _explanation(self, reply: object, sent: object) -> str:
        return explanation(reply, sent=sent, secrets=[self._key])

    @contextmanager
    def _explained(self, sent: object) -> Iterator[None]:
        """Turn any failure into a ModelError, which does not repeat what was `sent`."""
        name = self.name
        try:
            yield
        except CohereRefusedError as error:
            status, said = error.status, self._explanation(error.body, sent)
            raise ModelError(f"{name} answered {status}.{_ADVICE.get(status, '')}{said}") from None
        except aiohttp.ClientError as error:
            raise ModelError(f"{name} could not be reached ({type(error).__name__}).") from None
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{name} sent a reply that could not be understood.") from error


def _may_pass(error: BaseException) -> bool | float:
    """Whether to try again, or else after how many seconds."""
    if not isinstance(error, CohereRefusedError):
        return isinstance(error, aiohttp.ClientConnectorError)
    if error.status < 500 and error.status not in (408, 409, 429):
        return False
    return min(error.wait, _LONGEST_WAIT) if error.wait else True
