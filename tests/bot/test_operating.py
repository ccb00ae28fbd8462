"""Replicas, the queue, metrics, logs, backups and the files for deploying."""

import asyncio
import json
import re
import threading
import tomllib

import httpx
import pytest
import yaml

from bench import drill_replicas, drill_sync
from bot import settings
from knowledge.models import breakers
from tests.company import ROOT, Company, ask, changes
from tests.fakes.loopback import until
from tests.fakes.qdrant import FakeQdrant
from tests.fakes.slack import BOT, buttons, shown

LEAVE = "How much annual leave do employees get?"


@pytest.fixture
def cluster(company, postgres, cohere):
    with FakeQdrant() as qdrant:
        company.environment |= {"DATABASE_URL": postgres.database(), "QDRANT_URL": qdrant.url}
        yield qdrant


@pytest.mark.drill
def test_short_drill_of_replicas(tmp_path):
    rows = drill_replicas.drill(tmp_path, 60, 10, hang=1.0)
    assert not [row for row in rows if row[1] > row[2] and "(s)" not in row[0]]


@pytest.mark.drill
def test_short_drill_of_syncs(tmp_path):
    assert [row[1] for row in drill_sync.drill(tmp_path, 40, 1, 1)[:2]] == [0, 0]


def test_roles_split_the_work_and_every_command_runs_on_postgresql(company, cluster, slack):
    company.add_settings(
        '[qdrant]\nshards = 3\nreplication = 2\nquantization = "scalar"\non_disk = true'
    )
    ana, bo = slack.user("ana"), slack.user("bo")
    channel = slack.channel(ana, bo)
    with company.serving(slack, "http", arguments=["--role", "bot"], wait=False) as bot:
        assert "never synced" in slack.command(ana, "status")
        assert httpx.get(f"{bot.url}/readyz").status_code == 503
        with company.serving(arguments=["--role", "ingest"]) as ingest:
            until(lambda: httpx.get(f"{bot.url}/readyz").is_success)
            assert httpx.post(f"{ingest.url}/slack/events").status_code == 404
            reply = slack.ask(channel, bo, LEAVE)
            slack.press(bo, channel, {**buttons(reply)["Helpful"], "action_id": "reason"}, "short")
            company.write({"leave.md": "# Annual leave\n\nEmployees get 30 days of annual leave."})
            assert "1 changed" in slack.command(ana, "sync")
            until(lambda: "30 days" in shown(reply))
            slack.press(bo, channel, buttons(reply)["Dig deeper"], answered=False)
            slack.reply(channel, reply["thread_ts"], 2)
            slack.ask(channel, bo, "Any zeppelins?")
            for command, expected in {
                "gaps": "zeppelins",
                "stats": "leave.md",
                "purge leave.md": channel,
                f"forget <@{bo}>": "3 questions",
                "audit": "purge",
            }.items():
                assert expected in slack.command(ana, command)
    [made] = (body for *route, body in cluster.requests if route == ["PUT", ""])
    assert (made["shard_number"], made["replication_factor"]) == (3, 2)
    assert made["vectors"]["dense"]["on_disk"] and "scalar" in made["quantization_config"]
    indexed = {body["field_name"] for _, route, body in cluster.requests if route == "index"}
    assert indexed == set(re.findall(r'"key": "(\w+)"', json.dumps(cluster.requests)))


def test_sigterm_hands_a_question_over_and_only_one_replica_syncs(company, cluster, cohere, slack):
    bo, never = slack.user("bo"), threading.Event()
    channel = slack.channel(bo)
    with company.serving(slack, "http") as first:
        cohere.script.append([never])
        thread = slack.say(channel, bo, f"<@{BOT}> {LEAVE}")
        until(lambda: cohere.sent_to("chat"))
        with company.serving(slack, "http"):
            assert "synced" not in company.log
            first.terminate()
            assert first.wait(20) == 0
            assert "25 days" in slack.reply(channel, thread)
            until(lambda: "synced" in company.log)
    never.set()
    assert company.sql("SELECT attempts FROM inbox") == [(1,)]


def test_second_serve_on_embedded_stores_is_refused(company):
    with company.serving():
        refusal = company.run("serve", status=2).stderr
    assert "DATABASE_URL" in refusal and "QDRANT_URL" in refusal


