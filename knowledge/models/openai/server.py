"""One model on an OpenAI-compatible server: its limit on calls, its warm-up and its errors."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
import structlog

from knowledge.errors import ModelError
from knowledge.explanation import explanation
from knowledge.models.choice import ServerOptions
from knowledge.models.http import certificates

log = structlog.get_logger()

_LOADING = 300  # Seconds. A question has a shorter limit of its own.
_PARALLEL_IF_SELF_HOSTED, _PARALLEL_OUTSIDE = 4, 100
_ADVICE = {
    401: " Check OPENAI_API_KEY.",
    404: " Check the model's name, and that the address ends in /v1.",
}


@dataclass(frozen=True)
class Endpoint:
    """A server's address and key, and whether it is outside the company."""

    url: str
    key: str | None = field(repr=False)
    is_outside: bool


class ServedModel(ABC):
    """What a chat model and an embedder on such a server share."""

    def __init__(self, model: str, endpoint: Endpoint, options: ServerOptions) -> None:
        self.is_outside = endpoint.is_outside
        self.name = f"openai:{model}"
        self._always = {"model": model, **options.extra}
        self._key = endpoint.key
        self._http = httpx.AsyncClient(
            base_url=endpoint.url,
            headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
            timeout=httpx.Timeout(max(options.timeout or 0, _LOADING), connect=5),
            verify=certificates(),
        )
        usual = _PARALLEL_OUTSIDE if self.is_outside else _PARALLEL_IF_SELF_HOSTED
        self._places = asyncio.Semaphore(options.parallel or usual)
        self._warming: asyncio.Task[None] | None = None
        self._is_closed = False

    async def warm_up(self) -> None:
        """Have the server load the model.

        The call goes on even if its caller stops waiting. A failure is only logged.
        """
        await asyncio.wait([self._start_warming()])

    async def close(self) -> None:
        self._is_closed = True
        if self._warming:
            self._warming.cancel()
            await asyncio.wait([self._warming])
        await self._http.aclose()

    @abstractmethod
    async def _smallest_call(self) -> None: ...

    def _start_warming(self) -> asyncio.Task[None]:
        async def warm() -> None:
            try:
                await self._smallest_call()
            except ModelError as error:
                log.warning("a model could not be warmed up", cause=str(error))

        if not self._warming or self._warming.done():
            self._warming = asyncio.create_task(warm())
        return self._warming

    @asynccontextmanager
    async def _post(self, route: str, request: dict[str, Any]) -> AsyncIterator[httpx.Response]:
        """Raise HTTPStatusError, with its body read, for a refusal."""
        async with self._places:
            try:
                reply = await self._http.send(
                    self._http.build_request("POST", route, json=request), stream=True
                )
            except asyncio.CancelledError:
                # Ollama aborts a load when its caller hangs up, so a cold model would stay cold.
                if not (self.is_outside or self._is_closed):
                    self._start_warming()
                raise
            try:
                if not reply.is_success:
                    await reply.aread()
                yield reply.raise_for_status()
            finally:
                await reply.aclose()

    def _explanation(self, reply: object, sent: object) -> str:
        return explanation(reply, sent=sent, secrets=[self._key])

    @contextmanager
    def _explained(self, sent: object) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            status, said = (
                error.response.status_code,
                self._explanation(error.response.content, sent),
            )
            raise ModelError(
                f"{self.name} answered {status}.{_ADVICE.get(status, '')}{said}"
            ) from None
        except httpx.HTTPError as error:
            where = self._http.base_url.netloc.decode()
            raise ModelError(
                f"{self.name} could not be reached at {where} ({type(error).__name__})."
            ) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self.name} sent a reply that could not be understood.") from error
