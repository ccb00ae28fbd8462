"""Every kind of client takes the same proxy, and goes round it for the same addresses."""

import os
from contextlib import suppress

import huggingface_hub
import pytest
from huggingface_hub.utils._http import default_client_factory
from slack_bolt.async_app import AsyncApp

from bot.environment import Environment
from bot.platforms import downloads
from bot.platforms.slack import listeners
from bot.platforms.slack.socket import Socket
from knowledge import network
from knowledge.errors import FootnoteError
from knowledge.index.server import ServerIndex
from knowledge.network import MalformedProxyError, Network
from tests.company import eventually
from tests.fakes.website import FakeWebsite

RANGES = "fd12:3456::/48,127.0.0.0/8"


@pytest.fixture
def proxy(monkeypatch):
    """The process's proxy, which answers by itself."""
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with FakeWebsite() as fake:
        monkeypatch.setenv("HTTP_PROXY", fake.url)
        yield fake


@pytest.mark.parametrize(
    ("exempt", "url", "is_direct"),
    [
        ("localhost, 10.0.0.0/8", "http://10.1.2.3:8000", True),
        ("10.0.0.0/8", "http://11.1.2.3", False),
        ("fd12:3456::/48", "http://[fd12:3456::9]:80", True),
        ("[::1]", "http://[::1]:80", True),
        ("::1", "http://[::1]:1", True),
        ("*.corp.example", "https://llm.corp.example", True),
        (".corp.example", "https://corp.example", True),
        ("corp.example", "https://notcorp.example", False),
        ("corp.example:8443", "https://corp.example:8443", True),
        ("corp.example:8443", "https://corp.example:9000", False),
        ("*", "https://example.com", True),
        ("", "https://example.com", False),
    ],
)
def test_no_proxy_takes_ranges_and_wildcards(exempt, url, is_direct):
    network = Network({"ALL_PROXY": "proxy:3128", "NO_PROXY": exempt})
    assert (network.proxy_for(url) is None) is is_direct


async def download(url):
    await downloads.fetch(url, {}, 100)


async def slack_api(url):
    environment = Environment(SLACK_BOT_TOKEN="xoxb-test", SLACK_API_URL=url)
    async with listeners.connect(environment):
        pass


async def qdrant(url):
    index = ServerIndex(url)
    index.count("passages", "handbook")
    index.close()


async def msal(url):
    with Network().requests_session(5) as session:
        session.get(url)


async def model_hub(url):
    network._replace_hubs_client.cache_clear()
    try:
        network.connect_model_hub()
        huggingface_hub.get_session().get(url)
    finally:  # Later downloads must not take this test's proxy.
        huggingface_hub.set_client_factory(default_client_factory)
        network._replace_hubs_client.cache_clear()


@pytest.mark.parametrize("call", [download, slack_api, qdrant, msal, model_hub])
async def test_client_takes_the_proxy_unless_a_range_exempts_the_server(call, proxy, monkeypatch):
    with FakeWebsite() as server:
        for exempt, counts in (("fd12:3456::/48", (1, 0)), (RANGES, (1, 1))):
            monkeypatch.setenv("NO_PROXY", exempt)
            with suppress(FootnoteError):  # Both answer 404.
                await call(server.url)
            assert (len(proxy.requests), len(server.requests)) == counts


async def test_slacks_socket_goes_round_the_proxy_for_an_exempt_range(slack, proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", RANGES)
    environment = Environment(slack.environment())
    async with listeners.connect(environment) as (api, _):
        bolt = AsyncApp(client=api.sdk, request_verification_enabled=False)
        socket = Socket(bolt, environment["SLACK_APP_TOKEN"])
        async with socket.kept_open():
            await eventually(socket.is_up)
    assert not proxy.requests


def test_secure_socket_takes_the_proxy_for_https():
    assert (
        Network({"HTTPS_PROXY": "proxy:3128"}).proxy_for("wss://a.example") == "http://proxy:3128"
    )


async def test_malformed_proxy_is_named_without_its_password(proxy):
    async with Network({"HTTP_PROXY": "htp://ana:secret@127.0.0.1"}).httpx_client(5) as http:
        with pytest.raises(MalformedProxyError, match=r"^The proxy's address is malformed\.$"):
            await http.get(proxy.url)
