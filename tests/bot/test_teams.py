"""One real `serve` for Slack and Teams, with the real SDK and signed tokens against a fake."""

import io
import json
import threading
import zipfile
from types import SimpleNamespace

import httpx
import jsonschema
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from PIL import Image

from bot.environment import Environment
from bot.platforms.teams.api import connect
from bot.platforms.teams.people import TeamsPeople
from bot.platforms.teams.registration import Registration
from knowledge.errors import SettingsError
from tests.company import SHARED, Company
from tests.fakes.loopback import until
from tests.fakes.models import FakeCohere
from tests.fakes.slack import FakeSlack
from tests.fakes.teams import APP, FakeTeams, citations

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
CONTRACTS = SHARED / "contracts/teams"
needs_contracts = pytest.mark.skipif(not CONTRACTS.exists(), reason="no reference files")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeTeams() as teams, FakeSlack() as slack, FakeCohere() as cohere:
        company = Company(tmp_path_factory.mktemp("teams"), dict(cohere.environment))
        company.change_settings("port = 0", "port = 0\nprivate_port = 0")
        company.change_settings('path = "pages"', 'path = "pages"\nexperts = ["eli@example.com"]')
        company.add_settings("[limits]\nquestions_per_minute = 999")
        long = "Badges <img src=x> are collected at reception " + "and nowhere else " * 28
        company.write({"badges.md": f"# Badges {'😀' * 90}\n\n{long.replace('<', '&lt;')}at noon."})
        with company.serving(slack, teams=teams) as server:
            yield SimpleNamespace(
                teams=teams, slack=slack, cohere=cohere, company=company, server=server
            )


@pytest.fixture
def teams(running):
    yield running.teams
    running.teams.grants_graph = True
    running.teams.faults.clear()


@pytest.fixture
def ana(teams):
    return teams.user("ana")


@pytest.fixture
def bo(teams, request):
    return teams.user(f"bo{abs(hash(request.node.name))}")


@pytest.mark.parametrize("kind", ["personal", "chat", None])
def test_answer_has_native_citations_the_label_and_feedback(teams, bo, kind):
    reply = teams.ask(f"a:{bo}" if kind == "personal" else teams.channel(bo, kind=kind), bo, LEAVE)
    assert reply["text"].startswith("Employees get 25 days of annual leave a year [1].")
    [claim] = citations(reply)
    assert (claim["position"], claim["appearance"]["url"]) == (
        1,
        "https://wiki.example.com/leave.md#employees",
    )
    assert reply["channelData"]["feedbackLoop"] == {"type": "default"}


def test_group_chat_is_a_group_whatever_its_id(teams, ana, bo):
    group = teams.channel(ana, bo, kind="chat", key="a:1group")
    assert "88,000" not in str(teams.ask(group, ana, PAY))
    until(lambda: "88,000" in str(teams.sent[f"a:{ana}"]))
    assert "88,000" not in str(teams.sent[group])


def test_table_heading_and_list_are_sent_in_a_form_that_phones_show(running, teams, bo):
    table = "| Who | Days |\n| --- | --- |\n| Employees | 25 |"
    running.cohere.script.append(f"## Annual leave\n\n{table}\n\n- Employees get 25 days.")
    text = teams.ask(teams.channel(bo), bo, LEAVE)["text"]
    assert "Employees get 25 days" in text and "Who        Days\nEmployees  25" in text
    assert not any(line.startswith(("#", "|", "- ")) for line in text.splitlines())


def test_wrong_tokens_tenants_and_bodies_are_refused(teams, bo):
    activity = teams.activity(f"a:{bo}", bo, text=LEAVE)
    for wrong in (
        {"aud": "another-app"},
        {"iss": "https://example.com"},
        {"exp": 1},
        {"serviceurl": "https://example.com/"},
        {"key": rsa.generate_private_key(65537, 2048)},
    ):
        assert teams.deliver(activity, **wrong).status_code == 401
    assert teams.deliver({**activity, "serviceUrl": ""}).status_code == 401
    assert httpx.post(teams.bot_url, json=activity).status_code == 401
    foreign = {**activity, "conversation": {"id": f"a:{bo}", "tenantId": "another"}}
    assert teams.deliver(foreign).status_code == 403
    assert (
        teams.deliver([]).status_code == teams.deliver({**activity, "from": 1}).status_code == 400
    )
    assert "laptops" in teams.ask(f"a:{bo}", bo, "When are laptops replaced?")["text"].lower()
    assert len(teams.replies(f"a:{bo}")) == 1


