"""What differs on Enterprise Grid, in shared channels, with token rotation, and in long replies."""

import asyncio
import tempfile
from contextlib import asynccontextmanager, closing
from pathlib import Path

import httpx
import pytest
import time_machine

from bot.chat.messages import Attachment, ChatQuestion
from bot.chat.platform import Place, Reply
from bot.environment import Environment
from bot.platforms.slack import doctor, events, listeners, rotation
from bot.platforms.slack.platform import Slack
from bot.settings import Settings
from bot.store import Store
from knowledge.catalog import Catalog
from knowledge.errors import ChatError, SettingsError
from tests.company import eventually
from tests.fakes.loopback import until
from tests.fakes.slack import shown
from tests.fakes.slack_api import BOT, CLIENT_ID, CLIENT_SECRET, TEAM
from tests.fakes.website import FakeWebsite


@asynccontextmanager
async def connected(slack):
    async with listeners.connect(Environment(slack.environment())) as (api, me):
        with (
            tempfile.TemporaryDirectory() as folder,
            closing(Catalog(Path(folder, "c"))) as catalog,
        ):
            yield Slack(
                api, me, Store(catalog), lambda: Settings(admins=frozenset({"group:slack/SHR"}))
            )


def question_in(channel):
    where = {"platform": "slack", "channel": channel, "message_id": "1.0", "thread": ""}
    return ChatQuestion(**where, asker="UBO", addressing="mention", text="Hello?")


def colleagues(slack, team, count):
    slack.enterprise_id, grid = "E1", {"enterprise_id": "E1", "teams": [team]}
    return [slack.user(f"{team}p{n}", team_id=team, enterprise_user=grid) for n in range(count)]


async def test_app_of_a_whole_organisation_lists_each_workspaces_people_and_groups(slack):
    slack.workspaces = [TEAM, "T2"]
    channel = slack.channel(*(people := colleagues(slack, TEAM, 30) + colleagues(slack, "T2", 30)))
    slack.usergroups["SHR"] = people[:1]
    async with connected(slack) as platform:
        room = await platform.room(question_in(channel))
        assert [each.is_member for each in room.people] == [True] * 60
        assert not slack.called("users.info")
        assert (await platform.person(people[0])).groups == {"group:slack/SHR"}
    assert [level for level, _ in await doctor.check(Environment(slack.environment()))] == ["ok"]
    slack.workspaces.clear()
    assert (await doctor.check(Environment(slack.environment())))[-1][0] == "failed"


@pytest.mark.parametrize("others", [150, 600])
async def test_channel_across_workspaces_leaves_the_askers_their_calls(slack, others):
    channel = slack.channel(bo := slack.user("bo"), *colleagues(slack, "T2", others))
    slack.channels[channel]["is_org_shared"] = True
    async with connected(slack) as platform:
        for _ in range(2):
            assert (await platform.room(question_in(channel))).is_unchecked
        assert (await platform.person(bo)).is_member and not slack.throttled
    level, text = (await doctor.check(Environment(slack.environment())))[-1]
    assert level == "warning" and "1 channel" in text and "whole organisation" in text


@pytest.mark.parametrize(
    "text",
    ["\n\n".join(f"## Step {n}\n\nDo it." for n in range(40)), "Rest & <recover>. " * 650],
    ids=["many headings", "many characters"],
)
async def test_reply_that_slack_refuses_goes_in_a_plainer_form(slack, text):
    place = Place(question_in(channel := slack.channel()), channel, "")
    reply = Reply(text, note="n" * 1500)
    async with connected(slack) as platform:
        await platform.post(place, reply)
        await platform.replace(place, await platform.post(place, Reply("Soon.")), reply)
    for each in map(shown, slack.replies(channel)):
        assert "Step 39" in each or (each.count("Rest") > 100 and "cut at the limit" in each)


