"""The HTTP client that every remote source shares."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

import httpx
import stamina
from pydantic import AfterValidator

from ingest.formats import files
from ingest.sources.protocols import SourceContext
from ingest.sources.settings import SourceSettings
from knowledge.errors import DocumentError, GoneError, HttpError, SourceError
from knowledge.explanation import explanation
from knowledge.models.http import retry_after
from knowledge.network import Network, NetworkSettingError, why_unreachable
from knowledge.settings import Duration, LocalPath

T = TypeVar("T")
R = TypeVar("R")

USER_AGENT = "Footnote"
_FAILED_ATTEMPTS = 4
_THROTTLED_ATTEMPTS = 12
_LONGEST_WAIT = 3600  # Confluence Cloud's quotas reset on the hour.
_EXPLANATION_BYTES = 2**16
WHOLE_RESPONSE = 10  # Times the timeout: a server may also trickle.


def _web_address(url: str) -> str:
    try:
        parts = urlsplit(str(httpx.URL(url)))
        _ = parts.port  # Reading it checks it.
    except httpx.InvalidURL as error:
        raise ValueError(str(error)) from error
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("it must be an address that starts with http:// or https://")
    if parts.username or parts.password:
        raise ValueError("keep credentials out of the address, and name their variable instead")
    return url


WebAddress = Annotated[str, AfterValidator(_web_address)]


class RemoteSettings(SourceSettings):
    """The settings that every source with an HTTP API has."""

    url: WebAddress
    timeout: Duration = 30
    ca_file: LocalPath | None = None

    @property
    def location(self) -> str:
        return self.url.rstrip("/")


@dataclass(frozen=True)
class Response:
    """A reply that has been read to its end."""

    status: int
    headers: httpx.Headers
    body: bytes

    async def json(self, url: str) -> Any:
        """`url` is for the error's message."""
        try:
            return await asyncio.to_thread(json.loads, self.body)
        except (ValueError, RecursionError):
            raise HttpError(
                f"{_where(url)} sent no JSON. Is `url` wrong, or a login page in the way?",
                self.status,
            ) from None


class PassingError(Exception):
    """A failure that is worth another try, after `wait` seconds if the server named a time."""

    def __init__(self, final: SourceError, wait: float | None, *, throttled: bool) -> None:
        self.final, self.wait, self.throttled = final, wait, throttled


def unreachable(url: str, failure: Exception, *, is_down: bool) -> Exception:
    """What to raise when no answer came. A server that is down fails the whole source."""
    problem = f"{_where(url)} could not be reached ({why_unreachable(failure)})."
    if "CERTIFICATE_VERIFY_FAILED" in str(failure):
        return SourceError(f"{problem} For this source alone, set `ca_file`.")
    if isinstance(failure, NetworkSettingError):
        return SourceError(problem)
    final = SourceError(problem) if is_down else HttpError(problem, 504)
    return PassingError(final, None, throttled=False)


class Attempts:
    """Makes a source's requests a few at a time, and again after each PassingError."""

    def __init__(self, concurrency: int) -> None:
        self._slots = asyncio.Semaphore(concurrency)
        self._quiet_until = 0.0

    async def make(self, attempt: Callable[[], Awaitable[R]]) -> R:
        failures = 0

        def again(error: BaseException) -> bool | float:
            nonlocal failures
            if not isinstance(error, PassingError) or (error.wait or 0) > _LONGEST_WAIT:
                return False
            failures += not error.throttled
            return failures < _FAILED_ATTEMPTS and (True if error.wait is None else error.wait)

        retrying = stamina.retry(
            on=again,
            attempts=_THROTTLED_ATTEMPTS,
            timeout=None,
            wait_initial=0.25,
            wait_max=30,
            wait_jitter=0.25,
        )
        try:
            return await retrying(self._once)(attempt)
        except PassingError as error:
            raise error.final from None

    async def _once(self, attempt: Callable[[], Awaitable[R]]) -> R:
        async with self._slots:
            await asyncio.sleep(self._quiet_until - time.monotonic())
            try:
                return await attempt()
            except PassingError as error:
                if error.wait and error.wait <= _LONGEST_WAIT:  # One 429 holds for all.
                    self._quiet_until = max(self._quiet_until, time.monotonic() + error.wait)
                raise


