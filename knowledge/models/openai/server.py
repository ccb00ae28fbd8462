"""One model on an OpenAI-compatible server: its limit on calls, its warm-up and its errors."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx
import structlog

from knowledge.errors import KeyRefusedError, ModelError
from knowledge.explanation import explanation
from knowledge.models.choice import ServerOptions
from knowledge.models.http import Endpoint
from knowledge.models.openai import hosting
from knowledge.network import why_unreachable

log = structlog.get_logger()

_LOADING = 300  # Seconds. A question has a shorter limit of its own.
_PARALLEL_IF_SELF_HOSTED, _PARALLEL_OUTSIDE = 4, 100


class ServedModel(ABC):
    """What a chat model and an embedder on such a server share."""

    def __init__(self, model: str, endpoint: Endpoint, options: ServerOptions) -> None:
        is_private = hosting.is_private(urlsplit(endpoint.url).hostname or "")
        seems_inside = endpoint.self_hosted
        if seems_inside is None:
            seems_inside = is_private and not hosting.is_closed_model(model)
        self._seems_inside = seems_inside and not hosting.is_ollama_cloud_model(model)
        self._is_located = not self._seems_inside
        self.is_outside = True
        """Until `locate` has found otherwise."""
        self.name = f"openai:{model}"
        self._always = {"model": model, **options.extra}
        self._model = model
        self._endpoint = endpoint
        is_direct = self._seems_inside and hosting.is_within_reach(endpoint.url)
        network = endpoint.network.without_proxy() if is_direct else endpoint.network
        self._http = network.httpx_client(
            httpx.Timeout(max(options.timeout or 0, _LOADING), connect=5),
            base_url=endpoint.url,
            headers={"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {},
        )
        usual = _PARALLEL_IF_SELF_HOSTED if self._seems_inside else _PARALLEL_OUTSIDE
        self._places = asyncio.Semaphore(options.parallel or usual)
        self._warming: asyncio.Task[None] | None = None
        self._is_closed = False

    async def locate(self) -> None:
        """Ask a server that seems to be the company's, once, whether it passes prompts on."""
        if self._is_located:
            return
        with self._explained(None):
            passes_on = await hosting.ollama_passes_on(self._http, self._model)
            if not self._endpoint.self_hosted:  # A gateway may lead to the company's own servers.
                passes_on = passes_on or await hosting.is_gateway(self._http, self._model)
        self.is_outside, self._is_located = passes_on, True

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
                if self._seems_inside and not self._is_closed:
                    self._start_warming()
                raise
            try:
                if not reply.is_success:
                    await reply.aread()
                yield reply.raise_for_status()
            finally:
                await reply.aclose()

    def _explanation(self, reply: object, sent: object) -> str:
        return explanation(reply, sent=sent, secrets=[self._endpoint.key])

    @contextmanager
    def _explained(self, sent: object) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            advice = {
                401: f" Check {self._endpoint.key_name}.",
                404: " Check the model's name, and that the address ends in /v1.",
            }.get(status, "")
            said = self._explanation(error.response.content, sent)
            kind = KeyRefusedError if status == 401 else ModelError
            raise kind(f"{self.name} answered {status}.{advice}{said}") from None
        except httpx.HTTPError as error:
            where = self._http.base_url.netloc.decode()
            raise ModelError(
                f"{self.name} could not be reached at {where} ({why_unreachable(error)})."
            ) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(f"{self.name} sent a reply that could not be understood.") from error
