"""The Google Drive source, against a fake."""

import io

import openpyxl
import pytest
from aiohttp import web

from ingest.sources.testing import PermissionsSuite, SourceSuite
from knowledge.errors import DocumentError, FormatError, SourceError
from tests.company import ask, changes
from tests.fakes.chat import MemoryChat
from tests.fakes.drive import ADMIN, GOOGLE, FakeDrive, domain, group, user
from tests.mirrors import Mirror, as_toml
from tests.visitors import pages_of

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@pytest.fixture
def drive(tmp_path):
    """With one shared drive, `top`, whose only member is Ana."""
    with FakeDrive() as fake:
        fake.top = fake.add("Handbook", None, user("ana", "organizer"), is_drive=True)
        fake.table = fake.settings(tmp_path, drives=[fake.top.id], company_domains=["Example.com"])
        fake.mirror = lambda **more: Mirror.of(fake.table | more)
        yield fake


class Sandbox:
    def __init__(self, fake):
        self.fake, self.settings, self.environment, self.docs = fake, fake.table, {}, {}

    def put(self, title, text):
        if title not in self.docs:
            self.docs[title] = self.fake.doc(title, self.fake.top, group("staff"))
        self.docs[title].write(text)

    def remove(self, title):
        self.docs[title].is_trashed = True

    def restrict(self, title):
        self.docs[title].grants = [group("owners")]
        return "ana@example.com"

    def break_down(self):
        self.fake.faults["token"].append(400)


class TestDrive(SourceSuite, PermissionsSuite):
    @pytest.fixture
    def sandbox(self, drive):
        drive.groups |= {"staff": {"ana", "bo"}, "owners": {"ana"}}
        return Sandbox(drive)


async def test_what_would_over_share_grants_nothing(drive):
    drive.users["cy"] = {"suspended": True}
    drive.groups |= {"all": {"*"}, "left": {"cy"}}
    cases = {
        "domain by link": domain(found=False),
        "anyone by link": {"type": "anyone", "role": "writer", "allowFileDiscovery": False},
        "anyone, not said how": {"type": "anyone", "role": "reader"},
        "partner": domain("partner-example.com"),
        "target audience": domain("1a2b.audience.googledomains.com"),
        "published view": user("bo", view="published"),
        "deleted": user("bo", deleted=True),
        "expired": user("bo", expirationTime="2020-01-01T00:00:00Z"),
        "unreadable expiry": user("bo", expirationTime="soon"),
        "unknown role": user("bo", "previewer"),
        "suspended": user("cy"),
        "suspended in a group": group("left"),
        "whole organisation": group("all"),
        "foreign group": group("x") | {"emailAddress": "x@partner.example"},
    }
    for name, grant in cases.items():
        drive.doc(name, drive.top, grant)
    drive.doc("found by the company", drive.top, domain())
    drive.doc("lasting", drive.top, user("bo", expirationTime="2999-01-01T00:00:00Z"))
    mirror = await drive.mirror()
    assert {name: mirror.readers(name) for name in cases} == dict.fromkeys(cases, "ana")
    assert mirror.readers("found by the company") == "ana bo cy"
    assert mirror.readers("lasting") == "ana bo"  # The same grantee as above, under the same id.
    assert "company_domains" in mirror.doubt("partner") and "404" in mirror.doubt("foreign group")
    assert (await drive.mirror(withhold_after="999999d")).readers("lasting") == "ana"
    assert (await drive.mirror(company_groups=["all@example.com"])).readers(
        "whole organisation"
    ) == "ana bo cy"


async def test_folder_with_limited_access_keeps_the_drives_members_out(drive):
    drive.top.grants += [user("bo"), user("cy")]
    limited = drive.add("HR", drive.top, user("cy"), is_limited=True)
    inner = drive.add("Pay", limited)
    drive.doc("plain", inner)
    drive.doc("with its own", inner, user("di"))
    drive.doc("open", drive.top)
    shortcut = drive.add("Shortcut", drive.top, kind=f"{GOOGLE}shortcut")
    for mirror in (await drive.mirror(), await drive.mirror(drives=[], folders=[inner.id])):
        assert mirror.readers("plain") == mirror.readers("with its own") == "ana cy"
        assert shortcut.name not in mirror.listed
    assert (await drive.mirror()).readers("open") == "ana bo cy"
    limited.is_hidden, inner.grants = True, [user("cy")]
    mirror = await drive.mirror(
        drives=[], folders=[f"https://drive.google.com/drive/u/0/folders/{inner.id}?x=1"]
    )
    assert mirror.readers("plain") == "ana cy" and "further up" in mirror.doubt("plain")