class Client:
    """Makes a source's requests. It waits out rate limits, retries, and explains failures."""

    def __init__(
        self,
        settings: RemoteSettings,
        context: SourceContext,
        headers: Mapping[str, str] | None = None,
        secrets: Iterable[str | None] = (),
    ) -> None:
        """`secrets` are kept out of error messages, as the Authorization header is."""
        self._secrets = tuple(secrets)
        self._settings = settings
        try:
            self._http = Network(context.environment, settings.ca_file).httpx_client(
                settings.timeout, headers={"User-Agent": USER_AGENT, **(headers or {})}
            )
        except ValueError:
            raise SourceError("The source's token is malformed.") from None
        self._attempts = Attempts(settings.concurrency)

    async def json(self, url: str, params: Mapping[str, Any] | None = None, **options: Any) -> Any:
        return await (await self.request(url, params, **options)).json(url)

    async def request(
        self, url: str, params: Mapping[str, Any] | None = None, **options: Any
    ) -> Response:
        """A POST if it has a body. Raise HttpError for a status from 400 up."""
        # httpx would replace the address's own query, and with it a next link's cursor.
        address = httpx.URL(url).copy_merge_params(params) if params else httpx.URL(url)
        return await self._attempts.make(partial(self._once, address, **options))

    async def each(self, work: Callable[[T], Awaitable[R]], items: Iterable[T]) -> list[R]:
        """Do `work` on all the items, as many at once as there are connections."""
        results: dict[int, R] = {}
        waiting = enumerate(items)

        async def drain() -> None:
            for at, item in waiting:
                results[at] = await work(item)

        tasks = [asyncio.create_task(drain()) for _ in range(self._settings.concurrency)]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
        return [results[at] for at in range(len(results))]

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _once(
        self, url: httpx.URL, *, follow_redirects: bool = True, **options: Any
    ) -> Response:
        method = "POST" if options.keys() & {"json", "data", "content"} else "GET"
        try:
            async with (
                asyncio.timeout(self._settings.timeout * WHOLE_RESPONSE),
                self._http.stream(
                    method, url, follow_redirects=follow_redirects, **options
                ) as reply,
            ):
                await self._check(reply, str(url))
                body = bytearray()
                async for part in reply.aiter_bytes():
                    body += part
                    files.check_size(len(body))
        except (httpx.TooManyRedirects, httpx.DecodingError, httpx.UnsupportedProtocol) as error:
            raise HttpError(f"{_where(str(url))} failed ({type(error).__name__}).", 502) from None
        except (httpx.HTTPError, TimeoutError) as error:
            is_down = isinstance(
                error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError
            )
            raise unreachable(str(url), error, is_down=is_down) from None
        return Response(reply.status_code, reply.headers, bytes(body))

    async def _check(self, reply: httpx.Response, url: str) -> None:
        status, wait = reply.status_code, retry_after(reply.headers)
        body, signed = await _error_body(reply), reply.request.headers.get("Authorization", "")
        said = explanation(body, secrets=[signed.partition(" ")[2], *self._secrets])
        code = _google_reason(body)
        advice = " Check the source's credentials." if status in (401, 403) else ""
        if advice and "scope" in said:
            advice = " The token lacks a scope: the source's docs list those that it needs."
        error = HttpError(f"{_where(url)} answered {status}.{advice}", status, said, code)
        # Data Center and Google throttle with 403 too, and MediaWiki with a 200 that says "maxlag".
        is_lagging = reply.headers.get("MediaWiki-API-Error") == "maxlag"
        is_limited = code in ("rateLimitExceeded", "userRateLimitExceeded")
        if (
            status in (429, 529)
            or is_lagging
            or is_limited
            or (status in (403, 503) and wait is not None)
        ):
            limited = SourceError(f"{_where(url)} keeps limiting the rate of requests.{said}")
            raise PassingError(limited, wait, throttled=True)
        if code == "dailyLimitExceeded":
            raise SourceError(f"{_where(url)} says that the day's quota is used up.")
        if status >= 500:
            raise PassingError(error, None, throttled=False)
        if status >= 400:
            raise error


async def _error_body(reply: httpx.Response) -> bytes:
    """Only JSON: anything else may be a page."""
    if not reply.is_error or "json" not in reply.headers.get("Content-Type", ""):
        return b""
    body = b""
    async for part in reply.aiter_bytes():
        if len(body := body + part) > _EXPLANATION_BYTES:
            return b""
    return body


def _google_reason(body: bytes) -> str:
    found = re.search(rb'"reason":\s*"(\w+)"', body)
    return found[1].decode() if found else ""


@contextmanager
def for_one_document() -> Iterator[None]:
    """A refusal of one document fails that document. Bad credentials still stop the sync."""
    try:
        yield
    except HttpError as error:
        if error.status == 401:
            raise
        if error.status == 404:
            raise GoneError("it is gone") from error
        raise DocumentError(f"the wiki answered {error.outcome}") from error
    except (LookupError, TypeError, RecursionError) as error:
        raise DocumentError("the wiki's reply could not be understood") from error


def _where(url: str) -> str:
    """The host alone, since a path can hold a page's title, and admins read these messages."""
    return urlsplit(url).hostname or "The server"