def test_slow_answer_gets_a_prompt_200_streams_and_is_sent_once(running, teams, bo):
    go_on, before = threading.Event(), len(teams.streamed)
    running.cohere.script.append(
        ["Employees get 25 days. ", "That is annual leave. ", go_on, "It is for a year."]
    )
    teams.written[f"a:{bo}"].append(activity := teams.activity(f"a:{bo}", bo, text=LEAVE))
    assert [teams.deliver(activity).status_code for _ in range(2)] == [200, 200]
    until(lambda: teams.streamed[before:])
    assert not teams.replies(f"a:{bo}")
    go_on.set()
    until(lambda: teams.replies(f"a:{bo}"))
    teams.deliver(activity)
    teams.ask(f"a:{bo}", bo, "help")
    reply, _ = teams.replies(f"a:{bo}")
    assert reply["text"].endswith("for a year [1].")
    assert [teams.streamed[n]["streamType"] for n in (before, -1)] == ["streaming", "final"]


def is_idle(running):
    return not running.company.sql("SELECT 1 FROM inbox WHERE state IN ('waiting', 'working')")


def begin_streaming(running, user, *rest, start="Employees get 25 days. That is annual leave. "):
    """Return the event that lets the model go on."""
    running.cohere.script.append([*start.partition(". "), go_on := threading.Event(), *rest])
    running.teams.say(f"a:{user}", user, LEAVE)
    until(lambda: f"a:{user}" in running.teams.open_streams)
    return go_on


def test_stream_that_the_asker_stops_is_left_as_it_is(running, teams, bo):
    go_on, asked = begin_streaming(running, bo, "It is for a year."), len(running.cohere.requests)
    teams.press_stop(f"a:{bo}")
    go_on.set()
    until(lambda: is_idle(running))
    [shown] = (each["text"] for each in teams.sent[f"a:{bo}"] if "text" in each)
    assert "for a year" not in shown and len(running.cohere.requests) == asked


def test_stream_is_closed_when_the_model_breaks_off(running, teams, bo):
    running.cohere.faults["chat"].append("cut")
    begin_streaming(running, bo, "It is").set()
    until(lambda: teams.replies(f"a:{bo}") and is_idle(running))
    [reply] = teams.replies(f"a:{bo}")
    assert "25 days of annual leave a year" in reply["text"] and not teams.open_streams


def test_stream_is_closed_when_the_bot_is_stopped(running, teams, ana, bo):
    go_on = begin_streaming(running, bo, "It is for a year.")
    running.company.run("stop")
    go_on.set()
    try:
        until(lambda: is_idle(running))
        assert not teams.open_streams and "for a year" not in str(teams.sent[f"a:{bo}"])
    finally:
        running.company.run("start")


def test_quoted_message_is_the_question_and_its_tag_is_not(running, teams, ana, bo):
    def quoting(sender, preview, words):
        quoted = {"messageId": "17", "senderId": sender, "preview": preview}
        entities = [{"type": "quotedReply", "quotedReply": quoted}]
        return teams.ask(f"a:{bo}", bo, f'<quoted messageId="17"/>{words}', entities=entities)

    assert "25 days" in quoting(None, LEAVE, "")["text"]
    assert "/footnote me" in quoting(ana, LEAVE, "\nhelp")["text"]
    quoting(f"28:{APP}", "The salary band is 77,000.", " When are laptops replaced?")
    stored = str(running.company.sql("SELECT question FROM answers"))
    assert "When are laptops" in stored and "quoted" not in stored and "77,000" not in stored


def test_person_is_known_by_their_address_and_by_their_principal_name(running, teams, bo):
    by_name = teams.user("x1", email="ana.b@example.com", userPrincipalName="ana@example.com")
    assert "88,000" in teams.ask(f"a:{by_name}", by_name, PAY)["text"]
    guest = teams.user("x2", userPrincipalName="ana@example.com", userRole="guest")
    assert "88,000" not in teams.ask(f"a:{guest}", guest, PAY)["text"]


async def test_expert_who_never_wrote_is_found_by_either_name(cohere, app, teams):
    people = [teams.user(e, userPrincipalName=f"{e}@corp.example") for e in ("fay", "gil")]
    async with connect(Registration.of(Environment(teams.environment)), app.store) as api:
        await api.learn_service(teams.url)
        await (known := TeamsPeople(api, app.store)).note_conversation(teams.channel(*people))
        names = ("fay@example.com", "gil@corp.example", "nobody@example.com")
        assert [await known.find(f"user:{each}") for each in names] == [people[:1], people[1:], []]


