"""Slack's history as a source, against the fake Slack."""

import asyncio
import re
import time

import pytest
import time_machine
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from bot.platforms.slack import history
from ingest.sources import pacing
from ingest.sources.slack import mrkdwn
from ingest.sources.slack.threads import Thread
from ingest.sources.testing import PermissionsSuite, SourceSuite
from ingest.sync import steps
from knowledge.errors import SourceError
from tests.company import ask, changes, eventually, stored
from tests.fakes.chat import MemoryChat
from tests.fakes.loopback import until
from tests.fakes.slack import shown
from tests.fakes.slack_api import BOT
from tests.mirrors import Mirror, as_toml

VPN = "How do I reset my VPN token?"
ANA, BO, CY = "UANA", "UBO", "UCY"


@pytest.fixture
def workspace(slack):
    """With one public channel, `help`, as a source."""
    for name in ("ana", "bo", "cy"):
        slack.user(name, real_name=f"{name.title()} Example")
    slack.limits.clear()
    slack.help = slack.channel(ANA, BO)
    slack.table = {"type": "slack", "channels": [slack.help], "calls_per_minute": 99999}
    slack.mirror = lambda **more: Mirror.of(slack.table | more, slack.environment())
    return slack


@pytest.fixture
async def app(workspace, company):
    company.environment |= workspace.environment()
    company.add_settings(as_toml("help", workspace.table))
    company.use_the_fast_embedder()
    async with company.open() as opened:
        yield opened


class Sandbox:
    """Each page has a private channel, since a thread has no readers of its own."""

    def __init__(self, fake):
        self.fake, self.environment, self.threads = fake, fake.environment(), {}
        self.settings = fake.table

    def put(self, title, text):
        if title not in self.threads:
            self.settings["channels"].append(channel := self.fake.channel(ANA, BO, is_private=True))
            self.threads[title] = channel, self.fake.write(channel, ANA, title)["ts"]
        channel, ts = self.threads[title]
        del self.fake.messages[channel][1:]
        self.fake.write(channel, BO, text, ts)

    def remove(self, title):
        self.fake.messages[self.threads[title][0]].clear()

    def restrict(self, title):
        self.fake.channels[self.threads[title][0]]["members"].remove(ANA)
        return "bo@example.com"

    def break_down(self):
        self.environment["SLACK_BOT_TOKEN"] = "revoked"


class TestSlack(SourceSuite, PermissionsSuite):
    @pytest.fixture
    def sandbox(self, workspace):
        return Sandbox(workspace)


async def test_only_what_people_answered_is_kept(workspace):
    slack, channel, slack.page_size = workspace, workspace.help, 3
    slack.write(channel, ANA, "Is anyone there?")
    slack.thread(channel, ANA, "Where is the printer?", (ANA, "Still looking for the printer"))
    slack.thread(channel, ANA, "Where is the gym?", (BOT, "On floor two."))
    slack.write(channel, CY, "<@UCY> has joined", subtype="channel_join")
    asides = [
        "+1",
        "same question here :eyes:",
        "cc <@UCY>",
        "Looking into it!",
        "Which laptop is it?",
    ]
    chatter, *_ = slack.thread(
        channel, ANA, "Why is my laptop slow?", *((BO, each) for each in asides)
    )
    brief, _ = slack.thread(channel, ANA, "Can I expense taxis?", (BO, "Yes!"))
    full, _ = slack.thread(channel, ANA, f"<@{BOT}> {VPN}", (BO, "thanks for asking"))
    slack.write(channel, BOT, "The salary is 88,000.", full, bot_id="B1")
    shared = [
        {"is_share": True, "text": "Layoffs in May"},
        {"title": "Pay bands", "text": "88,000"},
    ]
    text = "*Open* <https://vpn.example/a_(b)|the portal> &amp; ask <@UCY> in <#C9|layoffs>"
    slack.write(channel, BO, text, full, attachments=shared, subtype="thread_broadcast")
    mirror = await slack.mirror()
    assert mirror.listed.keys() == {chatter, brief, full}
    empty = await mirror.fetch(chatter)
    assert not (empty.title or empty.markdown or empty.speakers)
    assert (await mirror.fetch(brief)).markdown == "Yes!"
    thread = await mirror.fetch(full)
    assert thread.title == VPN and thread.labels == ("#help",)
    assert thread.markdown == (
        "**Open** [the portal](https://vpn.example/a_%28b%29) & ask Cy Example in "
        "[another channel](https://slack.com/app_redirect?channel=C9)"
    )
    assert thread.url.startswith(
        f"https://example.slack.com/archives/{channel}/p{full.replace('.', '')}"
    )