async def test_drive_that_is_only_for_members_voids_other_shares(drive):
    drive.doc("shared before", folder := drive.add("Travel", drive.top), user("bo"))
    drive.top.is_limited = True
    for more in ({}, {"drives": [], "folders": [folder.id]}):
        assert (await drive.mirror(**more)).readers("shared before") == "ana"
    drive.doc("far down", inner := drive.add("Inner", folder), user("bo"))
    folder.is_hidden = True
    assert (await drive.mirror(drives=[], folders=[inner.id])).readers("far down") == "ana"
    drive.faults["files"].append((403, "dailyLimitExceeded"))
    with pytest.raises(SourceError, match="quota"):
        await drive.mirror()


async def test_drive_that_is_only_for_the_organisation_bars_outsiders_whom_it_still_lists(drive):
    pat, people = "pat@partner.example", ("ana", "bo", "cy", "gus", "pat@partner.example")
    drive.users |= {"ana": {}, "bo": {}, "gus": {"isGuestUser": True}}
    drive.groups["project"], drive.table["readers"] = {"bo", "gus", pat}, ["anyone"]
    inner = drive.add("Inner", outer := drive.add("Outer", drive.top))
    named = [user("bo"), user("pat") | {"emailAddress": pat}]
    drive.doc("by name", inner, *named)
    drive.doc("by group", inner, group("project"))
    drive.doc("public", inner, {"type": "anyone", "role": "reader", "allowFileDiscovery": True})
    drive.doc("company", inner, domain(), *named)
    mirror = await drive.mirror()
    assert all(pat in mirror.readers(each, people) for each in mirror.listed)
    drive.top.is_internal = True
    mirror = await drive.mirror()
    assert mirror.readers("by name", people) == mirror.readers("by group", people) == "ana bo"
    assert mirror.readers("public", people) == mirror.readers("company", people) == "ana bo cy gus"
    mirror = await drive.mirror(admin=None)
    assert mirror.readers("by name", people) == "ana bo" and "`admin`" in mirror.doubt("by name")
    drive.top.grants = []
    for unseen in (outer, drive.top):
        unseen.is_hidden = True
        mirror = await drive.mirror(drives=[], folders=[inner.id])
        assert mirror.readers("by name", people) == "bo"
    assert "member of" in mirror.doubt("by name")


async def test_one_folder_of_a_drive_is_read_without_being_a_member_of_that_drive(drive):
    drive.doc("Leave", drive.add("Deep", folder := drive.add("Given", drive.top, user("bo"))))
    drive.top.is_hidden, drive.users = True, {"ana": {}, "bo": {}}
    assert (await drive.mirror(drives=[], folders=[folder.id])).readers("Leave") == "ana bo"


async def test_share_with_the_company_by_link_is_counted_and_can_be_admitted(drive):
    drive.doc("ours", drive.top, domain(found=False))
    drive.doc("theirs", drive.top, domain("partner.example", found=False))
    assert "company_links" in (await drive.mirror()).doubt("ours")
    mirror = await drive.mirror(company_links=True)
    assert (mirror.readers("ours"), mirror.readers("theirs")) == ("ana bo cy", "ana")


async def test_folder_that_the_account_cannot_open_is_not_taken_for_empty(drive):
    drive.doc("Pay", drive.add("HR", drive.top, is_limited=True, is_closed=True))
    assert "limited access" in (await drive.mirror()).unlisted[0].reason
    assert not (await drive.mirror(exclude=["Handbook/HR/**"])).unlisted


