"""Confluence's permissions, mirrored."""

import re

import pytest
from sqlalchemy import Engine, event, update

from bot import wiring
from bot.admin.commands.explain import explain
from ingest.sync.run import sweep
from knowledge.catalog import events, tables
from knowledge.errors import SourceError
from tests.company import ask, changes, found, stored
from tests.fakes.confluence import LICENSED, STAFF
from tests.visitors import pages_of

TEXT = "<p>Some text.</p>"
cloud_only = pytest.mark.parametrize("wiki", ["cloud"], indirect=True)


async def readers(app, page):
    """Who finds it. "*" is a channel: any colleague at all."""
    people = {"*": None, **{name: f"{name}@example.com" for name in ("ana", "bo", "cy")}}
    return {
        name for name, email in people.items() if page.id in found(await ask(app, "text", email))
    }


async def swept(app):
    await sweep(app.base, app.sources["wiki"])


async def test_parents_restriction_holds_for_every_child_and_attachment(company, wiki):
    parent = wiki.add("Parent", TEXT, readers={"~ana"})
    plain = wiki.add("Plain", TEXT, parent=parent.id)
    wider = wiki.add("Wider", TEXT, parent=parent.id, readers={"~ana", "~bo"})
    file = wiki.add("a.txt", b"Some text.", kind="attachment", parent=plain.id)
    async with company.open() as app:
        await changes(app, "wiki")
        assert [await readers(app, each) for each in (plain, wider, file)] == [{"ana"}] * 3


@pytest.mark.parametrize("before_9_1", [False, True])
async def test_empty_restriction_leaves_the_spaces_readers(company, wiki, before_9_1):
    wiki.spaces |= {"FIN": {"~bo", "hr"}}
    wiki.before_9_1, wiki.groups["exporters"] = before_9_1, {"cy"}
    company.configure(wiki.settings())
    open_page, closed = wiki.add("Open", TEXT), wiki.add("Closed", TEXT, space="FIN")
    async with company.open() as app:
        await changes(app, "wiki")
        assert await readers(app, open_page) == {"*", "ana", "bo", "cy"}
        assert await readers(app, closed) == {"ana", "bo"}


async def test_different_groups_may_pass_different_layers_and_long_lists_are_read_whole(
    company, wiki
):
    wiki.groups |= {"legal": {"ana", "cy", *(f"a{n}" for n in range(5))}, "hr": {"ana", "bo"}}
    wiki.most_rows = 2
    child = wiki.add(
        "Child", TEXT, readers={"legal", "a", "b", "c"}, parent=wiki.add("Top", readers={"hr"}).id
    )
    async with company.open() as app:
        await changes(app, "wiki")
        assert await readers(app, child) == {"ana"}


async def test_sweep_applies_restrictions_moves_and_memberships_and_embeds_nothing(
    company, wiki, cohere
):
    page, locked = wiki.add("Page", TEXT), wiki.add("Locked", TEXT, readers={"hr"})
    async with company.open() as app:
        await changes(app, "wiki")
        assert "*" in await readers(app, page)
        cohere.requests.clear()
        wiki.requests.clear()
        steps = [
            (lambda: page.readers.add("~bo"), {"bo"}),
            (lambda: vars(page).update(readers=set(), parent=locked.id), {"ana"}),
            (lambda: wiki.groups.update(hr={"bo", "cy"}), {"bo", "cy"}),
            (lambda: wiki.deactivated.add("cy"), {"bo"}),
            (lambda: vars(page).update(hidden=True), set()),
        ]
        for change, expected in steps:
            change()
            await swept(app)
            assert await readers(app, page) == expected
    assert (cohere.embedded, wiki.count("body")) == ([], 0)


async def test_new_restriction_holds_even_if_the_fetch_fails(company, wiki):
    page = wiki.add("Page", TEXT)
    async with company.open() as app:
        await changes(app, "wiki")
        page.readers, page.version = {"hr"}, 2
        wiki.faults[f"{page.id}$"].append(400)
        assert await changes(app, "wiki") == {"failed": 1}
        assert await readers(app, page) == {"ana"}
        assert "HR/Page" in await wiring.admin_services(app).status.describe(
            await app.people.reader("ana@example.com")
        )
        assert "Page" not in await wiring.admin_services(app).status.describe(
            await app.people.reader("bo@example.com")
        )


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ("ancestor", "an ancestor could not be read"),
        ("restriction", "restriction could not be read"),
        ("space", "space administrator"),
        ("role", 'unknown kind "role"'),
        ("members", "may not list a group's members"),
    ],
)
async def test_what_cannot_be_read_denies_and_status_says_why(company, wiki, trouble, reason):
    parent = wiki.add("Draft", status="draft", hidden=trouble == "ancestor")
    page = wiki.add("Page", TEXT, parent=parent.id, readers={"hr"})
    wiki.is_admin = trouble != "space"
    wiki.spaces["HR"] = {"?role"} if trouble == "role" else {STAFF}
    wiki.faults[f"{parent.id}/restriction"].append(403 if trouble == "restriction" else None)
    wiki.faults["hr/member"].append(403 if trouble == "members" else None)
    async with company.open() as app:
        await changes(app, "wiki")
        assert await readers(app, page) == set()
        described = await wiring.admin_services(app).status.describe(None)
        assert "1 document hidden" in described
        assert reason in described
        assert reason in await explain(
            app.catalog, app.sources, await app.people.reader("ana@example.com"), page.id
        )