def test_queue_is_fair_and_bounded_and_commands_pass_it(company, cohere, slack):
    company.add_settings("[limits]\nqueue = 5\nat_once = 1")
    company.environment["FOOTNOTE_LOG_FORMAT"] = "json"
    ana, bo, cy = map(slack.user, ("ana", "bo", "cy"))
    channel, go_on = slack.channel(ana, bo, cy), threading.Event()
    with company.serving(slack) as server:
        cohere.script.append([go_on, "Employees get 25 days of annual leave."])
        threads = [
            slack.say(channel, user, f"<@{BOT}> {LEAVE}") for user in (bo, bo, bo, bo, cy, cy)
        ]
        assert "too busy" in slack.reply(channel, threads.pop())
        assert "handbook" in slack.command(ana, "status")
        until(lambda: "footnote_queue_depth 5.0" in httpx.get(f"{server.url}/metrics").text)
        go_on.set()
        replies = [until(lambda each=each: slack.replies(channel, each))[0] for each in threads]
        metrics = httpx.get(f"{server.url}/metrics").text
    assert [replies.index(each) for each in sorted(replies, key=lambda each: each["at"])].index(
        4
    ) <= 2
    for line in (
        'answers_total{status="answered"} 5.0',
        'tokens_total{direction="input"} 500.0',
        'cache="hit"} 4.0',
    ):
        assert line in metrics
    for name in re.findall(r"footnote_\w+", (ROOT / "deploy/alerts.yaml").read_text()):
        assert f"\n{name}" in metrics
    logged = [json.loads(line) for line in company.log.splitlines()]
    assert len({each["question"] for each in logged if each["event"] == "replied"}) == 5
    assert "annual" not in company.log + metrics


async def test_failing_provider_is_skipped_for_a_while(cohere, app, monkeypatch):
    monkeypatch.setattr(breakers, "REST", 3600)
    cohere.faults["chat"] += [400] * 99
    answers = [await ask(app, LEAVE) for _ in range(6)]
    assert all(each.degraded == ["write"] for each in answers) and len(cohere.sent_to("chat")) == 4
    cohere.faults.clear()
    resting = app.answerer.parts.search.breakers._resting_until
    resting.update(dict.fromkeys(resting, 0))
    assert [(await ask(app, LEAVE)).degraded for _ in range(2)] == [[], []]


def test_backup_goes_from_sqlite_to_postgresql_and_back(company, cohere, postgres, slack, tmp_path):
    bo = slack.user("bo")
    with company.serving(slack):
        slack.command(bo, f"ask {LEAVE}")
        company.run("backup", "first")
        assert "Stop every" in company.run("restore", "first", "--replace", status=2).stderr
    embedded = len(cohere.embedded)
    (tmp_path / "other").mkdir()
    other = Company(
        tmp_path / "other", {**company.environment, "DATABASE_URL": postgres.database()}
    )
    other.run("restore", str(tmp_path / "first"))
    with other.serving(slack, arguments=["--role", "bot"]):
        assert "25 days" in slack.command(bo, f"ask {LEAVE}")
    other.run("backup", str(tmp_path / "second"))
    assert "--replace" in company.run("restore", "second", status=2).stderr
    assert "not a backup" in company.run("restore", "footnote.toml", "--replace", status=2).stderr
    (company.folder / ".footnote/catalog.sqlite").write_text("damaged " * 999)
    assert "4 passages" in company.run("restore", "second", "--replace").stdout
    assert len(list((company.folder / ".footnote/index").glob("footnote_*"))) == 1
    assert len(company.sql("SELECT id FROM answers")) == 2 and len(cohere.embedded) == embedded
    assert "25 days" in company.json("ask", LEAVE)["text"]


async def test_damaged_index_is_refilled_by_the_next_sync(company):
    async with company.open() as app:
        await changes(app)
    for file in (company.folder / ".footnote/index").rglob("segment.json"):
        await asyncio.to_thread(file.write_text, "{")
    async with company.open() as app:
        assert await changes(app) == {"unchanged": 3}
        assert "25 days" in (await ask(app, LEAVE)).text


def test_settings_for_kubernetes_load(tmp_path):
    written = yaml.safe_load((ROOT / "deploy/kubernetes/settings.yaml").read_text())
    loaded = settings.validate(tomllib.loads(written["data"]["footnote.toml"]), tmp_path / "file")
    assert (
        f"containerPort: {loaded.http.private_port}"
        in (ROOT / "deploy/kubernetes/bot.yaml").read_text()
    )
