"""A bot that says it is well answers, and one that is not well says so or heals."""

import asyncio
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import httpx
import pytest
import time_machine

from bot.admin.background import alerts
from bot.environment import Environment
from ingest import schedule
from knowledge.catalog import events
from knowledge.errors import ChatError, ModelError, StoreError
from knowledge.models.local import LocalEmbedder
from tests.company import ask, changes
from tests.fakes.chat import MemoryChat
from tests.fakes.loopback import until
from tests.fakes.slack import shown
from tests.fakes.website import FakeWebsite

LEAVE = "How much annual leave do employees get?"


def metric(server, name):
    lines = httpx.get(f"{server.url}/metrics").text.splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def test_deleted_index_heals_under_the_running_bot(office):
    shutil.rmtree(office.company.folder / ".footnote/index")
    questions = (f"ask {LEAVE} {'Please. ' * n}" for n in range(1000))  # None is cached.
    until(lambda: "25 days" in office.slack.command(office.bo, next(questions)), 60)
    assert "3 years" in office.slack.command(office.bo, "ask How often are laptops replaced?")


def test_index_that_cannot_open_shows_in_readyz(office):
    index = office.company.folder / ".footnote/index"
    index.rename(index.with_name("lost"))
    index.touch()
    until(lambda: httpx.get(f"{office.server.url}/readyz").status_code == 503)
    index.unlink()
    until(lambda: httpx.get(f"{office.server.url}/readyz").is_success)
    until(lambda: "3 years" in office.slack.command(office.bo, "ask When are laptops replaced?"))


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_catalog_that_cannot_be_written_shows_in_readyz_and_the_metrics(office):
    """A limit on the size of files refuses writes as a full disk does."""
    server, unlimited = office.server, resource.prlimit(office.server.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(
        server.pid,
        resource.RLIMIT_FSIZE,
        (office.company.logs[-1].stat().st_size + 20_000, unlimited[1]),
    )
    try:
        until(lambda: httpx.get(f"{server.url}/readyz").status_code == 503)
        assert metric(server, "footnote_catalog_up") == 0
        assert httpx.get(f"{server.url}/healthz").status_code == 200
    finally:
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, unlimited)
    until(lambda: httpx.get(f"{server.url}/readyz").is_success)
    assert metric(server, "footnote_catalog_up") == 1


def test_retried_reply_is_stored_and_counted_once(office):
    before = metric(office.server, "footnote_answers_total")
    office.slack.faults["chat.postMessage"].append("internal_error")
    question = "Do contractors get any leave?"
    assert "10 unpaid" in shown(
        office.slack.ask(office.slack.direct(office.cy), office.cy, question)
    )
    until(lambda: metric(office.server, "footnote_answers_total") > before)
    assert metric(office.server, "footnote_answers_total") == before + 1
    assert office.company.sql(f"SELECT count(*) FROM answers WHERE question = '{question}'") == [
        (1,)
    ]


async def test_looking_for_a_better_private_answer_counts_nothing(cohere, app):
    counted, chat = [], MemoryChat(app)
    app.answerer.count_answer = counted.append
    chat.add_channel("C1", "ana", "bo")
    await chat.say("C1", "ana", LEAVE)
    assert [each.status for each in counted] == ["answered"]


async def test_suspended_chat_does_not_hold_up_the_index(company, cohere):
    async with company.open() as app:
        await changes(app)
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with company.start("chat", **pipes, start_new_session=True) as chat:
        try:
            chat.stdin.write(f"{LEAVE}\n")
            chat.stdin.flush()
            assert any("25 days" in line for line in chat.stdout)
            os.killpg(chat.pid, signal.SIGSTOP)  # Ctrl-Z stops the whole group.
            async with company.open() as app:
                answer = await ask(app, "How often are laptops replaced?")
            assert "3 years" in answer.text and not answer.degraded
        finally:
            chat.kill()


