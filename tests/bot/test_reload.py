"""A running bot keeps its access settings until it is told to reload them."""

import signal

import pytest

from bot import settings
from bot.app import open_app
from tests.company import ask, found
from tests.fakes.loopback import until
from tests.fakes.slack import shown

PAY = "What is the salary band for senior engineers?"
RESTRICTION = '[[sources.handbook.restrict]]\npath = "hr-only/**"\nreaders = ["group:hr"]\n'


@pytest.fixture
def company(office):
    """Its file is put back after each test."""
    before = (office.company.folder / "footnote.toml").read_text()
    yield office.company
    office.company.configure(before)
    assert "Reloaded" in office.admin("reload")


def knows_the_pay(office, person):
    return "88,000" in office.slack.command(person, f"ask {PAY}")


def test_command_with_a_draft_widens_nothing_and_says_that_the_files_differ(office, company):
    draft = (company.folder / "footnote.toml").read_text().replace(RESTRICTION, "")
    (company.folder / "draft.toml").write_text(draft)
    for command in ("status", "sync"):
        told = company.run(command, "--config", "draft.toml").stderr
        assert not knows_the_pay(office, office.bo)
        assert "draft.toml differ" in told and "sources.handbook.restrict" in told
    assert knows_the_pay(office, office.ana)


async def test_edited_file_does_not_give_the_old_pages_the_new_readers(office, company):
    company.write({"public/hours.md": "# Hours\n\nThe office opens at 8."})
    company.change_settings(RESTRICTION, "")
    company.change_settings('path = "pages"', 'path = "pages/public"')
    async with open_app(*settings.load(company.folder / "footnote.toml")) as command:
        await command.sync("handbook")
        assert "hr-only/pay.md" not in found(await ask(command, PAY, "bo@example.com"))
    assert not knows_the_pay(office, office.bo) and knows_the_pay(office, office.ana)
    office.admin("pause")
    office.admin("reload")
    assert not knows_the_pay(office, office.bo)
    office.admin("resume")


def test_reload_takes_up_groups_admins_pilot_and_sources_and_audits_them(office, company):
    office.admin("sync")
    (company.folder / "notes").mkdir()
    (company.folder / "notes/bikes.md").write_text("# Bicycles\n\nBicycles are parked in the yard.")
    company.change_settings('hr = ["Ana@', 'hr = ["Bo@')
    company.change_settings('admins = ["ana@example.com"', 'admins = ["ana@example.com", "UCY"')
    company.change_settings("#ask-people", "#ask-hr")
    company.add_settings(
        '[pilot]\npeople = ["UANA", "UBO", "UCY"]\n[sources.notes]\ntype = "folder"\npath = "notes"'
    )
    told = company.run("reload")
    assert "groups.hr: added bo@example.com; removed ana@example.com" in told.stdout
    assert "`answer` apply only after a restart" in told.stdout and "differ" not in told.stderr
    assert knows_the_pay(office, office.bo) and not knows_the_pay(office, office.ana)
    assert "on trial" in office.slack.command(office.di, f"ask {PAY}")
    until(lambda: "notes: 1 document" in office.admin("status"))
    assert "in the yard" in office.slack.command(office.bo, "ask Where are bicycles parked?")
    audit = office.slack.command(office.cy, "audit")
    assert all(
        f"reload `{key}" in audit for key in ("admins", "groups.hr", "pilot", "sources.notes")
    )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("[pilot\n", "cannot be read"),
        ("[pilot]\npeeple = []", "people"),
        ('[access]\ndirectory = "nowhere.csv"', "nowhere.csv"),
    ],
)
def test_faulty_file_is_refused_whole(office, company, fault, cause):
    company.change_settings(RESTRICTION, "")
    company.add_settings(fault)
    told = office.admin("reload")
    assert "Nothing has changed" in told and cause in told
    assert not knows_the_pay(office, office.bo)


def test_sighup_reloads_and_a_new_restriction_withdraws_old_replies(office, company):
    reply = office.slack.ask(office.channel(), office.bo, "How often are laptops replaced?")
    assert "3 years" in shown(reply)
    company.add_settings(RESTRICTION.replace("hr-only/**", "laptops.md"))
    office.server.send_signal(signal.SIGHUP)
    until(lambda: "3 years" not in str(reply))
    assert "`SIGHUP`: reload" in office.admin("audit 1")


def test_reload_warns_of_a_restriction_that_matches_nothing(office, company):
    company.add_settings(RESTRICTION.replace("hr-only/**", "finanse"))
    assert '"finanse" matches no document' in office.admin("reload")


def test_only_an_admin_may_reload(office, company):
    company.change_settings(RESTRICTION, "")
    assert "Only Footnote's admins" in office.slack.command(office.bo, "reload")
    assert not knows_the_pay(office, office.bo)
