"""The SharePoint source, against a fake."""

import pytest

from ingest.sources.sharepoint.site_policies import admin_address
from ingest.sources.testing import PermissionsSuite, SourceSuite
from knowledge.errors import DocumentError, GoneError, SourceError
from tests.company import changes, stored
from tests.fakes.sharepoint import ALL_USERS, LIMITED, SECRET, FakeSharePoint, entra, person
from tests.mirrors import Mirror, as_toml


@pytest.fixture
def tenant(tmp_path):
    """With the `site` HR, which Ana and Bo may read, and its `library`."""
    with FakeSharePoint(tmp_path) as fake:
        visitors = {3: ("HR Visitors", [person("ana"), person("bo")])}
        fake.site = fake.add("HR", "site", assigned=[3], groups=visitors)
        fake.library = fake.add("Documents", "library", fake.site)
        fake.table = fake.settings(fake.site)
        fake.mirror = lambda **more: Mirror.of(fake.table | more, {"SHAREPOINT_SECRET": SECRET})
        fake.file = lambda name, *given, **facts: fake.add(
            f"{name}.md", "file", fake.library, *given, **facts
        )
        yield fake


class Sandbox:
    """The first title is a site page, and the others are files."""

    def __init__(self, fake):
        self.fake, self.settings, self.environment, self.made = fake, fake.table, {}, {}

    def put(self, title, text):
        if title not in self.made:
            self.made[title] = (
                self.fake.file(title) if self.made else self.fake.add(title, "page", self.fake.site)
            )
        self.made[title].write(text)

    def remove(self, title):
        del self.fake.items[self.made[title].number]

    def restrict(self, title):
        self.made[title].assigned = [person("bo")]
        return "bo@example.com"

    def break_down(self):
        self.settings["client_id"] = "another"


class TestSharePoint(SourceSuite, PermissionsSuite):
    @pytest.fixture
    def sandbox(self, tenant):
        return Sandbox(tenant)


async def test_each_login_name_lets_in_only_whom_it_means(tenant):
    tenant.page_size = 5
    tenant.groups |= {"staff": {"team"}, "team": {"bo", "di"}}
    tenant.owners["staff"] = {"cy"}
    tenant.users |= {"di": {"accountEnabled": False}, "gus": {"userType": "Guest"}}
    tenant.site.groups |= {
        4: ("SharingLinks.1.OrganizationView.2", [person("bo")]),
        5: ("Members", [entra("staff")]),
    }

    def link(scope, name, **more):
        named = [{"user": {"id": f"id-of-{name}"}}]
        return {"roles": ["read"], "link": {"scope": scope}, "grantedToIdentitiesV2": named, **more}

    links = [
        *(link(scope, "bo") for scope in ("anonymous", "organization", "existingAccess")),
        link("users", "bo", expirationDateTime="2020-01-01T00:00:00Z"),
        link("users", "cy", expirationDateTime="0001-01-01T00:00:00Z"),
    ]
    cases = {
        "limited access": ([(person("bo"), LIMITED), (3, LIMITED)], ""),
        "nested group": ([entra("staff")], "bo"),
        "owners": (["c:0o.c|federateddirectoryclaimprovider|staff_o"], "cy"),
        "group in a site group": ([5], "bo"),
        "deleted group": ([entra("gone"), person("ana")], "ana"),
        "all users": ([ALL_USERS], "ana bo cy"),
        "everyone": (["c:0(.s|true"], "ana bo cy"),
        "another claim": (["c:0!.s|windows"], ""),
        "links": ([4], "cy"),
    }
    for name, (assigned, _) in cases.items():
        tenant.file(name, assigned, links=links)
    mirror, people = await tenant.mirror(), ("ana", "bo", "cy", "di", "gus", "outsider")
    found = {name: mirror.readers(f"{name}.md", people) for name in cases}
    assert found == {name: readers for name, (_, readers) in cases.items()}
    assert (await tenant.mirror(company_groups=["all-users"])).readers("everyone.md", ["new"])


