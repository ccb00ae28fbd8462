"""Every kind of service, through one real proxy that wants a password and opens TLS.

The fakes go by a host that only the proxy knows, so whatever reaches them has passed it. The
proxy and its authority are named in `.env` alone.
"""

import os

import httpx
import pytest

from tests.company import Company
from tests.every_service import every_service
from tests.fakes.loopback import until
from tests.fakes.slack import BOT, shown
from tests.fakes.website import FakeWebsite
from tests.mirrors import Mirror
from tests.servers import Proxy

LEAVE = "How much annual leave do employees get?"
SOURCES = ("site", "git", "drive", "sharepoint", "jira", "threads")
SERVICES = ("embedder", "reranker", "chat model", "index", "Slack", "Teams")


@pytest.fixture(scope="module")
def proxy():
    with Proxy() as started:
        yield started


@pytest.fixture
def company(tmp_path, proxy, monkeypatch):
    for name in ("SSL_CERT_FILE", "GIT_SSL_CAINFO", "HTTPS_PROXY", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    return Company(tmp_path)


@pytest.fixture
def fakes(company):
    with every_service(company, behind_the_proxy=True) as started:
        yield started


def use(company, **variables):
    variables["NO_PROXY"] = "localhost,fd12:3456::/48,[::1]"
    (company.folder / ".env").write_text("".join(f"{k}={v}\n" for k, v in variables.items()))


def test_everything_works_through_it(company, fakes, proxy):
    use(company, HTTPS_PROXY=proxy.url, SSL_CERT_FILE=proxy.authority)
    slack, teams = fakes.slack, fakes.teams
    with company.serving(slack, teams=teams) as server:
        assert "25 days" in shown(slack.ask(slack.direct("UBO"), "UBO", LEAVE))
        assert "25 days" in slack.command("UBO", f"ask {LEAVE}")
        assert "25 days" in teams.ask(f"a:{teams.user('bo')}", "29:bo", LEAVE)["text"]
        file = slack.upload("error.log", "text/plain", b"Error: laptops must be replaced")
        slack.say(channel := slack.direct("UANA"), "UANA", f"<@{BOT}> what is this?", files=[file])
        assert "3 years" in slack.reply(channel)
        assert httpx.get(f"{server.url}/readyz").json() == {"status": "ready"}
        counted = "SELECT count(DISTINCT source) FROM documents"
        until(lambda: company.sql(counted) == [(len(SOURCES) + 1,)])
    assert fakes.qdrant.requests and fakes.cohere.sent_to("rerank") and fakes.openai.requests


@pytest.mark.parametrize("wrong", ["password", "certificate"])
def test_doctor_names_the_cause_for_every_service(company, fakes, proxy, wrong):
    if wrong == "password":
        use(company, HTTPS_PROXY=proxy.url.replace("p%40ss", "hunter2"))
    else:
        use(company, HTTPS_PROXY=proxy.url)
    said = company.run("doctor", status=1).stdout
    cause = "proxy refused its password" if wrong == "password" else "certificate is not trusted"
    for subject in (*(f"source {each}" for each in SOURCES if each != "git"), *SERVICES):
        assert any(f"failed  {subject}:" in e and cause in e for e in said.splitlines()), said
    assert "failed  source git" in said and "hunter2" not in said


async def test_git_trusts_the_authority_that_the_processs_environment_names(
    fakes, proxy, monkeypatch, tmp_path
):
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.authority))
    monkeypatch.chdir(tmp_path)
    table = {"type": "git", "url": f"{fakes.site.url}/wiki.git", "readers": ["everyone"]}
    assert (await Mirror.of(table, {**os.environ, "HTTPS_PROXY": proxy.url})).listed


def test_model_is_downloaded_through_it(company, proxy):
    with FakeWebsite() as hub:
        hub.is_behind_the_proxy = True
        use(company, HTTPS_PROXY=proxy.url, SSL_CERT_FILE=proxy.authority)
        company.environment["HF_ENDPOINT"] = hub.url
        company.add_settings('[models]\nembedder = "local:example/model"')
        assert "could not be downloaded" in company.run("sync", status=1).stderr
    assert hub.requests[0] == ("/api/models/example/model", 404)
