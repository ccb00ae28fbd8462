"""The Jira source, against fakes of Cloud and of Data Center."""

import pytest

from ingest.sources.testing import PermissionsSuite, SourceSuite
from knowledge.errors import SourceError
from tests.company import ask, changes
from tests.fakes.jira import STAFF, FakeJira, group_id
from tests.mirrors import Mirror, as_toml


@pytest.fixture(params=["cloud", "datacenter"])
def jira(request):
    with FakeJira(request.param) as fake:
        fake.it = fake.project("IT", f"group {STAFF}")
        fake.mirror = lambda **more: Mirror.of(fake.settings() | more, fake.environment)
        yield fake


class Sandbox:
    def __init__(self, fake):
        self.fake, self.private, self.made = fake, fake.project("HR", "user bo"), {}
        self.settings, self.environment = fake.settings(), fake.environment

    def put(self, title, text):
        self.made[title] = self.made.get(title) or self.fake.issue(self.fake.it, title)
        self.made[title].write(text)

    def remove(self, title):
        del self.fake.issues[self.made[title].id]

    def restrict(self, title):
        self.made[title].project = self.private
        return "bo@example.com"

    def break_down(self):
        self.fake.has_expired = True


class TestJira(SourceSuite, PermissionsSuite):
    @pytest.fixture
    def sandbox(self, jira):
        return Sandbox(jira)


async def test_each_holder_lets_in_only_whom_it_means(jira):
    jira.page_size, jira.inactive = 2, {"eli"}
    jira.groups |= {"agents": {"di", "eli"}, "legal": {"bo", "unlicensed"}}
    jira.products["jira-servicedesk"] = ["agents"]
    cases = {
        "applicationRole": "ana bo cy di",
        "applicationRole jira-servicedesk": "di",
        "group legal": "bo",
        "group deleted": "",
        "user cy": "cy",
        "reporter": "ana",
        "assignee": "",
        "projectLead": "cy",
        "projectRole 10": "ana bo",
        "projectRole 11": "",
        "userCustomField customfield_1": "",
        "sd.customer.portal.only": "",
        "anyone": "ana bo cy di eli unlicensed",
    }
    facts = {"lead": "cy", "roles": {"10": ["ana", "legal"]}}
    keys = {
        holder: jira.issue(jira.project(f"P{n}", holder, **facts), "Q", reporter="ana").key
        for n, holder in enumerate(cases)
    }
    same_scheme = jira.issue(jira.project("OTHER", "projectRole 10", roles={"10": ["cy"]}), "Q")
    mirror, people = await jira.mirror(), cases["anyone"].split()
    assert {holder: mirror.readers(key, people) for holder, key in keys.items()} == cases
    assert mirror.readers(same_scheme.key) == "cy"
    assert "userCustomField" in mirror.doubt(keys["userCustomField customfield_1"])


async def test_security_level_narrows_and_whatever_cannot_be_read_denies(jira):
    jira.levels["7"] = ["user ana", "user outsider", "reporter"]
    plain, secured = jira.issue(jira.it, "Q"), jira.issue(jira.it, "Q", level="7", reporter="cy")
    unknown = jira.issue(jira.it, "Q", level="8")
    teams = jira.issue(jira.project("NEW", f"group {STAFF}", is_team_managed=True), "Q")
    mirror, people = await jira.mirror(company_groups=[STAFF]), ("ana", "bo", "cy", "newcomer")
    assert mirror.readers(plain.key, people) == "ana bo cy newcomer"
    assert mirror.readers(secured.key, people) == ("ana cy" if jira.is_cloud else "")
    assert not mirror.readers(unknown.key) and "level" in mirror.doubt(unknown.key)
    assert bool(mirror.readers(teams.key)) != jira.is_cloud
    jira.is_admin = False
    mirror = await jira.mirror()
    assert not mirror.readers(plain.key) and "Administer Jira" in mirror.doubt(plain.key)