async def test_nearest_own_permissions_replace_those_above(tenant):
    locked = tenant.add("Pay", "folder", tenant.library, [person("cy")])
    tenant.add("bands.md", "file", tenant.add("2026", "folder", locked))
    tenant.file("leave")
    tenant.add("Bonus", "page", tenant.add("Locked", "folder", tenant.site, [person("cy")]))
    tenant.add("News", "page", tenant.add("Team", "site", tenant.site, [person("bo")]))
    tenant.add("forms.md", "file", tenant.add("Forms", "library", tenant.site, read_security=2))
    other = tenant.add(
        "IT", "site", assigned=[3], groups={3: ("HR Visitors", [])}, admins=[person("cy")]
    )
    tenant.add("vpn.md", "file", tenant.add("Documents", "library", other))
    own = tenant.add("bo", "site", assigned=[person("bo")])
    tenant.add("notes.md", "file", tenant.add("OneDrive", "library", own))
    both = tenant.settings(tenant.site, other) | {"onedrives": ["bo@example.com"]}
    expected = {"bands.md": "cy", "leave.md": "ana bo", "Bonus.aspx": "cy", "News.aspx": "bo"}
    expected |= {"forms.md": "", "vpn.md": "cy", "notes.md": "bo"}
    for fault in (None, 400):  # A library may be too large to say which of its items are unique.
        tenant.faults["lists(guid'*')/items"].append(fault)
        mirror = await tenant.mirror(**both)
        assert {name: mirror.readers(name) for name in mirror.listed} == expected
    assert mirror.listed["bands.md"].entry.path == "HR/Documents/Pay/2026/bands.md"
    assert "A <side> note" in (await mirror.fetch("News.aspx")).markdown.replace("\\", "")
    tenant.groups["cleared"] = {"bo", "cy"}
    policy = {tenant.address(tenant.site): ["cleared"]}
    assert (await tenant.mirror(restricted_sites=policy)).readers("leave.md") == "bo"
    with pytest.raises(ValueError, match="not among `sites`"):
        await tenant.mirror(restricted_sites={f"{tenant.address(tenant.site)}/Home.aspx": ["x"]})
    tenant.faults["drives/*/root/delta"].append(404)
    tenant.faults["GetFileById('*')/ListItemAllFields/ParentList"].append(404)
    tenant.add("Later", "page", tenant.site)
    mirror = await tenant.mirror(concurrency=1)
    assert "forms.md" in mirror.listed and mirror.readers("Later.aspx") == "ana bo"


async def test_newcomer_with_a_leavers_sign_in_name_gets_none_of_their_rights(tenant):
    tenant.known_as |= {person("bo"): "id-of-the-bo-who-left", person("cy"): None}
    tenant.site.admins = [person("bo")]
    tenant.file("by group"), tenant.file("by name", [person("ana"), person("bo"), person("cy")])
    mirror = await tenant.mirror()
    assert mirror.readers("by group.md") == mirror.readers("by name.md") == "ana"
    assert "Entra id" in mirror.doubt("by name.md")
    tenant.known_as[person("ana")] = "id-of-cy"  # She has since taken another sign-in name.
    assert (await tenant.mirror()).readers("by group.md") == "cy"


async def test_distribution_list_inside_a_group_lets_nobody_in(tenant):
    tenant.groups |= {"staff": {"team", "news"}, "team": {"ana", "staff"}, "news": {"bo", "it"}}
    tenant.groups |= {"it": {"cy"}, "project": {"bo"}}
    tenant.distribution_lists = {"news", "project"}  # Nor is a Microsoft 365 group for security.
    tenant.file("nested", [entra("staff")])
    tenant.file("team site", ["c:0o.c|federateddirectoryclaimprovider|project"])
    mirror = await tenant.mirror()
    assert mirror.readers("nested.md") == "ana" and "distribution" in mirror.doubt("nested.md")
    assert mirror.readers("team site.md") == "bo"


async def test_restricted_access_control_holds_without_being_named(tenant):
    tenant.groups |= {"cleared": {"bo", "cy"}, "project": {"ana"}}
    tenant.file("leave")
    tenant.add("News", "page", tenant.add("Team", "site", tenant.site))
    tenant.site.restricted_to = ["cleared"]
    mirror = await tenant.mirror()
    assert mirror.readers("leave.md") == mirror.readers("News.aspx") == "bo"
    tenant.site.restricted_to, tenant.site.group = [], "project"
    assert (await tenant.mirror()).readers("leave.md") == "ana"


async def test_restricted_site_whose_groups_are_not_told_is_for_nobody_until_they_are_named(tenant):
    tenant.is_tenant_admin, tenant.groups["cleared"] = False, {"bo"}
    tenant.file("leave")
    own = tenant.add("cy", "site", assigned=[person("bo"), person("cy")], restricted_to=["cleared"])
    tenant.add("notes.md", "file", tenant.add("OneDrive", "library", own))
    tenant.table["onedrives"] = ["cy@example.com"]
    for named in ({}, {tenant.url: ["cleared"]}):  # The root site's policy is not this site's.
        mirror = await tenant.mirror(restricted_sites=named)
        assert not mirror.readers("notes.md") and "restricted_sites" in mirror.doubt("notes.md")
    mirror = await tenant.mirror(restricted_sites={tenant.address(own): ["cleared"]})
    assert mirror.readers("notes.md") == "bo" and mirror.readers("leave.md") == "ana bo"


