"""Syncing Confluence, and the safety of any sync."""

import pytest

from ingest.sources.protocols import Entry
from knowledge.catalog import events, sources
from knowledge.errors import GoneError
from tests import files
from tests.company import ask, changes, found, stored

BODIES = "body-format|body.storage"
cloud_only = pytest.mark.parametrize("wiki", ["cloud"], indirect=True)


def many(wiki, count):
    return [wiki.add(f"Page {n}", f"<p>About thing{n}.</p>") for n in range(count)]


async def test_page_is_stored_with_its_owner_time_links_and_anchors(company, wiki):
    page = wiki.add(
        "Travel policy",
        '<h2>Night trains</h2><p>Sleepers are allowed. <a href="/wiki/x#y">More</a></p>',
    )
    wiki.add("News", "<p>A post.</p>", kind="blogpost")
    async with company.open() as app:
        assert await changes(app, "wiki") == {"added": 2}
        document = (await stored(app, "wiki"))[page.id]
        url = (await ask(app, "Are sleepers allowed?")).citations[0].hit.url
    assert (document.author, document.updated_at, document.links) == (
        "Ana",
        1796112000,
        (f"{wiki.url}/wiki/x",),
    )
    anchor = "Night-trains" if wiki.cloud else "Travelpolicy-Nighttrains"
    assert url == f"{wiki.url}/wiki/spaces/HR/pages/{page.id}#{anchor}"


async def test_answer_in_a_code_macro_a_table_cell_or_an_attached_pdf_is_found(company, wiki):
    code = "<ac:plain-text-body><![CDATA[rotate --signing --keys]]></ac:plain-text-body>"
    page = wiki.add("One", f'<ac:structured-macro ac:name="code">{code}</ac:structured-macro>')
    wiki.add(
        "Two",
        "<table><tbody><tr><th>Room</th><th>Seats</th></tr><tr><td>Fjord</td><td>12</td></tr></tbody></table>",
    )
    wiki.add(
        "Fleet.pdf",
        files.pdf("Winter tyres are fitted in October."),
        kind="attachment",
        parent=page.id,
    )
    wiki.add("logo.svg", b"", kind="attachment", parent=page.id)
    async with company.open() as app:
        assert await changes(app, "wiki") == {"added": 3}
        assert (await app.catalog.read(sources.status, "wiki")).skipped == {".svg": 1}
        for question, quote in {
            "rotate signing keys?": "--keys",
            "Fjord seats?": "12",
            "winter tyres?": "October",
        }.items():
            assert quote in (await ask(app, question)).citations[0].quote


async def test_unchanged_sync_fetches_no_body_and_an_edit_seconds_later_is_seen(
    company, wiki, cohere
):
    page = many(wiki, 3)[0]
    async with company.open() as app:
        await changes(app, "wiki")
        wiki.requests.clear()
        cohere.requests.clear()
        assert await changes(app, "wiki") == {"unchanged": 3}
        assert (wiki.count(BODIES), cohere.requests) == (0, [])
        page.body, page.version = "<p>Edited.</p>", 2
        assert await changes(app, "wiki") == {"changed": 1, "unchanged": 2}


@pytest.mark.parametrize(
    "change",
    [{"status": "archived"}, {"status": "trashed"}, {"space": "OTHER"}, {"labels": ("draft",)}],
)
async def test_archived_trashed_moved_or_labelled_page_is_gone_with_its_attachment(
    company, wiki, change
):
    company.add_settings('skip_labels = ["draft"]')
    page, other = wiki.add("Parking", "<p>Parking is free.</p>"), wiki.add("Other", "<p>Text.</p>")
    wiki.add("parking.txt", b"Parking map.", kind="attachment", parent=page.id)
    async with company.open() as app:
        await changes(app, "wiki")
        assert (await ask(app, "Is parking free?")).status == "answered"
        vars(page).update(change)
        assert await changes(app, "wiki") == {"removed": 2, "unchanged": 1}
        assert found(await ask(app, "Is parking free?")) == [other.id]


