"""Every kind of client takes the same proxy, and goes round it for the same addresses."""

import os
from contextlib import closing, suppress
from unittest.mock import AsyncMock

import huggingface_hub
import pytest
from slack_bolt.async_app import AsyncApp

from bot.environment import Environment
from bot.platforms import downloads
from bot.platforms.slack import listeners
from bot.platforms.slack.socket import Socket
from knowledge import network
from knowledge.errors import FootnoteError
from knowledge.index.server import ServerIndex
from knowledge.network import Network, NetworkSettingError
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
    network = Network({"ALL_PROXY": "localhost:3128", "NO_PROXY": exempt})
    assert (network.proxy_for(url) is None) is is_direct


async def download(url):
    async def headers_for(_):
        return {}

    await downloads.fetch(Network(os.environ), url, headers_for, 100)


async def slack_api(url):
    environment = Environment(os.environ, SLACK_BOT_TOKEN="xoxb-test", SLACK_API_URL=url)
    async with listeners.connect(environment):
        pass


async def qdrant(url):
    with closing(ServerIndex(Network(os.environ), url)) as index:
        index.count("passages", "handbook")


async def msal(url):
    with Network(os.environ).requests_session(5) as session:
        session.get(url)


async def model_hub(url):
    Network(os.environ).serve_the_model_hub()
    try:
        network.connect_model_hub()
        huggingface_hub.get_session().get(url)
    finally:  # Later downloads must not take this test's proxy.
        Network({}).serve_the_model_hub()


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
    environment = Environment(os.environ | slack.environment())
    async with listeners.connect(environment) as (api, _):
        bolt = AsyncApp(client=api.sdk, request_verification_enabled=False)
        socket = Socket(bolt, environment["SLACK_APP_TOKEN"], environment.network, AsyncMock())
        async with socket.kept_open():
            await eventually(socket.is_up)
    assert not proxy.requests


def test_secure_socket_takes_the_proxy_for_https():
    assert (
        Network({"HTTPS_PROXY": "proxy:3128"}).proxy_for("wss://a.example") == "http://proxy:3128"
    )


def test_proxy_on_another_machine_is_not_asked_for_this_ones_loopback():
    network = Network({"ALL_PROXY": "proxy:3128"})
    hosts = ("localhost", "127.0.0.1", "[::1]", "127.0.0.1.example")
    assert [bool(network.proxy_for(f"http://{e}:6333")) for e in hosts] == [False] * 3 + [True]


@pytest.mark.parametrize("given", ["htp://ana:secret@p", "socks5://p:1080", "http://ana:sec/ret@p"])
def test_malformed_proxy_is_named_without_its_password(given):
    with pytest.raises(NetworkSettingError, match=r"^ALL_PROXY must be") as caught:
        Network({"ALL_PROXY": given}).proxy_for("https://example.com")
    assert "ana" not in str(caught.value)