@cloud_only
async def test_restriction_on_a_folder_is_found_by_asking_the_wiki(company, wiki):
    wiki.spaces["HR"] = {STAFF, "~ana"}
    closed, plain = (
        wiki.add("Closed", kind="folder", readers={"hr"}),
        wiki.add("Plain", kind="folder"),
    )
    inside = wiki.add("Deep", TEXT, parent=wiki.add("Inside", parent=closed.id).id)
    beside = wiki.add("Beside", TEXT, parent=plain.id)
    async with company.open() as app:
        await changes(app, "wiki")
        assert (await readers(app, inside), "*" in await readers(app, beside)) == ({"ana"}, True)


@cloud_only
async def test_space_for_all_licensed_users_keeps_its_folders_readable(company, wiki):
    wiki.spaces["HR"], wiki.groups["confluence-users"] = {LICENSED}, wiki.groups[STAFF]
    company.configure(wiki.settings(f'company_groups = ["{LICENSED}"]'))
    plain = wiki.add("In", TEXT, parent=wiki.add("Plain", kind="folder").id)
    closed = wiki.add("In", TEXT, parent=wiki.add("Closed", kind="folder", readers={"hr"}).id)
    async with company.open() as app:
        await changes(app, "wiki")
        assert "*" in await readers(app, plain) and await readers(app, closed) <= {"ana"}


@cloud_only
async def test_reader_who_has_left_hides_a_page_from_nobody_else(company, wiki):
    folder = wiki.add("Folder", kind="folder")
    page = wiki.add("Page", TEXT, parent=folder.id, readers={"~gone", "~ana"})
    async with company.open() as app:
        await changes(app, "wiki")
        assert await readers(app, page) == {"ana"}


async def test_sweep_reads_restrictions_in_bulk_and_writes_only_differences(company, wiki):
    folder = wiki.add("Folder", kind="folder" if wiki.cloud else "page")
    pages = [wiki.add(f"P{n}", parent=folder.id if n < 20 else None) for n in range(200)]
    async with company.open() as app:
        await swept(app)
        written = []
        event.listen(
            Engine, "before_cursor_execute", note := lambda *call: written.append(call[2:4])
        )
        wiki.requests.clear()
        pages[50].readers = {"hr"}
        await swept(app)
        event.remove(Engine, "before_cursor_execute", note)
    assert len(wiki.requests) < 25 and not wiki.count(r"/attachments\?")
    grants = str([rows for sql, rows in written if re.match(r"(INSERT INTO|UPDATE) grants", sql)])
    assert [page for page in pages if f"'{page.id}'" in grants] == [pages[50]]


async def test_restriction_is_asked_for_singly_where_search_misses_it_or_cuts_it(company, wiki):
    missed = wiki.add("New", TEXT, readers={"hr"})
    wiki.unsearchable = {missed.id} if wiki.cloud else set()
    crowded = wiki.add("Crowded", TEXT, readers={"~cy", *(f"~a{n}" for n in range(210))})
    async with company.open() as app:
        await changes(app, "wiki")
        assert (await readers(app, missed), await readers(app, crowded)) == ({"ana"}, {"cy"})


@pytest.mark.parametrize("wiki", ["datacenter"], indirect=True)
async def test_address_that_rest_leaves_out_comes_from_the_profile(company, wiki):
    wiki.hides_emails_from_rest = True
    page = wiki.add("Page", TEXT, readers={"hr"})
    async with company.open() as app:
        await changes(app, "wiki")
        assert await readers(app, page) == {"ana"}


@cloud_only
async def test_token_that_lacks_a_scope_is_told_so(company, wiki):
    wiki.scoped_token = wiki.lacks_scope = True
    async with company.open() as app:
        error = (await app.sync("wiki")).error
    assert "lacks a scope" in error and "scope does not match" in error


@cloud_only
async def test_restrict_pattern_reaches_through_a_folder(company, wiki):
    company.add_settings(
        '[[sources.wiki.restrict]]\npath = "HR/Board/**"\nreaders = ["user:ana@example.com"]'
    )
    page = wiki.add(
        "Layoffs", TEXT, parent=wiki.add("2026", kind="folder", parent=wiki.add("Board").id).id
    )
    async with company.open() as app:
        await changes(app, "wiki")
        assert await readers(app, page) == {"ana"}