async def test_page_trashed_between_listing_and_fetching_is_gone(company, wiki):
    page = wiki.add("Parking", "<p>Free.</p>")
    async with company.open() as app:
        source = app.settings.sources["wiki"].open(app.sources["wiki"].context)
        [entry] = [each async for each in source.list() if isinstance(each, Entry)]
        page.status = "trashed"
        with pytest.raises(GoneError):
            await source.fetch(entry)
        await source.aclose()


@pytest.mark.parametrize("trap", ["throttles", "pages_by_token", "caps only"])
async def test_every_page_is_indexed_once_whatever_the_server_does(company, wiki, trap):
    many(wiki, 30)
    wiki.most_rows = 7
    setattr(wiki, trap, True)
    async with company.open() as app:
        assert await changes(app, "wiki") == {"added": 30}
    assert trap == "throttles" or wiki.count(BODIES) == 30


@cloud_only
async def test_scoped_token_goes_through_the_gateway_and_links_stay_on_the_site(company, wiki):
    wiki.scoped_token, wiki.most_rows = True, 2
    many(wiki, 5)
    async with company.open() as app:
        assert await changes(app, "wiki") == {"added": 5}
        assert all(
            each.url.startswith(f"{wiki.url}/wiki/")
            for each in (await stored(app, "wiki")).values()
        )


async def test_failed_fetch_keeps_the_old_text_and_is_tried_again(company, wiki):
    page = wiki.add("Parking", "<p>Parking is free.</p>")
    async with company.open() as app:
        await changes(app, "wiki")
        page.body, page.version = "<p>Parking is dear.</p>", 2
        wiki.faults[f"{page.id}$"].append(400)
        assert await changes(app, "wiki") == {"failed": 1}
        assert "free" in (await ask(app, "Is parking free?")).text
        assert await changes(app, "wiki") == {"changed": 1}


async def test_broken_attachment_is_listed_and_not_downloaded_again(company, wiki):
    wiki.add("cut.pdf", b"%PDF", kind="attachment", parent=wiki.add("Page", "<p>Text.</p>").id)
    async with company.open() as app:
        assert await changes(app, "wiki") == {"added": 1, "failed": 1}
        assert await changes(app, "wiki") == {"unchanged": 1, "failed": 1}
    assert wiki.count("/media/") == 1
    assert "`HR/Page/cut.pdf` failed: it is damaged" in company.run("status").stdout


@pytest.mark.parametrize("fault", ["bad token", "listing breaks", "space is hidden"])
async def test_failed_listing_deletes_nothing_and_the_third_in_a_row_tells_the_admins(
    company, wiki, fault
):
    many(wiki, 4)
    wiki.most_rows = 2
    async with company.open() as app:
        await changes(app, "wiki")
        app.environment["CONFLUENCE_TOKEN"] += "x" * (fault == "bad token")
        wiki.faults["/pages$|/search$"].extend([None, 400] * 4 * (fault == "listing breaks"))
        if fault == "space is hidden":
            wiki.spaces.clear()
        for times in (0, 0, 1, 1):
            error = (await app.sync("wiki")).error
            assert error and "t0ken" not in error
            assert [each.kind for each in await app.catalog.read(events.waiting)].count(
                "sync_failing"
            ) == times
        assert len(await stored(app, "wiki")) == len(found(await ask(app, "thing"))) == 4


@cloud_only
@pytest.mark.parametrize("left", [25, 0])
async def test_mass_removal_is_held_and_pages_that_come_back_cost_nothing(
    company, wiki, cohere, left
):
    pages = many(wiki, 300)
    async with company.open() as app:
        await changes(app, "wiki")
        cohere.requests.clear()
        for page in pages[left:]:
            page.hidden = True
        for _ in range(2):
            assert (await changes(app, "wiki"))["held"] == 300 - left
        assert [each.kind for each in await app.catalog.read(events.waiting)] == ["removals_held"]
        assert pages[299].id not in found(await ask(app, "thing299"))
        assert len(await stored(app, "wiki")) == 300

        for page in pages[150:]:
            page.hidden = False
        assert (await changes(app, "wiki"))["held"] == 150 - left
        assert (pages[299].id in found(await ask(app, "thing299")), cohere.embedded) == (True, [])

        assert (await changes(app, "wiki", "confirm_removals"))["removed"] == 150 - left
        assert (await app.catalog.read(sources.status, "wiki")).held == 0