@pytest.mark.parametrize("faults", [[], [500] * 4])
async def test_export_that_is_too_large_for_the_api_comes_by_its_link(drive, faults):
    picture = "x" * (0 if faults else 10 * 2**20)
    drive.doc("Heavy", drive.top, text=f"## Doors\n\nUse the left.\n\n[image1]: <data:{picture}>")
    drive.faults["files/*/export"] += faults
    assert "## Doors" in (await (await drive.mirror()).fetch("Heavy")).markdown


async def test_export_that_fails_for_now_is_not_called_too_large(drive):
    drive.add("Limits", drive.top, kind=f"{GOOGLE}spreadsheet", content={XLSX: b""})
    drive.faults["files/*/export"] += [500] * 4
    drive.faults["link"].append(403)
    with pytest.raises(DocumentError, match="answered 500"):
        await (await drive.mirror()).fetch("Limits")


async def test_address_from_a_domain_alias_is_the_persons_own(drive):
    drive.users["robert"] = {"nonEditableAliases": ["bo@example.com"]}
    drive.doc("own", drive.top, user("robert"))
    assert (await drive.mirror()).readers("own") == "ana bo"


async def test_comments_of_a_doc_that_is_read_as_text_stay_out(drive):
    doc = drive.doc("Heavy", drive.top, text="Hotels may cost 150 euros.\nSee note [1].")
    doc.comment("Lower it\n\nbefore the layoffs.", "[a] is right.")
    doc.content["text/markdown"] = b"x" * (10 * 2**20 + 1)
    drive.faults["link"].append(404)
    drive.doc("Choices", drive.top, text="Pick one:\n\n[a] Tea\n\n[b] Coffee")
    mirror = await drive.mirror()
    told = (await mirror.fetch("Heavy")).markdown.replace("\\", "")
    assert " ".join(told.split()) == "Hotels may cost 150 euros. See note [1]."
    assert "Coffee" in (await mirror.fetch("Choices")).markdown


async def test_nested_groups_aliases_and_every_page_of_each_list(drive):
    drive.page_size = 2
    drive.groups |= {"staff": {"team", "x", "y", "z"}, "team": {"robert"}, "empty": set()}
    drive.users |= {"x": {}, "y": {}, "robert": {"aliases": ["Bo@example.com"]}}
    mine = drive.add("Mine", None, user("ana", "owner"))
    for n in range(5):
        drive.doc(
            f"{n}",
            drive.add(f"Folder {n}", mine),
            user("p"),
            user("q"),
            group("empty"),
            group("staff"),
        )
    drive.doc("own", drive.top, user("p"), user("q"), user("robert"))
    drive.faults["files"].extend([None, None, (400, "invalid")])  # A page's token has expired.
    mirror = await drive.mirror(folders=[mine.id])
    assert [mirror.readers(name) for name in (*"01234", "own")] == ["ana bo"] * 6
    assert mirror.listed["3"].entry.path == "Mine/Folder 3/3"
    alone = await Mirror.of(
        {k: v for k, v in drive.table.items() if k != "admin"} | {"folders": [mine.id]}
    )
    assert alone.readers("0") == "ana" and "`admin`" in alone.doubt("0")


async def test_file_whose_permissions_a_viewer_cannot_list_is_for_nobody(drive):
    drive.doc("in a drive", drive.top, user("bo"), is_only_viewed=True)
    mine = drive.add("Mine", None, user("ana", "owner"))
    drive.doc("in a folder", mine, is_only_viewed=True)
    mirror = await drive.mirror(folders=[mine.id])
    for name in ("in a drive", "in a folder"):
        assert not mirror.readers(name) and "Editor" in mirror.doubt(name)


