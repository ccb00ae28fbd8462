"""What a sync makes of files beside their text: links, dates, owners, and what it left out."""

import os
import subprocess
import time

import pytest

from bot.cli.runner import admin_services
from ingest.formats import files, markdown
from ingest.sources.codeowners import CodeOwners
from ingest.sources.settings import filled_in
from knowledge.access import COLLEAGUE
from tests.company import changes, stored

JANUARY = 1767312000


def git(folder, *arguments, when=JANUARY):
    who = ("-c", "user.name=Ana", "-c", "user.email=ana@example.com")
    variables = {**os.environ, "GIT_AUTHOR_DATE": f"@{when} +0000"}
    subprocess.run(
        ["git", *who, *arguments], cwd=folder, env=variables, check=True, capture_output=True
    )


def commit(folder, when=JANUARY):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Edit"]):
        git(folder, *arguments, when=when)


@pytest.mark.parametrize(
    ("template", "path", "url"),
    [
        ("https://w/{page}", "travel/README.md", "https://w/travel/"),
        ("https://w/{page}/", "travel/index.md", "https://w/travel/"),
        ("https://w/{page}", "_index.md", "https://w/"),
        ("https://w/{page}.html", "travel/README.md", "https://w/travel/index.html"),
        ("https://w/{path}", "travel/README.md", "https://w/travel/README.md"),
        ("https://w/{page}", "travel/hotels.md", "https://w/travel/hotels"),
    ],
)
def test_readme_and_index_link_to_their_folder(template, path, url):
    assert filled_in(template, path) == url


async def test_wikilink_leads_to_its_page_and_never_names_a_restricted_folder(company, cohere, app):
    company.write(
        {"notes/start.md": "See [[Laptops#How often|the rule]], [[pay]] and [[Nowhere]]."}
    )
    await changes(app)
    assert (await stored(app, "handbook"))["notes/start.md"].markdown == (
        "See [the rule](https://wiki.example.com/laptops.md#how-often), pay and Nowhere."
    )


async def test_time_of_copying_is_no_date_and_that_of_an_edit_is(company, cohere):
    os.utime(company.page("leave.md"), (JANUARY, JANUARY))
    company.write({"parking.md": "Park on level two."})
    async with company.open() as app:
        await changes(app)
        dates = {key: each.updated_at for key, each in (await stored(app, "handbook")).items()}
    assert dates.pop("leave.md") == JANUARY and set(dates.values()) == {None}


async def test_checkout_takes_dates_from_git_and_owners_from_codeowners(company, cohere):
    (company.folder / "CODEOWNERS").write_text("* @acme/people\n/pages/leave.md bo@example.com\n")
    commit(company.folder)
    company.write({"laptops.md": "Laptops are replaced every 4 years."})
    os.utime(company.page("laptops.md"), (time.time() - 99,) * 2)
    async with company.open() as app:
        await changes(app)
        pages = await stored(app, "handbook")
        assert (pages["leave.md"].updated_at, pages["leave.md"].author) == (
            JANUARY,
            "bo@example.com",
        )
        assert pages["laptops.md"].updated_at > time.time() - 999
        (company.folder / "CODEOWNERS").write_text("* @acme/it\n")
        await changes(app)
        assert (await stored(app, "handbook"))["leave.md"].author == "@acme/it"


async def test_shallow_clone_gives_no_date_to_what_it_cut_off(company, cohere):
    company.page("").rename(origin := company.folder / "origin")
    commit(origin)
    (origin / "new.md").write_text("New")
    commit(origin, JANUARY + 86400)
    git(company.folder, "clone", "--depth=1", origin.as_uri(), "pages")
    async with company.open() as app:
        await changes(app)
        assert (await stored(app, "handbook"))["leave.md"].updated_at is None


@pytest.mark.parametrize(
    ("path", "owners"),
    [
        ("a.txt", "@all"),
        ("x/hr/deep/a.txt", "@hr, bo@example.com"),
        ("docs/a.txt", "@writers"),
        ("docs/deep/a.txt", "@all"),
        ("hr/open.txt", ""),
        ("x/my notes.md", "@section"),
    ],
)
def test_last_matching_line_of_codeowners_counts(path, owners):
    written = b"* @all # Default\r\nhr/ @hr bo@example.com\n/docs/* @writers\nhr/open.txt\n"
    assert CodeOwners(written + b"[Notes] @section\nmy\\ notes.md\n").of(path) == owners


async def test_skipped_and_empty_files_are_reported_under_the_viewers_rights(company, cohere, app):
    company.write({"a.zip": "x", "b.ZIP": "x", "LICENSE": "x", "blank.md": "<!-- soon -->"})
    company.write({"hr-only/layoffs.md": "", "guide.adoc": "Text\n\ninclude::other.adoc[]"})
    assert (await app.sync("handbook")).skipped == {".zip": 2, "other": 1}
    in_shell, in_chat = [await admin_services(app).status.describe(e) for e in (None, COLLEAGUE)]
    for report in (in_shell, in_chat):
        assert "Skipped 3 files of kinds that are not read: 2 .zip, 1 other." in report
        assert "`blank.md` holds no text." in report
        assert "`guide.adoc` was read, except for `files that it includes`." in report
    assert "layoffs" in in_shell and "layoffs" not in in_chat


def test_sync_and_show_tell_an_admin_how_files_were_read(company, cohere):
    company.write({"film.mp4": "x", "blank.md": "", "sizes.csv": 'a,b\n1,"2\n'})
    printed = company.run("sync", status=1)
    assert "1 .mp4" in printed.stdout and "`blank.md` holds no text" in printed.stderr
    for name in ("Annual leave", "pages/leave.md"):
        shown = company.run("show", name).stdout
        assert "=== Passage 2 of 2: Annual leave > Contractors ===\n\nContractors get 10" in shown
    for name in ("sizes.csv", "pages/sizes.csv"):
        assert "line 2 opens a quote" in company.run("show", name, status=1).stderr


async def test_better_reader_reads_stored_pages_again_and_embeds_only_what_changed(
    company, cohere, app, monkeypatch
):
    as_seen = markdown.as_seen
    monkeypatch.setattr(
        markdown, "as_seen", lambda text: as_seen(text).replace("25 days", "26 days")
    )
    before = len(cohere.embedded)
    assert await changes(app) == {"unchanged": 3}
    monkeypatch.setattr(files, "_READING", 99)
    assert await changes(app) == {"changed": 1, "unchanged": 2}
    assert len(cohere.embedded) == before + 1 and "26 days" in cohere.embedded[-1]