def test_it_is_ready_with_its_first_pages_and_stops_if_its_catalog_goes(company, cohere):
    with FakeWebsite() as slow:
        slow.faults["/robots.txt"].append(60.0)
        site = f'type = "website"\nurl = "{slow.url}"\nreaders = ["everyone"]'
        company.add_settings(f"[sources.site]\n{site}")
        with company.serving(wait=False) as server:
            until(lambda: httpx.get(f"{server.url}/readyz").is_success)
            assert not slow.requests  # Its first request is still waiting for an answer.
            (company.folder / ".footnote").rename(company.folder / "deleted")
            assert server.wait(30) == 1
    assert "was deleted or replaced while the bot ran" in company.log


async def test_alert_that_one_platform_refuses_is_not_repeated_on_the_other(
    cohere, app, monkeypatch
):
    async def refuse(*_):
        raise ChatError("Refused.")

    working, broken = MemoryChat(app), MemoryChat(app)
    await app.catalog.write(lambda db: events.add(db, "removals_held", "handbook", held=3, of=3))
    with monkeypatch.context() as patch:
        patch.setattr(broken, "tell", refuse)
        await alerts.tell_admins(app.catalog, app.people, {"one": working, "other": broken})
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 60)
    await alerts.tell_admins(app.catalog, app.people, {"one": working, "other": broken})
    assert len(working.posted) == len(broken.posted) == 1


async def test_rules_that_no_page_has_are_deleted(company, cohere):
    for old, new in (("group:hr", "group:a"), ("group:a", "group:b"), ("group:b", "group:c")):
        company.change_settings(old, new)
        async with company.open() as app:
            await changes(app)
            assert "25 days" in (await ask(app, LEAVE)).text
    assert company.sql("SELECT count(*) FROM rules") == [(2,)]


async def test_schedule_goes_on_when_the_clock_goes_back(company, cohere, clock):
    company.change_settings('path = "pages"', 'path = "pages"\nevery = "1s"')

    async def has(count):
        async with asyncio.timeout(20):
            while company.sql("SELECT count(*) FROM documents") != [(count,)]:  # noqa: ASYNC110
                await asyncio.sleep(0.1)

    async with company.open() as app:
        running = asyncio.create_task(schedule.run(app.base, app.sources))
        await has(3)
        clock.shift(-3600)
        company.write({"parking.md": "Parking is free."})
        await has(4)
        running.cancel()
        await asyncio.wait([running])


@pytest.fixture
def clock():
    with time_machine.travel(time.time()) as traveller:
        yield traveller


async def test_read_only_data_folder_gets_the_remedy(company, monkeypatch):
    (company.folder / ".footnote").mkdir(mode=0o500)
    if os.geteuid() == 0:  # Root may write anyway.
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(StoreError, match=r"read-only.*Make it"):
        async with company.open():
            pass


async def test_corrupt_catalog_gets_a_remedy_that_works(company, cohere):
    async with company.open() as app:
        await changes(app)
    company.run("backup", "copy")
    (company.folder / ".footnote/catalog.sqlite").write_bytes(b"not a database " * 500)
    with pytest.raises(StoreError, match="`footnote restore BACKUP --replace`"):
        async with company.open():
            pass
    company.run("restore", "copy", "--replace")
    assert company.sql("SELECT count(*) FROM documents") == [(3,)]


async def test_half_written_model_gets_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", "hidden_act": "gelu"}))
    (folder / "tokenizer.json").write_text("{}")
    (folder / "model.safetensors").write_bytes(b"\x40\0\0\0\0\0\0\0{")
    with pytest.raises(ModelError, match=r"half written, copy the model"):
        await LocalEmbedder(str(folder)).embed_query("hello")


def test_env_file_that_may_not_be_read_is_left_out(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("bot.environment.dotenv_values", refuse)  # Root may read any file.
    monkeypatch.setenv("CO_API_KEY", "given")
    found = Environment.load(tmp_path)
    assert (found.cohere_key, found.unread) == ("given", (tmp_path / ".env",))
