"""A service that stops working shows in `/readyz`, in a metric, and in a message to the admins."""

from types import SimpleNamespace

import httpx
import pytest
from aiohttp import web

from tests.company import Company
from tests.fakes.loopback import until
from tests.fakes.models import KEY, FakeCohere
from tests.fakes.qdrant import FakeQdrant
from tests.fakes.slack import FakeSlack, shown
from tests.fakes.slack_api import BOT_TOKEN
from tests.fakes.teams import FakeTeams


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeSlack() as slack, FakeTeams() as teams, FakeCohere() as cohere, FakeQdrant() as qdrant:
        company = Company(tmp_path_factory.mktemp("faults"))
        company.environment |= cohere.environment | {"QDRANT_URL": qdrant.url}
        ana = slack.user("ana")
        with company.serving(slack, teams=teams) as server:
            teams.ask(f"a:{teams.user('ana')}", "29:ana", "help")
            yield SimpleNamespace(**locals())


def readiness(running):
    return httpx.get(f"{running.server.url}/readyz").json()


def down(running):
    lines = httpx.get(f"{running.server.url}/metrics").text.splitlines()
    return [
        e.split('"')[1] for e in lines if e.startswith("footnote_service_up") and e[-3:] == "0.0"
    ]


def test_every_fault_is_shown_and_told_once_and_then_passes(running):
    slack, teams, qdrant = running.slack, running.teams, running.qdrant
    running.cohere.key = "another"
    slack.command(running.ana, "ask How often are laptops replaced?")
    until(lambda: readiness(running).get("failing") == ["models"])
    slack.tokens[BOT_TOKEN] = "token_revoked"
    until(lambda: readiness(running) == {"status": "ready", "failing": ["models", "slack"]})
    teams.secret = "renewed in Azure"
    qdrant.faults["points/count"].extend(web.Response(status=404) for _ in range(9999))
    until(lambda: down(running) == ["slack", "teams", "index", "models"])
    assert readiness(running)["status"] == "unavailable"

    causes = ("CO_API_KEY", "SLACK_BOT_TOKEN (token_revoked)", "TEAMS_APP_SECRET", "QDRANT_URL")
    until(lambda: all(e in str(teams.replies("a:29:ana")).replace("\\\\", "") for e in causes))
    qdrant.faults.clear()
    until(lambda: readiness(running)["status"] == "disconnected")
    slack.tokens[BOT_TOKEN], running.cohere.key = None, KEY
    until(lambda: readiness(running)["status"] == "ready")
    slack.command(running.ana, "ask How much leave do contractors get?")
    until(lambda: down(running) == ["teams"])
    assert len(teams.replies("a:29:ana")) == 1 + len(causes)


def test_socket_that_stays_down_is_told_over_the_web_api(company, cohere, slack):
    ana = slack.user("ana")
    slack.faults["socket"].extend([408] * 999)
    with company.serving(slack, wait=False) as server:
        told = until(lambda: slack.replies(slack.direct(ana)))
        assert "socket to Slack is down" in shown(told[0])
        assert httpx.get(f"{server.url}/readyz").json()["status"] == "disconnected"
