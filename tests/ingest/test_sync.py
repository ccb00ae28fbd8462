import json
import os
import shutil
import subprocess

import pytest

from knowledge.catalog import dirty, passages, sources, state
from tests.company import PAGES, SETTINGS, ask, changes, found
from tests.fakes.loopback import until

LAPTOPS = "How often are laptops replaced?"
PAY = "What is the salary band for senior engineers?"


async def assert_index_matches_catalog(app):
    collection = (await app.catalog.read(state.get)).collection
    assert app.base.index.count(collection.name, "handbook") == await app.catalog.read(
        passages.count, "handbook"
    )
    assert await app.catalog.read(dirty.of, "handbook") == []


async def test_first_sync_embeds_in_batches_that_span_documents(cohere, app):
    assert [len(call["texts"]) for call in cohere.sent_to("embed")] == [4]


async def test_only_the_edited_passage_is_embedded_again(company, cohere, app):
    cohere.requests.clear()
    company.page("laptops.md").touch()
    assert await changes(app) == {"unchanged": 3}
    company.write({"leave.md": PAGES["leave.md"].replace("25", "26")})
    assert await changes(app) == {"changed": 1, "unchanged": 2}
    assert cohere.embedded == [
        "Annual leave > Employees\nEmployees get 26 days of annual leave a year."
    ]
    await assert_index_matches_catalog(app)


async def test_edit_that_keeps_size_and_time_is_noticed(company, app):
    before = company.page("laptops.md").stat()
    await ask(app, LAPTOPS)
    company.write({"laptops.md": PAGES["laptops.md"].replace("3", "4")})
    os.utime(company.page("laptops.md"), ns=(before.st_atime_ns, before.st_mtime_ns))
    await changes(app)
    assert "every 4 years" in (await ask(app, LAPTOPS)).text


async def test_moved_page_takes_its_new_rule_and_its_new_folders_name(company, cohere, app):
    cohere.requests.clear()
    company.page("laptops.md").rename(company.page("hr-only/laptops.md"))
    assert await changes(app) == {"added": 1, "removed": 1, "unchanged": 2}
    assert [text.partition("\n")[0] for text in cohere.embedded] == ["hr only > Laptops"]
    assert found(await ask(app, LAPTOPS)) == ["leave.md"]


async def test_deleted_page_is_gone_from_index_and_cache(company, app):
    await ask(app, LAPTOPS)
    company.page("laptops.md").unlink()
    await changes(app)
    assert found(await ask(app, LAPTOPS)) == ["leave.md"]
    await assert_index_matches_catalog(app)


async def test_hidden_files_other_formats_and_aliases_are_left_out(company, app):
    company.write({".git/a.md": "x", ".draft.md": "x", "logo.svg": "<svg/>", "empty.md": ""})
    company.page("open-pay.md").symlink_to(company.page("hr-only/pay.md"))
    company.page("open").symlink_to(company.page("hr-only"))
    assert await changes(app) == {"added": 1, "unchanged": 3}
    assert (await ask(app, PAY)).status == "declined"


async def test_unreadable_file_fails_alone_and_keeps_its_old_text_unless_it_is_broken(company, app):
    company.write({"laptops.md": bytes(range(256)), "new.md": "# New\n\nText."})
    company.page("out.md").symlink_to(company.folder / "footnote.toml")
    os.mkfifo(company.page("pipe.md"))
    assert await changes(app) == {"added": 1, "unchanged": 2, "failed": 3}
    failures = (await app.catalog.read(sources.status, "handbook")).failures
    assert {name: each.reason for name, each in failures.items()} == {
        "laptops.md": "it holds binary data, not text",
        "out.md": "it is a link that leads out of the folder",
        "pipe.md": "it is not an ordinary file",
    }
    assert "every 3 years" not in (await ask(app, LAPTOPS)).text
    company.page("leave.md").unlink()
    os.mkfifo(company.page("leave.md"))
    assert (await changes(app))["failed"] == 4
    assert "25 days" in (await ask(app, "How much annual leave do employees get?")).text


async def test_missing_folder_deletes_nothing(company, app):
    shutil.rmtree(company.page(""))
    assert "pages cannot be read" in (await app.sync("handbook")).error
    assert (await ask(app, LAPTOPS)).status == "answered"


async def test_failing_embedder_keeps_old_text_but_no_deleted_page(company, cohere, app):
    company.write({"leave.md": PAGES["leave.md"].replace("25", "26")})
    company.page("laptops.md").unlink()
    cohere.faults["embed"].append(401)
    assert "401" in (await app.sync("handbook")).error
    answer = await ask(app, "How much annual leave do employees get?")
    assert ("25 days" in answer.text, found(answer)) == (True, ["leave.md"])
    assert await changes(app) == {"changed": 1, "unchanged": 1}