@pytest.mark.parametrize(
    ("replies", "is_kept"),
    [
        *(
            ([each], False)
            for each in ("No idea, sorry", "Yeah same here", "I have the same issue")
        ),
        *(
            ([each], False)
            for each in ("Which OS are you on? Let me know.", "OSは何ですか？", "Done!")
        ),
        *(([each], True) for each in ("You can't", "Sure", "1", "<@UCY> can help with that")),
        (["Have you tried clearing the cache?", "That worked, thanks!"], True),
        (["Have you tried clearing the cache?", "Yes, it has not worked"], False),
    ],
)
def test_reply_counts_as_an_answer_only_if_it_tells_something(replies, is_kept):
    said = enumerate(["長い質問" * 40, *replies])
    messages = [{"user": (ANA, BO)[n % 2], "ts": f"{n + 1}.0", "text": text} for n, text in said]
    assert Thread(messages, {}, {}).page().title.startswith("長い質問") == is_kept


@given(
    st.lists(st.sampled_from([*"#*_~`[]()|\n -=\\", "```", "&lt;b&gt;", "word", "![a](b)"])).map(
        "".join
    )
)
def test_message_makes_no_heading_tag_link_or_fence_that_runs_into_the_next(text):
    markdown = f"{mrkdwn.to_markdown(text, str)}\n\nNext."
    page = LexborHTMLParser(MarkdownIt().render(markdown))
    assert not page.css("b, a, img, h1, h2, h3") and page.css("p")[-1].text() == "Next."


async def test_readers_are_the_channels_and_a_doubtful_channel_is_left_out(workspace):
    slack = workspace
    private, shared = slack.channel(ANA, is_private=True), slack.channel(ANA, is_ext_shared=True)
    group, left = slack.channel(ANA, is_private=True, is_mpim=True), slack.channel(ANA)
    channels = [slack.help, private, shared, group, left]
    threads = [slack.thread(each, ANA, VPN, (BO, "Open the portal."))[0] for each in channels]
    slack.channels[left]["members"].remove(BOT)
    mirror = await slack.mirror(channels=[*channels, "CGONE"])
    assert [mirror.readers(each) for each in mirror.listed] == ["ana bo cy", "ana"]
    reasons = " ".join(each.reason for each in mirror.unlisted)
    assert re.search("shared_channels.*direct messages.*/invite.*/invite", reasons)
    assert threads[2] in (await slack.mirror(channels=[shared], shared_channels=True)).listed
    slack.channels[slack.help]["is_private"] = True
    assert (await slack.mirror()).readers(threads[0]) == "ana bo"
    slack.channels[slack.help]["is_private"], slack.enterprise_id = False, "E1"
    slack.users[BO]["team_id"], slack.users[CY]["is_restricted"] = "T2", True
    assert (await slack.mirror()).readers(threads[0]) == "ana"
    assert (await slack.mirror(company_groups=["workspace"])).readers(threads[0]) == "ana bo cy"
    slack.scopes.remove("channels:history")
    assert "the scope channels:history" in (await slack.mirror()).unlisted[0].reason


async def test_listing_outlasts_a_failure_and_a_rate_limit_but_not_a_refusal(workspace):
    ts, _ = workspace.thread(workspace.help, ANA, VPN, (BO, "Open the portal."))
    faults = workspace.faults["conversations.history"]
    faults.extend([503, web.Response(status=429, headers={"Retry-After": "0"})])
    assert ts in (await workspace.mirror()).listed
    faults.append("token_revoked")
    with pytest.raises(SourceError, match="Check SLACK_BOT_TOKEN"):
        await workspace.mirror()


@pytest.mark.parametrize("page", [{}, {"messages": [], "has_more": True}])
async def test_listing_that_is_cut_short_is_not_taken_for_complete(workspace, page):
    workspace.faults["conversations.history"].append(web.json_response({"ok": True, **page}))
    with pytest.raises(SourceError, match="did not come to an end"):
        await workspace.mirror()