@pytest.mark.parametrize("group", ["jira-software-users", "Jira-Users-acme"])
async def test_group_of_those_with_a_licence_is_not_the_whole_company(jira, group):
    jira.groups[group], jira.products = {"ana", "bo"}, {"jira-software": [group]}
    jira.it.browse, issue = ["applicationRole"], jira.issue(jira.it, "Q")
    mirror = await jira.mirror(company_groups=[group])
    assert mirror.readers(issue.key) == "ana bo"
    assert group in mirror.configured.settings.cautions[0]
    mirror = await jira.mirror(company_groups=[group], all_staff_have_jira=True)
    assert mirror.readers(issue.key) == "ana bo cy" and not mirror.configured.settings.cautions


@pytest.mark.parametrize("jira", ["cloud"], indirect=True)
async def test_status_that_limits_browsing_narrows_its_issues_and_their_subtasks(jira):
    jira.groups["hr"], jira.it.roles, jira.it.lead = {"bo", "unlicensed"}, {"10": ["cy"]}, "cy"
    browse = "jira.permission.browse"
    cases = {
        "ana bo cy": {"jira.permission.edit.denied": "", "jira.issue.editable": "false"},
        "bo": {f"{browse}.group": "hr"},
        "ana bo": {f"{browse}.group.1": group_id("hr"), f"{browse}.user": "5b:ana"},
        "ana cy": {f"{browse}.reporter": "true", f"{browse}.projectrole": "10"},
        "cy": {f"{browse}.lead": "", f"{browse}.userCF": "customfield_1"},
        "": {f"{browse}.denied": "", f"{browse}.group": "hr"},
    }
    jira.it.properties = {("Task", f"For {who}"): each for who, each in cases.items()}
    keys = {who: jira.issue(jira.it, "Q", status=f"For {who}", reporter="ana").key for who in cases}
    other_type = jira.issue(jira.it, "Q", kind="Bug", status="For bo")
    jira.it.properties["Task", "Sealed"] = {"jira.permission.subtasks.browse.group": "hr"}
    parent = jira.issue(jira.it, "Q", status="Sealed")
    subtask = jira.issue(jira.it, "Q", kind="Sub-task", parent=parent)
    mirror = await jira.mirror(company_groups=[STAFF])
    assert [mirror.readers(key) for key in keys.values()] == list(cases)
    assert mirror.readers(other_type.key) == mirror.readers(parent.key) == "ana bo cy"
    assert mirror.readers(subtask.key) == "bo"
    jira.faults["workflows"].append(401)
    assert "workflow" in (await jira.mirror()).doubt(parent.key)


@pytest.mark.parametrize("jira", ["datacenter"], indirect=True)
async def test_status_on_data_center_denies_until_it_is_said_to_be_open(jira):
    done, sealed = jira.issue(jira.it, "Q"), jira.issue(jira.it, "Q", status="Sealed")
    subtask = jira.issue(jira.it, "Q", kind="Sub-task", parent=sealed)
    table = {key: each for key, each in jira.settings().items() if key != "open_statuses"}
    mirror = await Mirror.of(table, jira.environment)
    assert not mirror.readers(sealed.key) and not mirror.readers(done.key)
    assert '"Done"' in mirror.doubt(done.key) and "open_statuses" in mirror.doubt(done.key)
    mirror = await jira.mirror(open_statuses=["done"])
    assert [mirror.readers(each.key) for each in (done, sealed, subtask)] == ["ana bo cy", "", ""]


async def test_security_level_that_jira_leaves_out_of_its_reply_still_denies(jira):
    jira.it.hides_levels, plain = True, jira.issue(jira.it, "Q")
    assert (await jira.mirror()).readers(plain.key) == "ana bo cy"
    jira.levels["7"], secured = ["user ana"], jira.issue(jira.it, "Q", level="7")
    mirror = await jira.mirror()
    assert mirror.readers(plain.key) == "ana bo cy" and not mirror.readers(secured.key)
    assert "field configuration" in mirror.doubt(secured.key)


async def test_refusal_hides_only_its_project_and_an_outage_fails_the_sweep(jira):
    plain = jira.issue(jira.it, "Q", description='See <a class="issue-link"><del>HR-1</del></a>')
    by_role = jira.issue(jira.project("HR", "projectRole 10"), "Q")
    jira.faults["project/*/role/*"].append(401)  # So Jira refuses one who is not a project's admin.
    mirror = await jira.mirror()
    assert mirror.readers(plain.key) and "project admin" in mirror.doubt(by_role.key)
    assert "See HR-1" in (await mirror.fetch(plain.key)).markdown
    jira.faults["applicationrole"].extend([503] * 4)
    with pytest.raises(SourceError, match="503"):
        await jira.mirror()