@pytest.mark.parametrize(
    ("old", "new", "email", "status"),
    [
        ('readers = ["group:hr"]', 'readers = ["everyone"]', None, "answered"),
        (
            'readers = ["group:hr"]',
            'readers = ["user:bo@example.com"]',
            "ana@example.com",
            "declined",
        ),
        ('["Ana@Example.com"]', '["bo@example.com"]', "bo@example.com", "answered"),
        (
            'path = "pages"',
            'path = "pages"\nreaders = ["group:board"]',
            "ana@example.com",
            "declined",
        ),
    ],
)
async def test_change_of_readers_applies_at_the_next_start_with_no_sync(
    company, old, new, email, status
):
    async with company.open() as app:
        await changes(app)
    company.change_settings(old, new)
    shutil.rmtree(company.page(""))
    async with company.open() as app:
        await app.warm_up()
        assert (await ask(app, PAY, email)).status == status


async def test_readers_for_a_new_folder_do_not_open_the_old_folders_pages(company):
    async with company.open() as app:
        await changes(app)
    company.configure('[sources.handbook]\ntype = "folder"\npath = "public"')
    async with company.open() as app:
        assert found(await ask(app, PAY)) == []


async def test_lost_index_is_refilled_from_the_catalog(company, cohere):
    async with company.open() as app:
        await changes(app)
    shutil.rmtree(company.folder / ".footnote/index")
    cohere.requests.clear()
    async with company.open() as app:
        assert "footnote reindex" in (await ask(app, LAPTOPS)).text
        await changes(app)
        assert ((await ask(app, LAPTOPS)).status, cohere.embedded) == ("answered", [])


async def test_after_a_killed_sync_two_more_embed_nothing_twice(company, cohere):
    company.write({f"many/{n}.md": f"# Page {n}\n\nAbout thing {n}." for n in range(400)})
    cohere.faults["embed"].extend([None, None, None, 60.0])
    with company.start("sync", stderr=subprocess.DEVNULL) as killed:
        until(lambda: len(cohere.requests) == 4)
        killed.kill()
    del cohere.requests[3]  # It was never answered.
    rivals = [company.start("sync", "--json", stdout=subprocess.PIPE) for _ in range(2)]
    counts = [
        json.loads(each.communicate(timeout=120)[0])["sources"]["handbook"] for each in rivals
    ]
    assert [each["unchanged"] for each in counts] == [403, 403]
    assert len(cohere.embedded) == len(set(cohere.embedded) | {"sample"}) == 405
    async with company.open() as app:
        await assert_index_matches_catalog(app)


def test_dry_run_changes_nothing_and_counts_the_calls_that_a_sync_then_makes(company, cohere):
    company.run("sync")
    company.write(
        {f"new/{n}.md": f"# Page {n}\n\nText." for n in range(100)}
        | {"leave.md": "# Leave\n\nNew."}
    )
    company.page("laptops.md").unlink()
    cohere.requests.clear()
    printed = company.run("sync", "--dry-run").stdout
    for line in (
        "add new/7.md",
        "change leave.md",
        "remove laptops.md",
        "embed 101 passages in 2 calls",
    ):
        assert f"would {line}\n" in printed
    assert cohere.requests == []
    assert company.run("sync").stdout == printed.splitlines(keepends=True)[0]
    assert (len(cohere.requests), len(cohere.embedded)) == (2, 101)


async def test_emptied_folder_is_held_and_not_cited_until_it_returns(company, cohere, app):
    company.write({f"{n}.md": f"# Page {n}\n\nText." for n in range(20)})
    await changes(app)
    company.page("").rename(company.folder / "away")
    company.page("").mkdir()
    assert (await changes(app), found(await ask(app, LAPTOPS))) == ({"held": 23}, [])
    (company.folder / "away").replace(company.page(""))
    assert await changes(app) == {"unchanged": 23}
    assert (await ask(app, LAPTOPS)).status == "answered"


async def test_failing_source_leaves_the_others_and_a_dropped_one_is_not_cited(company, cohere):
    other = '[sources.other]\ntype = "folder"\npath = "pages/hr-only"\n'
    company.configure(
        f'[sources.broken]\ntype = "folder"\npath = "nowhere"\n{other}'
        + SETTINGS[SETTINGS.index("[sources") :]
    )
    assert company.json("sync", status=1)["sources"]["handbook"]["added"] == 2
    company.configure(other)
    async with company.open() as app:
        assert found(await ask(app, LAPTOPS)) == ["pay.md"]
