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
import sys
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, urlsplit

import httpx
import truststore

if TYPE_CHECKING:
    import aiohttp
    import requests

_SOCKET_SCHEMES = {"ws": "http", "wss": "https"}
_PROXY = re.compile(r"(https?://)?([^/@\s]+@)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?/?", re.I)
_HUB_TIMEOUT = 60
_HUB_LOCK = threading.Lock()


class NetworkSettingError(httpx.TransportError, ValueError):
    """A proxy's address or a file of certificates cannot be used, so trying again is no use.

    It has both bases so that it is caught wherever a request's failure is, in any library.
    """


class Network:
    """The proxies that an environment names, and the certificate authorities that are trusted."""

    def __init__(self, environment: Mapping[str, str], ca_file: Path | None = None) -> None:
        """`ca_file` is a source's own authority, which is trusted beside the usual ones."""
        self._environment = environment
        self._proxies = {
            name.lower().removesuffix("_proxy"): (name, value)
            for name, value in environment.items()
            if name.lower().endswith("_proxy") and value
        }
        self._exempt = re.split(r"[\s,]+", self._proxies.pop("no", ("", ""))[1].lower())
        self._ca_file = ca_file

    def without_proxy(self) -> "Network":
        return Network({**self._environment, "no_proxy": "*", "NO_PROXY": "*"}, self._ca_file)

    def proxy_for(self, url: str) -> str | None:
        """The proxy that HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY choose for an address.

        A proxy on another machine cannot reach this one's loopback, so it is never asked to.
        """
        address = urlsplit(url)
        scheme = _SOCKET_SCHEMES.get(address.scheme, address.scheme)
        variable, proxy = self._proxies.get(scheme) or self._proxies.get("all") or ("", "")
        if not proxy or any(_covers(entry, address) for entry in self._exempt):
            return None
        parts = _PROXY.fullmatch(proxy)
        if _is_loopback(address.hostname or "") and not (parts and _is_loopback(parts[3])):
            return None
        if not parts:  # Its value may hold a password.
            raise NetworkSettingError(
                f"{variable} must be as in http://USER:PASSWORD@HOST:PORT, with signs such as @ "
                "and / in the password written as %40 and %2F. SOCKS is not supported"
            )
        return proxy if parts[1] else f"http://{proxy}"

    def certificates(self) -> ssl.SSLContext:
        """The system's authorities, and those that the settings add. Loading them blocks."""
        variables = ("SSL_CERT_FILE", "SSL_CERT_DIR")
        named = [(name, Path(path)) for name in variables if (path := self._environment.get(name))]
        if self._ca_file:
            return _trusting(*named, ("`ca_file`", self._ca_file))
        return _trusting_as_before(*named)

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
        trusted = self.certificates()
        return {"proxy": self._httpx_proxy(url, trusted), "verify": trusted, "trust_env": False}

    def authlib_options(self, url: str) -> dict[str, Any]:
        """As `httpx_options`. Authlib runs on a fork of httpx, which has a `Proxy` of its own."""
        return {"proxy": self.proxy_for(url), "verify": self.certificates(), "trust_env": False}

    def _httpx_proxy(self, url: str, trusted: ssl.SSLContext) -> httpx.Proxy | None:
        proxy = self.proxy_for(url)
        is_secure = proxy and proxy.lower().startswith("https:")
        return httpx.Proxy(proxy, ssl_context=trusted if is_secure else None) if proxy else None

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

    def git_variables(self, url: str) -> dict[str, str]:
        """For the `git` program, which takes only one file of authorities."""
        if not url.lower().startswith(("http://", "https://")):
            return {}
        proxy = self.proxy_for(url) or ""
        variables = {"http_proxy": proxy, "https_proxy": proxy}
        variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), "" if proxy else "*")
        if "@" in proxy:  # As the other clients do. Otherwise git first tries without the password.
            variables["GIT_HTTP_PROXY_AUTHMETHOD"] = "basic"
        named = map(self._environment.get, ("GIT_SSL_CAINFO", "SSL_CERT_FILE"))
        ca_file = self._ca_file or next(filter(None, named), None)
        return variables | ({"GIT_SSL_CAINFO": str(ca_file)} if ca_file else {})

    def serve_the_model_hub(self) -> None:
        """Have models downloaded through this network. The hub's library has only one client."""
        global _hubs_network
        _hubs_network = self


_hubs_network = Network(os.environ)


def _trusting(*named: tuple[str, Path]) -> ssl.SSLContext:
    """The system's authorities, and those in the file or folder that each setting names."""
    trusted = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for setting, path in named:
        try:
            trusted.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
        except OSError:
            raise NetworkSettingError(f"{setting} {path} holds no PEM certificate") from None
    if sys.platform != "linux":
        return trusted
    # Here truststore only loads the system's files, but anew for each connection, which would
    # stall the event loop for 20 ms. The context of one such connection has them for good.
    return trusted.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="any").context


_trusting_as_before = cache(_trusting)  # Each client would take 20 ms to load them again.


def why_unreachable(failure: BaseException) -> str:
    """The cause of a request's failure, in a few words that never hold an address or a secret."""
    if isinstance(failure, NetworkSettingError):
        return str(failure)
    if "CERTIFICATE_VERIFY_FAILED" in str(failure):
        return (
            "its certificate is not trusted. Add your company's authority to the system's store, "
            "or name its file in SSL_CERT_FILE"
        )
    if "Proxy" not in type(failure).__name__:
        return type(failure).__name__
    if re.search(r"(^|\s)407\b", str(failure)):
        return "the proxy refused its password. Check HTTPS_PROXY"
    return "the proxy did not let it through. Check HTTPS_PROXY and NO_PROXY"


def connect_model_hub() -> None:
    with _HUB_LOCK:  # A second client would close the first, under another thread's download.
        _replace_hubs_client()


@cache
def _replace_hubs_client() -> None:
    """The library runs on a fork of httpx."""
    from huggingface_hub import constants, get_session, set_client_factory
    from huggingface_hub.utils import httpx as hubs_httpx  # type: ignore[attr-defined]

    constants.HF_HUB_DISABLE_XET = True  # That downloader has a client of its own.
    hooks = get_session().event_hooks  # These make HF_HUB_OFFLINE work.

    @cache
    def pool_for(network: Network, proxy: str | None) -> hubs_httpx.HTTPTransport:
        return hubs_httpx.HTTPTransport(proxy=proxy, verify=network.certificates())

    class Transport(hubs_httpx.BaseTransport):
        def handle_request(self, request: hubs_httpx.Request) -> hubs_httpx.Response:
            proxy = _hubs_network.proxy_for(str(request.url))
            return pool_for(_hubs_network, proxy).handle_request(request)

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
        proxy = self._network.proxy_for(url := str(request.url))
        async with self._opening:
            if proxy not in self._pools:
                options = await asyncio.to_thread(self._network.httpx_options, url)
                self._pools[proxy] = httpx.AsyncHTTPTransport(**options)
        return await self._pools[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()


def _is_loopback(host: str) -> bool:
    return bool(re.fullmatch(r"(.*\.)?localhost|127(\.\d+){3}|\[?::1\]?", host, re.I))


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
