from datetime import UTC, datetime

import pytest

from tests.company import ask, changes, stored
from tests.fakes.notion import TOKEN, FakeNotion, rich


@pytest.fixture
def notion(company, cohere):
    with FakeNotion() as fake:
        fake.root = fake.page("Handbook")
        company.environment["NOTION_TOKEN"] = TOKEN
        company.configure(
            f'[sources.notion]\ntype = "notion"\nurl = "{fake.url}"\nreaders = ["everyone"]\n'
            f'roots = ["https://www.notion.so/Handbook-{fake.root.replace("-", "")}?pvs=4"]\n'
        )
        yield fake


async def texts(app):
    await changes(app, "notion")
    return {each.title: each.markdown for each in (await stored(app, "notion")).values()}


async def test_nested_pages_blocks_and_rows_are_read(company, notion):
    leave = notion.page("Leave", notion.block(notion.root, "toggle", "More"))
    heading = notion.block(leave, "heading_1", "Days")
    notion.block(
        notion.block(leave, "bulleted_list_item", "Staff"), "to_do", "25 days", checked=True
    )
    table = notion.block(leave, "table", has_column_header=True)
    for row in (("Land", "Days"), ("Peru", "30")):
        notion.block(table, "table_row", cells=[rich(cell) for cell in row])
    notion.block(
        notion.block(leave, "synced_block", synced_from={"block_id": "x"}), "paragraph", "Elsewhere"
    )
    vendors = notion.database("Vendors", leave)
    notion.most_rows = 3
    for n in range(7):
        tags = {"type": "multi_select", "multi_select": [{"name": "EU"}, {"name": "SaaS"}]}
        notion.page(
            f"Vendor {n}",
            vendors,
            Cost={"type": "number", "number": n},
            Tags=tags,
            Due={"type": "date", "date": None},
        )
    notion.page("Not under a root")
    async with company.open() as app:
        found = await texts(app)
    assert len(found) == 9
    assert found["Vendor 6"] == "- Cost: 6\n- Tags: EU, SaaS"
    assert found["Leave"] == (
        f"## Days {{#{heading.replace('-', '')}}}\n\n- Staff\n   - [x] 25 days\n\n"
        "| Land | Days |\n| --- | --- |\n| Peru | 30 |"
    )


async def test_excluded_page_takes_its_subpages_with_it(company, notion):
    private = notion.page("Private", notion.root)
    notion.page("Under it", private)
    company.add_settings(f'exclude_pages = ["{private}"]')
    async with company.open() as app:
        assert set(await texts(app)) == {"Handbook"}


@pytest.mark.parametrize("how", ["exclude_pages", "restrict"])
async def test_wikis_query_does_not_lift_a_nested_page_out_of_its_parent(company, notion, how):
    notion.wikis.add(wiki := notion.database("Wiki", notion.root))
    private = notion.page("Private", wiki)
    notion.page("Under it", private)
    notion.page("In a toggle", notion.block(private, "toggle", "More"))
    notion.page("Nested", notion.page("Open", wiki))
    for key in notion.objects.keys() - {wiki}:
        notion.block(key, "paragraph", "Some text.")
    restriction = '[[sources.notion.restrict]]\npath = "**/Private"\nreaders = ["group:hr"]'
    company.add_settings(restriction if how == "restrict" else f'exclude_pages = ["{private}"]')
    async with company.open() as app:
        await changes(app, "notion")
        titles = {hit.passage.title for hit in (await ask(app, "some text")).retrieved}
    assert titles == {"Handbook", "Open", "Nested"}


async def test_refusal_carries_notions_own_words(company, notion):
    company.environment["NOTION_TOKEN"] = "ntn_wr0ngwr0ng"
    async with company.open() as app:
        error = (await app.sync("notion")).error
    assert "API token is invalid" in error and "wr0ng" not in error


@pytest.mark.parametrize(
    "change",
    [
        {"in_trash": True},
        {"is_archived": True},
        {"parent": {"type": "workspace", "workspace": True}},
        None,
    ],
)
async def test_trashed_archived_moved_or_unshared_page_is_gone(company, notion, change):
    page = notion.page("Old", notion.root)
    notion.page("Under it", page)
    async with company.open() as app:
        assert len(await texts(app)) == 3
        notion.objects[page].update(change) if change else notion.objects.pop(page)
        notion.requests.clear()
        assert set(await texts(app)) == {"Handbook"}
    assert not any("blocks" in path for path in notion.requests)


async def test_second_edit_in_the_same_minute_is_seen(company, notion):
    notion.objects[notion.root]["last_edited_time"] = (
        datetime.now(UTC).replace(second=0).isoformat()
    )
    async with company.open() as app:
        await texts(app)
        notion.block(notion.root, "paragraph", "Added.")
        assert await texts(app) == {"Handbook": "Added."}


async def test_failures_delete_nothing(company, notion):
    page = notion.page("Parent", notion.root)
    notion.page("Child", page)
    async with company.open() as app:
        notion.faults[page].append(529)
        assert len(await texts(app)) == 3
        notion.faults[page].append(403)
        assert await changes(app, "notion") == {"unchanged": 1, "failed": 1}
        del notion.objects[notion.root]
        assert "Share it with the integration" in (await app.sync("notion")).error
        assert len(await stored(app, "notion")) == 3


async def test_exclusion_and_trash_hold_while_another_page_fails(company, notion):
    secret, old, failing = (
        notion.page(title, notion.root) for title in ("Secret", "Old", "Failing")
    )
    notion.page("Row", notion.database("Table", secret))
    async with company.open() as app:
        assert len(await texts(app)) == 5
    company.add_settings(f'exclude_pages = ["{secret}"]')
    notion.objects[old]["in_trash"] = True
    notion.faults[failing].append(403)
    async with company.open() as app:
        assert set(await texts(app)) == {"Handbook", "Failing"}


def test_readers_are_required(company):
    company.configure(f'[sources.n]\ntype = "notion"\nroots = ["{"a" * 32}"]')
    assert "reports no permissions" in company.run("sync", status=2).stderr