def test_sites_and_onedrives_have_their_tenants_admin_center():
    for site in ("my-firm.sharepoint.com/sites/HR", "my-firm-my.sharepoint.com/personal/bo"):
        assert admin_address(f"https://{site}") == "https://my-firm-admin.sharepoint.com"
    assert admin_address("https://firm.sharepoint.us") == "https://firm-admin.sharepoint.us"


async def test_information_barrier_leaves_the_sites_group_or_nobody(tenant):
    tenant.groups["project"], tenant.site.group = {"ana"}, "project"
    tenant.file("leave")
    for tenant.site.barrier, readers in (("Open", "ana bo"), ("Implicit", "ana"), ("Explicit", "")):
        assert (mirror := await tenant.mirror()).readers("leave.md") == readers
    assert "information barrier" in mirror.doubt("leave.md")


async def test_preservation_hold_library_is_never_read(tenant):
    hold = tenant.add("PreservationHoldLibrary", "library", tenant.site, shown_as="Aufbewahrung")
    tenant.add("deleted.md", "file", hold)
    tenant.file("leave")
    assert list((await tenant.mirror()).listed) == ["leave.md"]


async def test_without_full_control_what_narrows_a_library_still_denies(tenant):
    tenant.has_full_control = False
    tenant.table |= {"full_control": False, "libraries": ["Documents"], "readers": ["everyone"]}
    plain = tenant.file("plain")
    tenant.library.read_security = 2
    mirror = await tenant.mirror()
    assert not mirror.readers("plain.md") and "their own" in mirror.doubt("plain.md")
    tenant.library.read_security, tenant.site.restricted_to = 1, ["cleared"]
    mirror = await tenant.mirror()
    assert not mirror.readers("plain.md") and "restricted access" in mirror.doubt("plain.md")
    tenant.site.restricted_to = None
    mirror = await tenant.mirror(certificate_file=None)
    assert not mirror.readers("plain.md") and "certificate" in mirror.doubt("plain.md")
    plain.assigned, plain.lacks_its_mark = [person("cy")], True
    assert not (await tenant.mirror()).readers("plain.md")


async def test_drafts_stay_out_and_a_listing_that_expires_starts_again(tenant):
    tenant.page_size, late = 2, tenant.file("late")
    tenant.file("draft", is_draft=True)
    tenant.add("Plans", "page", tenant.site, is_draft=True)
    tenant.faults["drives/*/root/delta"].extend([None, 410])
    mirror = await tenant.mirror()
    assert list(mirror.listed) == ["late.md"] and mirror.skipped == {"drafts": 2}
    late.is_draft = True
    with pytest.raises(GoneError):
        await mirror.fetch("late.md")
    tenant.faults["site"].append(423)
    assert "locked" in (await tenant.mirror()).unlisted[0].reason


async def test_without_full_control_only_what_surely_inherits_is_read(tenant):
    tenant.has_full_control = False
    tenant.file("plain"), tenant.file("own", [person("cy")])
    tenant.add("inner.md", "file", tenant.add("Pay", "folder", tenant.library, [person("cy")]))
    tenant.add("other.md", "file", tenant.add("Secret", "library", tenant.site, [person("cy")]))
    tenant.add("Home", "page", tenant.site)
    refused = await tenant.mirror()
    assert not refused.readers("plain.md") and "Sites.FullControl.All" in refused.doubt("plain.md")
    limited = {"full_control": False, "libraries": ["documents"]}
    with pytest.raises(ValueError, match="`readers`"):
        await tenant.mirror(**limited)
    mirror = await tenant.mirror(**limited, readers=["user:ana@example.com"])
    assert list(mirror.listed) == ["plain.md"] and mirror.readers("plain.md") == "ana"
    assert "Without full control" in mirror.configured.settings.cautions[0]
    tenant.marks_sharing = False
    mirror = await tenant.mirror(**limited, readers=["everyone"])
    readable = [name for name in mirror.listed if mirror.readers(name)]
    assert readable == ["plain.md"] and "of its own" in mirror.doubt("inner.md")
    with pytest.raises(SourceError, match="both the private key and the certificate"):
        await tenant.mirror(certificate_file=tenant.table["ca_file"])


async def test_long_list_of_permissions_is_paged_and_one_that_fails_denies_only_itself(tenant):
    tenant.file("crowded", [*(person(f"p{n}") for n in range(230)), person("cy")])
    tenant.file("slow", [person("ana")], is_slow=True), tenant.file("plain")
    mirror = await tenant.mirror()
    readers = {name: mirror.readers(name) for name in mirror.listed}
    assert readers == {"crowded.md": "cy", "slow.md": "", "plain.md": "ana bo"}
    assert "fewer people" in mirror.doubt("slow.md")
    tenant.site.is_slow = True
    with pytest.raises(SourceError, match="500"):
        await tenant.mirror()