async def test_included_page_is_named_only_if_it_is_as_open(company, wiki):
    include = '<ac:structured-macro ac:name="include"><ac:parameter><ac:link>'
    include += '<ri:page ri:content-title="{}"/>'
    include += "</ac:link></ac:parameter></ac:structured-macro>"
    wiki.add("Layoffs", TEXT, readers={"hr"}), wiki.add("Parking", TEXT)
    page = wiki.add("News", include.format("Layoffs") + include.format("Parking"))
    async with company.open() as app:
        await changes(app, "wiki")
        assert (await stored(app, "wiki"))[
            page.id
        ].markdown == f"See [Parking]({wiki.url}/wiki/display/HR/Parking)."


async def test_failing_sweeps_tell_the_admins_once_and_in_time_withhold_the_source(company, wiki):
    page = wiki.add("Page", TEXT)
    async with company.open() as app:
        await changes(app, "wiki")
        wiki.faults["current"].extend([400, 400])
        for _ in range(2):
            with pytest.raises(SourceError):
                await swept(app)
        assert [each.kind for each in await app.catalog.read(events.waiting)] == ["sweep_failing"]
        assert "*" in await readers(app, page)
        a_day_on = update(tables.sources).values(
            withhold_at=tables.sources.c.withhold_at - 24 * 3600
        )
        await app.catalog.write(lambda db: db.execute(a_day_on))
        assert await readers(app, page) == set()
        assert "withheld" in await wiring.admin_services(app).status.describe(None)
        await swept(app)
        assert "*" in await readers(app, page)


async def test_directory_gives_hidden_addresses_and_extra_groups(company, wiki):
    wiki.hidden_emails = {"ana"}
    page = wiki.add("Page", TEXT, readers={"hr"})
    async with company.open() as app:
        await changes(app, "wiki")
        assert await readers(app, page) == set()
    (company.folder / "people.csv").write_text(
        "E-mail;Account;Groups\nANA@example.com;id-ana;\ncy@example.com;;wiki/hr"
    )
    company.add_settings('[access]\ndirectory = "people.csv"')
    async with company.open() as app:
        assert await readers(app, page) == {"ana", "cy"}


@cloud_only
def test_doctor_proposes_the_company_group_and_names_whom_it_cannot_match(company, wiki):
    wiki.hidden_emails, wiki.spaces["HR"] = {"bo"}, {"hr", STAFF}
    wiki.add("Open", TEXT), wiki.add("Closed", TEXT, readers={"hr"})
    company.configure(wiki.settings(""))
    printed = company.run("doctor", status=1).stdout
    assert 'company_groups = ["staff"]' in printed
    assert "Bo (id-bo)" in printed
    assert ",wiki/id-bo,Bo" in (company.folder / ".footnote/unmatched-wiki.csv").read_text()
    company.configure(wiki.settings())
    assert "1 company-wide, 1 restricted, 0 unreadable" in company.run("doctor").stdout
    company.run("sync")
    assert "not met: `group:wiki/hr`" in company.run("access", "cy@example.com", "closed").stdout


async def test_wikis_groups_and_withholding_end_with_the_wiki(company, wiki):
    wiki.add("Page", TEXT, readers={"hr"})
    async with company.open() as app:
        await changes(app, "wiki")
        assert "group:wiki/hr" in await app.people.reader("ana@example.com")
        await app.catalog.write(lambda db: db.execute(update(tables.sources).values(withhold_at=0)))
        assert "group:wiki/hr" not in await app.people.reader("ana@example.com")
    company.configure('[sources.wiki]\ntype = "folder"\npath = "pages"')
    async with company.open() as app:
        await changes(app, "wiki")
        assert "laptops.md" in found(await ask(app, "laptops"))


@cloud_only
async def test_page_of_the_source_shows_each_admin_the_wikis_own_readers(company, wiki):
    company.configure(f'admins = ["ana@example.com", "bo@example.com"]\n{wiki.settings()}')
    wiki.add("Open plan", TEXT)
    wiki.add("Merger", TEXT, readers={"~ana"})
    async with company.open() as app, pages_of(app, None) as sign_in:
        await changes(app, "wiki")
        ana, bo = [await sign_in(email=f"{name}@example.com") for name in ("ana", "bo")]
        assert re.search("Merger.*ana@example.com.*Open plan", await ana.read("/sources/wiki"))
        seen = await bo.read("/sources/wiki") + await bo.read("/sources/wiki?q=merg")
        assert "Open plan" in seen and "Merger" not in seen and "Not listed: 1 document" in seen
