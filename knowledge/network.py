"""The one way onto the network: which proxy to take, whom to trust, and the clients that do so.

`Network` reads the settings, and has a method for each HTTP library that we or an SDK use. All of
them ask `proxy_for` about each address, since the libraries' own readings of NO_PROXY differ: some
ignore it, some ignore its ranges, and httpx fails on an IPv6 range. A library other than httpx is
imported by its own method, so that a command loads only those that it needs.
"""

import asyncio
import ipaddress
import os
import re
import ssl
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, urlsplit

import httpx

from knowledge.errors import SourceError

if TYPE_CHECKING:
    import aiohttp
    import requests

_SOCKET_SCHEMES = {"ws": "http", "wss": "https"}
_HUB_TIMEOUT = 60
_HUB_LOCK = threading.Lock()


class MalformedProxyError(httpx.ProxyError):
    """The proxy's address cannot be used, so trying again is no use."""


class Network:
    """The proxies that an environment names, and the certificate authorities that are trusted."""

    def __init__(
        self, environment: Mapping[str, str] = os.environ, ca_file: Path | None = None
    ) -> None:
        """`ca_file` is a source's own authority, which is trusted beside the usual ones."""
        self._proxies = {
            name.lower().removesuffix("_proxy"): value
            for name, value in environment.items()
            if name.lower().endswith("_proxy")
        }
        self._exempt = re.split(r"[\s,]+", self._proxies.pop("no", "").lower())
        self._ca_file = ca_file

    @classmethod
    def without_proxy(cls) -> "Network":
        return cls({})

    def proxy_for(self, url: str) -> str | None:
        """The proxy that HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY choose for an address."""
        address = urlsplit(url)
        scheme = _SOCKET_SCHEMES.get(address.scheme, address.scheme)
        proxy = self._proxies.get(scheme) or self._proxies.get("all")
        if not proxy or any(_covers(entry, address) for entry in self._exempt):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    def certificates(self) -> ssl.SSLContext:
        """The trusted authorities. Loading them blocks."""
        if not self._ca_file:
            return _usual_certificates()
        trusted = _load_certificates()
        try:
            trusted.load_verify_locations(self._ca_file)
        except OSError as error:
            raise SourceError(f"`ca_file` {self._ca_file} holds no PEM certificate.") from error
        return trusted

    def httpx_client(
        self,
        timeout: float | httpx.Timeout,
        *,
        base_url: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> httpx.AsyncClient:
        """Making one costs little: the certificates are loaded at its first request."""
        return httpx.AsyncClient(
            transport=_Transport(self), timeout=timeout, base_url=base_url, headers=headers
        )

    def httpx_options(self, url: str) -> dict[str, Any]:
        """For an SDK that makes its own httpx client of one server, as Qdrant's does."""
        return {"proxy": self.proxy_for(url), "verify": self.certificates(), "trust_env": False}

    async def aiohttp_session(self, limits: "aiohttp.ClientTimeout") -> "aiohttp.ClientSession":
        """For Slack's SDK. It overrules the proxy that the SDK names, which ignores NO_PROXY."""
        import aiohttp
        from yarl import URL

        async def choose_proxy(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            proxy = self.proxy_for(str(request.url))
            request.proxy = URL(proxy) if proxy else None
            return await send(request)

        connector = aiohttp.TCPConnector(ssl=await asyncio.to_thread(self.certificates))
        return aiohttp.ClientSession(
            connector=connector, timeout=limits, middlewares=[choose_proxy]
        )

    def requests_session(self, timeout: float) -> "requests.Session":
        """For MSAL. Making one blocks, as its requests do."""
        import requests

        proxy_for, trusted = self.proxy_for, self.certificates()

        class Adapter(requests.adapters.HTTPAdapter):
            def send(self, request: Any, *_: Any, **__: Any) -> requests.Response:
                proxy = proxy_for(request.url)
                proxies = {"all": proxy} if proxy else {}
                return super().send(request, timeout=timeout, proxies=proxies)

            def build_connection_pool_key_attributes(self, *given: Any, **named: Any) -> Any:
                host, pool = super().build_connection_pool_key_attributes(*given, **named)
                return host, {**pool, "ssl_context": trusted}

            def cert_verify(self, *_: Any, **__: Any) -> None:
                """It would add the library's own authorities to those that all clients share."""

        session = requests.Session()
        session.trust_env = False
        session.mount("http://", Adapter())
        session.mount("https://", Adapter())
        return session


def connect_model_hub() -> None:
    """Give Hugging Face's library its client. It has one for the whole process."""
    with _HUB_LOCK:  # A second client would close the first, under another thread's download.
        _replace_hubs_client()


@cache
def _replace_hubs_client() -> None:
    """The library runs on a fork of httpx. That trusts the system's store, and is left to do so."""
    from huggingface_hub import get_session, set_client_factory
    from huggingface_hub.utils import httpx as hubs_httpx  # type: ignore[attr-defined]

    network, hooks = Network(), get_session().event_hooks  # These make HF_HUB_OFFLINE work.
    pool_for = cache(lambda proxy: hubs_httpx.HTTPTransport(proxy=proxy))

    class Transport(hubs_httpx.BaseTransport):
        def handle_request(self, request: hubs_httpx.Request) -> hubs_httpx.Response:
            return pool_for(network.proxy_for(str(request.url))).handle_request(request)

    set_client_factory(
        lambda: hubs_httpx.Client(
            transport=Transport(), event_hooks=hooks, follow_redirects=True, timeout=_HUB_TIMEOUT
        )
    )


class _Transport(httpx.AsyncBaseTransport):
    """Sends each request, and each redirect, through the proxy for its own address."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._pools: dict[str | None, httpx.AsyncHTTPTransport] = {}
        self._opening = asyncio.Lock()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        proxy = self._network.proxy_for(str(request.url))
        async with self._opening:
            if proxy not in self._pools:
                self._pools[proxy] = await asyncio.to_thread(self._open, proxy)
        return await self._pools[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def _open(self, proxy: str | None) -> httpx.AsyncHTTPTransport:
        try:
            return httpx.AsyncHTTPTransport(verify=self._network.certificates(), proxy=proxy)
        except (ImportError, ValueError, httpx.InvalidURL):  # They may quote its password.
            raise MalformedProxyError("The proxy's address is malformed.") from None


def _load_certificates() -> ssl.SSLContext:
    """Those of certifi, or else of SSL_CERT_FILE or SSL_CERT_DIR, and those of the system."""
    trusted = httpx.create_ssl_context()
    trusted.load_default_certs()
    return trusted


_usual_certificates = cache(_load_certificates)  # Each client would take 60 ms to load them again.


def _covers(entry: str, address: SplitResult) -> bool:
    """An entry of NO_PROXY is `*`, an IP address or range, or a domain with all under it."""
    host = address.hostname or ""
    if address.port and (entry.count(":") == 1 or "]:" in entry):
        entry = entry.removesuffix(f":{address.port}")
    try:
        network = ipaddress.ip_network(re.sub(r"[][]", "", entry), strict=False)
        return ipaddress.ip_address(host) in network
    except ValueError:
        domain = entry.lstrip("*.")
        return entry == "*" or (bool(domain) and f".{host}".endswith(f".{domain}"))