def test_refused_stream_and_rate_limit_end_in_a_plain_message(running, teams, bo):
    teams.faults["stream"].append(403)
    teams.faults["message"].append(429)
    running.cohere.script.append(
        ["Employees get 25 days. ", "That is annual leave. ", "It is for a year."]
    )
    assert "25 days" in teams.ask(f"a:{bo}", bo, LEAVE)["text"]


def test_refused_buttons_are_logged_and_the_reply_stands(running, teams, bo):
    until(lambda: is_idle(running))  # An earlier reply's buttons would take a fault.
    teams.faults["message"] += [None, 403]
    thread = teams.say(teams.channel(bo), bo, LEAVE)
    until(lambda: "a reply's buttons could not be sent" in running.company.log)
    [reply] = teams.replies(thread)
    assert "25 days" in reply["text"]


def test_long_passage_is_shortened_and_delivered(running, teams, bo):
    running.cohere.script.append("Badges <img src=x> are collected at reception.")
    reply = teams.ask(teams.channel(bo), bo, "Where are badges collected?")
    assert citations(reply)[0]["appearance"]["abstract"].endswith("…")
    assert "<img" not in reply["text"]


@pytest.mark.parametrize("grants_graph", [True, False])
def test_thread_context_comes_from_graph_or_from_what_the_bot_saw(running, teams, bo, grants_graph):
    teams.grants_graph = grants_graph
    thread = teams.say(teams.channel(bo), bo, LEAVE)
    until(lambda: teams.replies(thread))
    teams.say(thread, bo, "I am in Oslo.", mention=False)
    assert "10 unpaid" in teams.ask(thread, bo, "and unpaid days for contractors?")["text"]
    rewrite = running.cohere.sent_to("chat")[-2]["messages"][-1]["content"]
    assert LEAVE in rewrite and ("Oslo" in rewrite) is grants_graph


def test_same_person_gets_the_same_pages_in_slack_and_teams(running, teams, ana, bo):
    assert "88,000" in teams.ask(f"a:{ana}", ana, PAY)["text"]
    assert "88,000" in running.slack.command(running.slack.user("ana"), f"ask {PAY}")
    assert "pay.md" not in str(teams.ask(f"a:{bo}", bo, PAY))


def test_restricted_answer_goes_to_the_personal_chat(teams, ana, bo):
    before = len(teams.replies(f"a:{ana}"))
    assert "88,000" not in str(teams.ask(teams.channel(ana, bo), ana, PAY))
    assert "88,000" in until(lambda: teams.replies(f"a:{ana}")[before:])[0]["text"]


@pytest.mark.parametrize(
    "why", ["guest", "invited", "other tenant", "no role", "shared channel", "no roster"]
)
def test_where_outsiders_may_read_a_member_is_answered_privately(teams, bo, why):
    facts = {
        "guest": {"userRole": "guest"},
        "invited": {"userPrincipalName": "gus_example.org#EXT#@example.com"},
        "other tenant": {"tenantId": "another"},
        "no role": {"userRole": None},
    }.get(why, {})
    others = [teams.user("cy"), teams.user("gus", **facts)]
    teams.faults["pagedMembers"] += [403] * (why == "no roster")
    channel = teams.channel(bo, *others, kind="shared" if why == "shared channel" else None)
    assert "25 days" not in str(teams.ask(channel, bo, LEAVE))
    assert "25 days" in teams.replies(f"a:{bo}")[0]["text"]
    if facts:
        assert "25 days" not in str(teams.ask("a:29:gus", "29:gus", LEAVE))


def test_commands_are_text_and_their_replies_are_private(teams, ana, bo):
    assert "Only Footnote's admins" in teams.ask(f"a:{bo}", bo, "/footnote stop")["text"]
    assert "handbook: 4 documents" in teams.ask(f"a:{ana}", ana, "status")["text"]
    channel, before = teams.channel(ana, bo), len(teams.replies(f"a:{ana}"))
    thread = teams.say(channel, ana, "/channel experts bo@example.com")
    assert channel in until(lambda: teams.replies(f"a:{ana}")[before:])[0]["text"]
    assert not teams.replies(thread)
    assert "Did you mean `/footnote stop`" in teams.ask(f"a:{ana}", ana, "stop")["text"]


def test_native_feedback_counts_and_a_person_can_be_asked(teams, ana, bo):
    eli = teams.user("eli")
    thread = teams.say(teams.channel(ana, bo, eli), bo, "Do contractors bring their own laptops?")
    reply = until(lambda: teams.replies(thread))[0]
    given = {"reaction": "dislike", "feedback": json.dumps({"feedbackText": "outdated"})}
    value = {"actionName": "feedback", "actionValue": given}
    vote = teams.activity(
        thread, ana, type="invoke", name="message/submitAction", value=value, replyToId=reply["id"]
    )
    assert teams.deliver(vote).status_code == 200
    teams.press(f"a:{ana}", ana, "Ask a person")
    call = until(lambda: teams.replies(thread)[1:])[0]
    assert call["text"].startswith("<at>Eli</at>") and call["entities"][0]["mentioned"]["id"] == eli
    assert "because `outdated`" in teams.ask(f"a:{ana}", ana, "gaps")["text"]


