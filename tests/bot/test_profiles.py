"""Attributes from Slack's and Teams' profiles, and pasted tables, through a real `serve`."""

from types import SimpleNamespace

import pytest

from tests.company import Company
from tests.fakes.slack import FakeSlack, shown
from tests.fakes.teams import FakeTeams

SICK = "How long does sick pay last?"


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with FakeTeams() as teams, FakeSlack() as slack:
        slack.profile_fields = [
            {"id": "Xf1", "label": "Office"},
            {"id": "Xf2", "label": "Country", "is_hidden": True},
        ]
        company = Company(tmp_path_factory.mktemp("profiles"))
        company.use_the_fast_embedder()
        company.write(
            {
                "germany/sick.md": "# Sick pay\n\nSick pay lasts 6 weeks.",
                "uk/sick.md": "# Sick pay\n\nSick pay lasts 28 weeks.",
                "errors.md": "# Errors\n\nError LOCK-417 means that your badge has expired.",
            }
        )
        with company.serving(slack, teams=teams):
            yield SimpleNamespace(slack=slack, teams=teams)


def test_slack_field_that_everyone_sees_counts_and_a_hidden_one_does_not(running):
    slack = running.slack
    bo, cy = slack.user("bo", tz="Europe/Berlin"), slack.user("cy")
    slack.filled_fields = {bo: {"Xf1": "Munich"}, cy: {"Xf2": "Germany"}}
    channel = slack.channel(bo, cy)
    assert "28 weeks" not in shown(slack.ask(channel, bo, SICK))
    assert "28 weeks" in shown(slack.ask(channel, cy, SICK))
    assert "Europe/Berlin" in slack.command(bo, "me")
    assert [method for method, _ in slack.calls].count("users.profile.get") == 2


def test_teams_country_counts_in_private_alone(running):
    teams = running.teams
    di = teams.user("di")
    teams.directory["aad-di"] = {"country": "Germany", "officeLocation": None}
    assert "28 weeks" not in teams.ask(f"a:{di}", di, SICK)["text"]
    assert "28 weeks" in teams.ask(teams.channel(di), di, SICK)["text"]


def test_table_that_is_pasted_in_slack_is_part_of_the_question(running):
    slack = running.slack
    rows = [[{"type": "raw_text", "text": each}] for each in ("Error", "LOCK-417")]
    pasted = [{"fallback": "[no preview available]", "blocks": [{"type": "table", "rows": rows}]}]
    eli = slack.user("eli")
    reply = slack.ask(slack.channel(eli), eli, "what does this mean?", attachments=pasted)
    assert "badge has expired" in shown(reply)
