"""The directory file. A slip in it must never give one person another's rights."""

import pytest

from bot.directory import Directory
from knowledge import access
from knowledge.errors import SettingsError
from tests.company import ask, changes
from tests.fakes.confluence import TOKEN, FakeConfluence


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (file := tmp_path / "people.csv").write_bytes(text.encode(encoding))
        return Directory.load(file, {})

    return load


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('email,groups\nben@example.com,"staff\nana@example.com,hr\n', "line 2"),
        ('email,groups\nben@example.com,"staff\nana@example.com,hr"\n', "line 2"),
        ('email,groups\n\nben@example.com,"staff\nana@example.com,"hr"\n', "line 3"),
        ("email,groups,E-mail\nben@example.com,hr,ana@example.com\n", "line 1"),
        ("email,slack_id\nben@example.com,U1\nana@example.com,U1\n", "line 3 repeats.*line 2"),
        ("email,account\nben@example.com,a1\nana@example.com,a1\n", "line 3 repeats"),
        ("email,account\nben@example.com,a1\nana@example.com,wiki/a1\n", "line 3 repeats"),
        ('email,name,groups\nben@example.com,"Ben,staff\n,"Vacancy",hr\n', "line 2"),
        ("email,groups\nben@example.com,staff,hr\n", "line 2"),
        ("email,groups\nben@example.com ana@example.com,hr\n", "line 2"),
    ],
)
def test_doubtful_file_is_refused_naming_the_line(load, text, cause):
    with pytest.raises(SettingsError, match=cause):
        load(text)


def test_only_the_documented_separator_splits_groups(load):
    groups = load('email,groups\nben@example.com,"Sales, hr; legal | staff"\n').groups
    assert set(groups) == {"Sales, hr; legal", "staff"}


@pytest.mark.parametrize("cell", ["Payroll, staff", "staff;payroll"])
def test_cell_that_runs_a_known_group_into_another_is_named(load, cell):
    with pytest.raises(SettingsError, match=f'line 3, has "{cell}"'):
        load(f'email,groups\nana@example.com,payroll\nben@example.com,"{cell}"\n')


@pytest.mark.parametrize(("listed", "named"), [("PAY", "Pay"), ("Pay/EMEA", "pay/emea")])
async def test_group_matches_in_any_letter_case(company, cohere, listed, named):
    (company.folder / "people.csv").write_text(f"email,groups\nben@example.com,{listed}")
    company.write({"pay/van.md": "# Van allowance\n\nThe van allowance is 7741 euros."})
    company.configure(
        f'admins = ["group:{named}"]\n[access]\ndirectory = "people.csv"\n[sources.handbook]\n'
        f'type = "folder"\npath = "{company.page("pay")}"\nreaders = ["group:{named}"]'
    )
    async with company.open() as app:
        await changes(app)
        assert "7741" in (await ask(app, "What is the van allowance?", "ben@example.com")).text
        assert "7741" not in (await ask(app, "What is the van allowance?", "cy@example.com")).text
        assert "user:ben@example.com" in app.people.with_members([f"group:{named}"])
        assert not app.people.notices()


def test_ids_that_differ_only_in_case_stay_apart():
    for name in ("group:wiki~Ab1", "group:slack/SAB1"):
        assert not access.allows(access.rule([name]), (frozenset([name.lower()]),))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_file_reads_the_same_however_a_spreadsheet_saved_it(load, encoding, separator):
    text = "Email,Groups,Note\r\nBen@example.com,hr|staff,Café\r\n,,\r\n".replace(",", separator)
    ben = {"ben@example.com"}
    assert load(text, encoding).groups == {"hr": ben, "staff": ben}


@pytest.mark.parametrize(("account", "expected"), [("wiki/id-ana", {"wiki"}), ("id-ana", set())])
async def test_account_id_counts_only_in_its_own_wiki(company, cohere, account, expected):
    with FakeConfluence() as one, FakeConfluence() as other:
        for wiki in (one, other):  # Each has its own person with that id.
            wiki.hidden_emails = {"ana"}
            wiki.add("Pay", "<p>Text.</p>", readers={"hr"})
        (company.folder / "people.csv").write_text(f"email,account\nana@example.com,{account}")
        company.environment["CONFLUENCE_TOKEN"] = TOKEN
        second = other.settings().replace("sources.wiki", "sources.other")
        company.configure(f'[access]\ndirectory = "people.csv"{one.settings()}{second}')
        async with company.open() as app:
            await changes(app, "wiki"), await changes(app, "other")
            reader = await app.people.reader("ana@example.com")
    assert {name for name in ("wiki", "other") if f"group:{name}/hr" in reader} == expected


@pytest.mark.parametrize("cell", ["hr staff", "hr/staff", "['hr']"])
def test_cell_made_only_of_groups_that_grant_something_is_named(tmp_path, cell):
    (file := tmp_path / "people.csv").write_text(f"email,groups\nben@example.com,{cell}")
    with pytest.raises(SettingsError, match="Separate groups"):
        Directory.load(file, {}, ["hr", "staff"])