async def test_each_kind_of_file_is_read_or_fails_alone(drive):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.create_sheet("Second").append(["Oslo", 210])
    book.save(saved)
    top, huge = drive.top, b"x" * (10 * 2**20 + 1)
    picture = (
        "Use the door ![][image1] on the left.\n\n[image1]: <data:image/png;base64,iVBORw0KGgo=>"
    )
    drive.doc("Doors", drive.add("Archive", top), text=picture)
    drive.add("Limits", top, kind=f"{GOOGLE}spreadsheet", content={XLSX: saved.getvalue()})
    drive.add(
        "Heavy",
        top,
        kind=f"{GOOGLE}document",
        content={"text/markdown": huge, "text/plain": b"Light."},
    )
    drive.add("Vast", top, kind=f"{GOOGLE}spreadsheet", content={XLSX: huge})
    drive.add("Locked", top, kind=f"{GOOGLE}presentation", content={})
    drive.add("Notes", top, kind="text/plain", content="Café at nine.".encode())
    drive.add("Survey", top, kind=f"{GOOGLE}form")
    drive.add("film.mp4", top, kind="video/mp4")
    drive.faults["files/*/export"].append((403, "userRateLimitExceeded"))
    mirror = await drive.mirror()
    doors = await mirror.fetch("Doors")
    assert doors.markdown.split() == ["Use", "the", "door", "on", "the", "left."]
    assert doors.is_deprecated and not doors.labels and doors.url.endswith("/edit")
    for name, words in (("Limits", "Oslo"), ("Heavy", "Light."), ("Notes", "Café")):
        assert words in (await mirror.fetch(name)).markdown
    drive.faults["link"].append(web.Response(text="Sign in", content_type="text/html"))
    for name, cause in (("Vast", "10 MB"), ("Locked", "exported")):
        with pytest.raises(FormatError, match=cause):
            await mirror.fetch(name)
    assert mirror.skipped == {".form": 1, ".mp4": 1}


async def test_sign_in_that_fails_says_what_to_mend(drive, tmp_path):
    with pytest.raises(SourceError, match=r"domain-wide delegation of .*drive\.readonly"):
        await drive.mirror(user=ADMIN)
    drive.delegated["bo@example.com"] = "drive.readonly"
    drive.doc("Leave", drive.top)
    assert (await drive.mirror(user="bo@example.com")).readers("Leave") == "ana"
    (tmp_path / "client.json").write_text('{"installed": {}}')
    for name, cause in (("client.json", "not a service account"), ("none.json", "cannot be read")):
        with pytest.raises(SourceError, match=cause):
            await drive.mirror(key_file=str(tmp_path / name))


async def test_sync_follows_a_folders_sharing_and_deletes_nothing_in_doubt(drive, company, cohere):
    folder = drive.add("Travel", drive.top, domain())
    doc = drive.doc("Hotels", folder, text="Hotels may cost 150 euros a night.")
    company.configure(as_toml("drive", drive.table))
    async with company.open() as app:
        assert await changes(app, "drive") == {"added": 1}
        assert "150 euros" in (await ask(app, "What may hotels cost?")).text
        folder.grants = []
        drive.requests.clear()
        assert (
            await changes(app, "drive") == {"unchanged": 1} and not drive.requests["files/*/export"]
        )
        assert "150" not in (await ask(app, "What may hotels cost?", "bo@example.com")).text
        drive.is_incomplete, doc.is_hidden = True, True
        assert await changes(app, "drive", "confirm_removals") == {"failed": 1}
        drive.is_incomplete = False
        assert await changes(app, "drive", "confirm_removals") == {"removed": 1}


async def test_reader_of_a_file_is_not_told_the_name_of_its_folder(drive, company):
    folder = drive.add("Redundancies", drive.add("Board", None, user("cy"), is_drive=True))
    drive.doc("Agenda", folder, user("ana"))
    drive.add("Broken.pdf", folder, user("ana"), kind="application/pdf", content=b"%PDF-1.7 cut")
    company.configure(
        'admins = ["ana@example.com"]\n'
        + as_toml("drive", drive.table | {"drives": [folder.parent.id]})
    )
    async with company.open() as app, pages_of(app, chat := MemoryChat(app)) as sign_in:
        await app.sync("drive")
        ana = await sign_in(email="ana@example.com")
        seen = await ana.read("/sources/drive") + await chat.command("ana", "status")
        assert "Agenda" in seen and "Broken.pdf" in seen and "Redundancies" not in seen
        assert "Agenda" not in await ana.read("/sources/drive?q=Redundancies")