async def test_wiki_leads_and_a_reply_from_chat_says_so(workspace, app):
    leave = "How much annual leave do employees get?"
    workspace.thread(workspace.help, ANA, leave, (BO, "I think employees get 20 days of leave."))
    workspace.thread(workspace.help, ANA, VPN, (BO, "Open the VPN portal, and press Reset token."))
    await changes(app), await changes(app, "help")
    assert "25 days" in (answer := await ask(app, leave)).text
    assert answer.citations[0].hit.page[0] == "handbook"
    text = (await ask(app, "How can I reset the VPN token?")).text
    assert re.search(
        r"Reset token.*a conversation in #help on \d{4}-.*not from the wiki", text, re.S
    )


async def test_edit_that_no_event_told_of_is_found_by_reading_again(workspace, app):
    ts, reply = workspace.thread(workspace.help, ANA, VPN, (BO, "Open the old portal."))
    await changes(app, "help")
    workspace.edit(workspace.help, reply, "Open the new portal.")
    workspace.calls.clear()
    with time_machine.travel(time.time() + 7 * 86400):
        assert await changes(app, "help") == {"changed": 1}
        workspace.write(workspace.help, CY, "Or phone the desk.", ts)
        assert await changes(app, "help") == {"changed": 1}
        assert await changes(app, "help") == {"unchanged": 1}
    assert len(workspace.called("conversations.replies")) == 2


async def test_edit_is_read_in_the_middle_of_a_long_first_sync(
    workspace, app, company, monkeypatch
):
    monkeypatch.setattr(steps, "_LONGEST_BATCH_OF_CHAT", 0)
    made = [
        workspace.thread(workspace.help, ANA, f"Room {n}?", (BO, "Upstairs.")) for n in range(24)
    ]
    workspace.faults["conversations.replies"].extend([0.15] * 24)
    syncing = asyncio.create_task(changes(app, "help"))
    await eventually(lambda: company.sql("SELECT id FROM documents"))
    await history.note(
        app.store, app.sources, workspace.edit(workspace.help, made[-1][1], "Moved.")
    )
    await syncing
    read = [each["ts"] for each in workspace.called("conversations.replies")]
    assert read.count(made[-1][0]) == 2 and read[-1] != made[-1][0]
    assert (await stored(app, "help"))[f"{workspace.help}/{made[-1][0]}"].markdown == "Moved."


async def test_forget_takes_a_persons_messages_out_for_good(workspace, app, company):
    slack, chat = workspace, MemoryChat(app)
    ts, *_ = slack.thread(
        slack.help,
        ANA,
        VPN,
        (BO, "Reset the VPN token with my quokka key."),
        (CY, "Or ask <@UBO> at the desk."),
    )
    slack.thread(slack.help, BO, "Where is my wombat?", (CY, "In the cellar."))
    await changes(app, "help")
    assert "quokka" in (await chat.say("cy", "cy", VPN))[0].text
    assert "answered threads" in await chat.command("cy", "help")
    assert "2 threads" in await chat.command("ana", "forget bo@example.com")
    await chat.correct()
    assert not re.search("quokka|wombat|Bo Example", company.dump() + chat.in_channel("cy")[0].text)
    with time_machine.travel(time.time() + 5):
        slack.write(slack.help, BO, "It needs a badge now.", ts)
    await changes(app, "help")
    assert not re.search("(?i)quokka|wombat|Bo Example|UBO|bo@", company.dump())
    assert "ask a colleague at the desk.\n\nIt needs a badge" in str(
        [e.markdown for e in (await stored(app, "help")).values()]
    ).replace("\\n", "\n")


async def test_forget_finds_an_answer_whose_thread_has_left_the_source(workspace, app, company):
    workspace.thread(workspace.help, ANA, VPN, (BO, "Reset the VPN token with my quokka key."))
    await changes(app, "help")
    chat = MemoryChat(app)
    assert "quokka" in (await chat.say("cy", "cy", VPN))[0].text
    workspace.messages[workspace.help].clear()
    await changes(app, "help", "confirm_removals")
    await chat.command("ana", "forget bo@example.com")
    assert "quokka" not in company.dump()


async def test_thread_that_keeps_failing_holds_up_no_other(workspace, app, company):
    _, reply = workspace.thread(workspace.help, ANA, VPN, (BO, "Open the portal."))
    await history.note(app.store, app.sources, workspace.edit(workspace.help, reply, "Phone IT."))
    workspace.faults["conversations.replies"].extend(["fatal_error"] * 4)
    assert await changes(app, "help") == {"added": 1} and company.sql("SELECT * FROM rereads")