async def test_file_is_followed_only_to_slacks_own_hosts(slack):
    file = Attachment(
        "a.log", "text/plain", slack.upload("a.log", "text/plain", b"E1")["url_private"]
    )
    async with connected(slack) as platform:
        slack.file_origin = slack.url
        assert await platform.download(file, 100) == b"E1"
        with FakeWebsite() as elsewhere, pytest.raises(ChatError, match="own hosts"):
            slack.file_origin = elsewhere.url
            await platform.download(file, 100)
        assert not elsewhere.requests


async def test_file_in_a_shared_channel_is_looked_up_by_its_id(slack):
    stub = {
        "id": slack.upload("a.log", "text/plain", b"E1")["id"],
        "file_access": "check_file_info",
    }
    event = {"type": "app_mention", "user": "UBO", "channel": "C1", "ts": "1.0", "files": [stub]}
    [file] = events.from_event({"event": event}, BOT, {}).files
    async with connected(slack) as platform:
        file = await platform.described(file)
        assert (file.name, await platform.download(file, 100)) == ("a.log", b"E1")


@pytest.fixture
def rotating(company, slack, cohere):
    slack.tokens, slack.refresh_token = {"xoxe.xoxb-first": "token_expired"}, "xoxe-first"
    company.environment |= slack.environment() | {
        "SLACK_BOT_TOKEN": "xoxe.xoxb-first",
        "SLACK_REFRESH_TOKEN": slack.refresh_token,
        "SLACK_CLIENT_ID": CLIENT_ID,
        "SLACK_CLIENT_SECRET": CLIENT_SECRET,
    }
    return company


async def test_rotating_token_is_renewed_once_for_all_processes(rotating, slack, monkeypatch):
    monkeypatch.setattr(rotation, "_LOOK_EVERY", 0.02)
    with time_machine.travel(0x70000000) as clock:
        async with (
            rotating.open() as one,
            rotating.open() as other,
            listeners.connect(one.environment) as (api, _),
        ):
            assert len(slack.called("oauth.v2.access")) == 1
            first = one.environment["SLACK_BOT_TOKEN"]
            clock.shift(7 * 3600)
            await eventually(
                lambda: first not in (e.environment["SLACK_BOT_TOKEN"] for e in (one, other))
            )
            slack.tokens[first] = "token_expired"
            await asyncio.gather(api.check_bot_token(), doctor.check(other.environment))
            assert len(slack.called("oauth.v2.access")) == 2


def test_rotating_token_is_in_no_backup_and_outlasts_a_restore(rotating, slack):
    assert "ok      Slack" in rotating.run("doctor").stdout
    rotating.run("backup", "copy")
    assert b"xoxe" not in (rotating.folder / "copy").read_bytes()
    rotating.run("restore", "copy", "--replace")
    assert "ok      Slack" in rotating.run("doctor").stdout


async def test_command_leaves_the_refresh_token_alone_while_the_given_token_works(rotating, slack):
    slack.tokens["xoxe.xoxb-first"] = None
    async with rotating.open() as app:
        assert (await app.slack_rotation.check())[0] == "warning"
    assert not slack.called("oauth.v2.access")


def test_renewal_that_slack_refuses_shows_while_the_token_still_works(rotating, slack):
    slack.tokens["xoxe.xoxb-first"], rotating.environment["SLACK_CLIENT_SECRET"] = None, "wrong"
    with rotating.serving() as server:
        told = until(lambda: httpx.get(f"{server.url}/readyz").json().get("failing"))
    assert told == ["slack_rotation"] and "SLACK_CLIENT_SECRET" in rotating.log


async def test_rotating_token_that_cannot_be_renewed_is_refused_at_once(slack):
    slack.tokens["xoxe.xoxb-first"] = None
    with pytest.raises(SettingsError, match="SLACK_REFRESH_TOKEN"):
        await doctor.check(Environment(slack.environment(), SLACK_BOT_TOKEN="xoxe.xoxb-first"))