def test_reply_is_corrected_and_withdrawn_in_place(running, teams, ana, bo):
    def publish(text):
        running.company.write({"canteen.md": f"# Canteen\n\n{text}"})
        teams.ask(f"a:{ana}", ana, "/sync")

    publish("The canteen opens at 11.")
    replies = [
        teams.ask(each, bo, "When does the canteen open?")
        for each in (teams.channel(bo), f"a:{bo}")
    ]
    publish("The canteen opens at 12.")
    until(lambda: all("at 12" in each["text"] and "Updated on" in each["text"] for each in replies))
    teams.ask(f"a:{ana}", ana, "/purge canteen.md")
    until(lambda: "canteen" not in str(replies).lower())
    until(lambda: not any("attachments" in each for each in teams.sent[f"a:{bo}"]))


def test_public_port_has_only_what_teams_needs(running):
    server = running.server
    assert httpx.get(f"{server.url}/dashboard").status_code == 404
    assert httpx.get(f"{server.pages}/dashboard").status_code == 401
    assert httpx.post(f"{server.pages}/api/messages").status_code == 404


async def test_signing_keys_that_cannot_be_fetched_fail_the_check(teams):
    unreachable = Environment(teams.environment, TEAMS_KEYS_URL=f"{teams.url}/blocked")
    async with connect(Registration.of(unreachable), store=None) as api:
        with pytest.raises(SettingsError, match="signing keys"):
            await api.check()


def test_wrong_secret_is_named(company, teams):
    company.environment |= teams.environment | {"TEAMS_APP_SECRET": "wrong"}
    assert "TEAMS_APP_SECRET" in company.run("serve", status=2).stderr


@needs_contracts
@pytest.mark.parametrize(
    ("file", "name"), [("channel", "mention"), ("mention", "mention"), ("personal", "dmMessage")]
)
def test_recorded_activities_are_answered(teams, file, name):
    activity = json.loads((CONTRACTS / f"activities/{file}.json").read_text())[name]
    user, conversation = activity["from"]["id"], activity["conversation"]["id"]
    teams.users[user] = {**teams.users[teams.user("recorded")], "id": user}
    teams.members[conversation.partition(";")[0]] = [user]
    assert teams.deliver({**activity, "serviceUrl": teams.url}).status_code == 200
    assert "Ask me about" in until(lambda: teams.replies(conversation))[0]["text"]


def test_init_builds_the_app_package(company):
    assert "not a GUID" in company.run("init", "--teams", "--app-id", "x", status=2).stderr
    company.run("init", "--teams", "--app-id", APP)
    with zipfile.ZipFile(company.folder / "footnote-teams.zip") as package:
        manifest = json.loads(package.read("manifest.json"))
        sizes = [
            Image.open(io.BytesIO(package.read(each))).size for each in manifest["icons"].values()
        ]
    assert sizes == [(192, 192), (32, 32)] and manifest["bots"][0]["botId"] == APP
    if CONTRACTS.exists():
        schema = json.loads((CONTRACTS / "manifest.schema.json").read_text())
        jsonschema.validators.validator_for(schema)(schema).validate(manifest)


def test_teams_members_are_kept_until_an_event_says_that_they_have_changed(teams, bo):
    """It comes last: the other tests change this team's members without an event."""

    def join(user):
        teams.members[channel].append(user)
        added = {"type": "conversationUpdate", "membersAdded": [{"id": user}]}
        teams.deliver(teams.activity(channel, bo, **added)).raise_for_status()

    channel = teams.channel(bo)
    join(teams.user("cy"))
    assert "25 days" in teams.ask(channel, bo, LEAVE)["text"]
    teams.faults["pagedMembers"].append(429)
    assert "25 days" in teams.ask(channel, bo, LEAVE)["text"] and teams.faults["pagedMembers"]
    join(teams.user("gus", userRole="guest"))
    assert "25 days" not in teams.ask(channel, bo, LEAVE)["text"]


def test_asker_is_waited_for_and_not_taken_for_a_stranger_under_a_rate_limit(teams, bo):
    teams.faults["members"].extend([429] * 3)
    assert "25 days" in teams.ask(f"a:{bo}", bo, LEAVE)["text"]