async def test_restricted_comments_and_internal_notes_stay_out(jira):
    comments = [{"text": f"Step {n}."} for n in range(120)]
    comments += [{"text": "For legal.", "visibility": {"type": "group", "value": "legal"}}]
    desk = jira.project("DESK", f"group {STAFF}", kind="service_desk")
    plain = jira.issue(jira.it, "VPN fails", comments=comments)
    request = jira.issue(
        desk, "Q", comments=[{"text": "A note.", "internal": True}, {"text": "Restart it."}]
    )
    mirror = await jira.mirror()
    issue = await mirror.fetch(plain.key)
    assert "Step 119." in issue.markdown and "legal" not in issue.markdown
    assert issue.url == f"{jira.url}/browse/{plain.key}" and issue.updated_at == 1774563600
    told = (await mirror.fetch(request.key)).markdown
    assert "Restart it." in told and "note" not in told
    jira.faults["/rest/servicedeskapi/request/*/comment"].append(403)
    assert ("Restart it." in (await mirror.fetch(request.key)).markdown) == jira.is_cloud


async def test_neither_an_expired_token_nor_a_lagging_search_deletes_anything(
    jira, company, cohere
):
    lagging, reopened, _ = (jira.issue(jira.it, f"Q{n}") for n in range(3))
    jira.issue(jira.it, "Open", is_resolved=False, status="Open")
    company.environment |= jira.environment
    company.configure(as_toml("jira", jira.settings()))
    async with company.open() as app:
        assert await changes(app, "jira") == {"added": 3}
        lagging.is_indexed, reopened.is_resolved, reopened.status = False, False, "Open"
        assert await changes(app, "jira") == {"unchanged": 2, "removed": 1}
        jira.has_expired = True
        assert "JIRA_TOKEN" in (await app.sync("jira", mode="confirm_removals")).error
    assert len(company.sql("SELECT id FROM documents WHERE NOT held")) == 2


async def test_done_issue_with_no_resolution_is_read(jira):
    done = jira.issue(jira.it, "Done", is_resolved=False)
    jira.issue(jira.it, "Open", is_resolved=False, status="Open")
    mirror = await jira.mirror()
    assert list(mirror.listed) == [done.key]
    async with mirror.configured.open() as source:
        found = [type(each).__name__ async for each in source.look_up(list(jira.issues))]
    assert found == ["Entry", "Gone"]


@pytest.mark.parametrize("jira", ["cloud"], indirect=True)
async def test_team_managed_project_is_for_the_readers_that_the_settings_name(jira):
    jira.groups["design"] = {"bo", "unlicensed"}
    project = jira.project("NEW", is_team_managed=True)
    plain, *others = (jira.issue(project, "Q", restricted_to=e) for e in ([], [{"id": 1}], None))
    assert 'NEW = ["everyone"]' in (await jira.mirror()).doubt(plain.key)
    for readers, expected in (("everyone", "ana bo cy"), ("group:trial/design", "bo")):
        mirror = await jira.mirror(team_managed={"new": [readers]})
        assert mirror.readers(plain.key, ("ana", "bo", "cy", "unlicensed")) == expected
        assert not any(mirror.readers(each.key) for each in others)


async def test_account_that_hides_its_address_is_found_when_its_owner_asks(jira, company, cohere):
    jira.hides_addresses, jira.display_names = True, {"bo": "di@example.com"}
    jira.groups[STAFF].add("mary.eli")
    jira.issue(jira.it, "Printer jams", description="Open tray two of the printer.")
    company.environment |= jira.environment
    company.add_settings(as_toml("jira", jira.settings()))
    async with company.open() as app:
        await changes(app, "jira")
        for is_first in (True, False):
            jira.requests.clear()
            assert "tray two" in (await ask(app, "Printer jams?", "ana@example.com")).text
            assert bool(jira.requests) is is_first
        staff = f"group:jira/{STAFF}"
        for stranger in ("di@example.com", "eli@example.com", "ana@example.co"):
            assert staff not in await app.people.reader(stranger)
        assert staff not in await app.people.reader("cy@example.com", member=False)