@pytest.mark.parametrize("tells_state", [True, False])
async def test_readers_of_a_file_get_its_last_published_version(tenant, tells_state):
    tenant.library.tells_state = tells_state
    tenant.file("plain", text="Published.")
    tenant.file("edited", text="Published.").draft("Layoffs in May.")
    tenant.file("new", text="Layoffs in May.", is_draft=True)
    mirror = await tenant.mirror()
    assert {(await mirror.fetch(e)).markdown for e in ("plain.md", "edited.md")} == {"Published."}
    with pytest.raises((GoneError, KeyError)):
        await mirror.fetch("new.md")


async def test_file_with_no_state_is_read_unless_it_may_be_waiting_for_approval(tenant):
    tenant.library.tells_state = tenant.library.keeps_drafts = False
    tenant.file("plain", text="Published.")
    assert (await (await tenant.mirror()).fetch("plain.md")).markdown == "Published."
    assert not tenant.requests["drives/*/items/*/versions"]
    tenant.library.needs_approval = True
    with pytest.raises(DocumentError, match="approved"):
        await (await tenant.mirror()).fetch("plain.md")


async def test_file_that_is_checked_out_is_read_as_it_was(tenant):
    tenant.library.keeps_drafts = False
    tenant.file("out", text="Published.", is_checked_out=True).draft("Layoffs in May.")
    assert (await (await tenant.mirror()).fetch("out.md")).markdown == "Published."


async def test_stored_page_stands_under_a_draft_until_another_is_published(tenant, company, cohere):
    page = tenant.add("Policy", "page", tenant.site, text="Published.")
    company.add_settings(as_toml("hr", tenant.table))
    async with company.open() as app:
        await changes(app, "hr")
        page.draft("Layoffs in May.")
        await changes(app, "hr")
        [kept] = (await stored(app, "hr")).values()
        assert kept.markdown.startswith("Published.")
        page.is_draft = False
        page.draft("Another draft, over a version that was never stored.")
        await changes(app, "hr")
        assert not await stored(app, "hr")


async def test_onedrive_is_read_and_restricted_by_the_name_that_a_browser_shows(tenant):
    own = tenant.add("bo", "site", assigned=[person("bo"), person("cy")])
    drive = tenant.add("Documents", "library", own, shown_as="OneDrive")
    tenant.add("pay.md", "file", tenant.add("HR", "folder", drive))
    tenant.file("leave")
    tenant.library.shown_as = "Dokumente"
    only_bo = {"path": "bo@example.com/Documents/HR/**", "readers": ["user:bo@example.com"]}
    mirror = await tenant.mirror(
        onedrives=["bo@example.com"], libraries=["Documents"], restrict=[only_bo]
    )
    assert (mirror.readers("pay.md"), mirror.readers("leave.md")) == ("bo", "ana bo")
    assert '"Dokumente"' in (await tenant.mirror(libraries=["Files"])).unlisted[0].reason


async def test_classic_site_and_subsites_that_graph_does_not_list_end_no_walk(tenant):
    classic = tenant.add("Old", "site", tenant.site, is_classic=True)
    tenant.add("News", "page", tenant.add("Inner", "site", classic))
    tenant.faults["sites/*/sites"].append(404)
    mirror = await tenant.mirror()
    assert list(mirror.listed) == ["News.aspx"] and not mirror.unlisted


async def test_link_to_a_folder_lets_its_people_into_what_it_holds(tenant):
    tenant.site.groups[4] = "SharingLinks.1.Flexible.2", [person("bo"), person("cy")]
    links = [
        {
            "roles": ["write"],
            "link": {"scope": "users", "type": kind},
            "grantedToIdentitiesV2": [{"user": {"id": f"id-of-{name}"}}],
        }
        for kind, name in (("edit", "cy"), ("createOnly", "bo"))
    ]
    tenant.add("plan.md", "file", tenant.add("Team", "folder", tenant.library, [4], links=links))
    assert (await tenant.mirror()).readers("plan.md") == "cy"


async def test_without_full_control_a_onedrive_is_for_its_owner_alone(tenant):
    own = tenant.add("bo", "site", assigned=[person("bo")])
    tenant.add("pay.md", "file", tenant.add("Documents", "library", own, shown_as="OneDrive"))
    limited = {"full_control": False, "libraries": ["Documents"], "readers": ["everyone"]}
    assert (await tenant.mirror(**limited, onedrives=["bo@example.com"])).readers("pay.md") == "bo"