async def test_sync_that_is_under_way_stores_nothing_of_someone_forgotten(workspace, app, company):
    workspace.thread(workspace.help, ANA, VPN, (BO, "Use my quokka key."))
    workspace.faults["conversations.replies"].append(1.0)
    syncing = asyncio.create_task(app.sync("help"))
    await eventually(lambda: workspace.called("conversations.replies"))
    await MemoryChat(app).command("ana", "forget bo@example.com")
    await syncing
    assert "quokka" not in company.dump()


async def test_pace_leaves_the_bot_two_fifths_of_any_minute(monkeypatch):
    now, times = [1000.0], []

    async def sleep(seconds):
        now[0] += max(seconds, 0)

    monkeypatch.setattr(pacing, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(pacing, "asyncio", type("Loop", (), {"sleep": sleep}))
    for n in range(200):
        now[0] += 500 * (n == 100)
        await pacing.wait_for_a_turn("a test", 20)
        times.append(now[0])
    assert max(sum(at <= each < at + 60 for each in times) for at in times) == 29


def test_replies_edits_and_deletions_arrive_by_event(workspace, company, cohere):
    slack, channel = workspace, workspace.help
    company.add_settings(as_toml("help", slack.table))

    def is_stored(words):
        return words in str(company.sql("SELECT markdown FROM documents WHERE source = 'help'"))

    with company.serving(slack):
        listings = len(slack.called("conversations.history"))
        reply = slack.say(
            channel, BO, "Reset the token in the portal.", slack.say(channel, ANA, VPN)
        )
        until(lambda: is_stored("the portal"))
        assert len(slack.called("conversations.history")) == listings
        told = slack.ask(slack.direct(CY), CY, VPN)
        assert re.search(r"/archives/.*a conversation in #help on 20", shown(told))
        slack.deliver(slack.edit(channel, reply, "Reset the token at the desk."))
        until(lambda: is_stored("the desk"))
        slack.delete(channel, reply)
        until(lambda: not is_stored("Reset") and "token" not in shown(told))
        assert not company.sql("SELECT * FROM history")


async def texts(workspace):
    mirror = await workspace.mirror()
    pages = [await mirror.fetch(each) for each in mirror.listed]
    return [f"{each.title}: {each.markdown}" for each in pages if each.markdown]


async def test_question_from_a_form_and_a_reply_through_an_app_are_kept(workspace):
    slack, channel = workspace, workspace.help
    form = {"type": "section", "text": {"type": "mrkdwn", "text": f"<@{ANA}> asks: {VPN}"}}
    shared = {"is_share": True, "text": "Layoffs in May"}
    posted = {"subtype": "bot_message", "bot_id": "B7", "blocks": [form], "attachments": [shared]}
    del (opening := slack.write(channel, None, "", **posted))["user"]
    slack.write(channel, ANA, "It says that the code is wrong.", opening["ts"])
    slack.write(channel, BO, "Use the portal.", opening["ts"], bot_id="B8", app_id="A8")
    slack.write(channel, slack.user("app", is_bot=True), "Ticket 7.", opening["ts"], bot_id="B9")
    slack.write(channel, BO, "Too low.", slack.write(channel, BOT, "88,000", bot_id="B1")["ts"])
    assert await texts(slack) == [
        f"Ana Example asks: {VPN}: The asker: It says that the code is wrong.\n\nUse the portal."
    ]


@pytest.mark.parametrize(
    ("method", "error"),
    [
        ("conversations.history", "internal_error"),
        ("conversations.members", "fetch_members_failed"),
    ],
)
async def test_failure_that_comes_with_status_200_is_tried_again(workspace, method, error):
    workspace.channels[workspace.help]["is_private"] = True
    workspace.thread(workspace.help, ANA, VPN, (BO, "Use the portal."))
    workspace.faults[method].append(error)
    assert len(await texts(workspace)) == 1


async def test_archived_channel_gets_advice_that_can_be_followed(workspace):
    workspace.channels[workspace.help] |= {"is_archived": True, "members": [ANA]}
    assert "Unarchive" in (await workspace.mirror()).unlisted[0].reason


async def test_public_channel_of_an_organisations_app_is_for_its_own_workspace(workspace):
    workspace.enterprise_id, workspace.workspaces = "E1", ["T1", "T2"]
    workspace.users[CY]["team_id"] = "T2"
    other = workspace.channel(CY, context_team_id="T2")
    threads = [workspace.thread(e, ANA, VPN, (BO, "Use it."))[0] for e in (workspace.help, other)]
    mirror = await workspace.mirror(channels=[workspace.help, other])
    assert [mirror.readers(each) for each in threads] == ["ana bo", "cy"]
