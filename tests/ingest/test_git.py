"""The git source, against real git."""

import os

import pytest

from ingest.sources.git import GitSettings
from ingest.sources.kinds import settings_class
from knowledge.access import COLLEAGUE, allows
from tests.company import changes, stored
from tests.fakes.website import FakeWebsite


async def test_commits_give_dates_authors_edits_moves_and_removals(company, git):
    company.write(
        {".github/template.md": "Hidden.", "grüße da.md": "Hello, see [leave](leave.md#x)."}
    )
    company.page("alias.md").symlink_to("hr-only/pay.md")
    git.commit()
    async with company.open() as app:
        assert await changes(app, "git") == {"added": 4}
        greeting = (await stored(app, "git"))["grüße da.md"]
        assert (greeting.url, greeting.links) == (
            "https://g.example/gr%C3%BC%C3%9Fe%20da.md",
            ("https://g.example/leave.md",),
        )
        company.write({"leave.md": "# Leave\n\nNew."})
        assert await changes(app, "git") == {"unchanged": 4}
        git("mv", "laptops.md", "it.md")
        git.commit(date="2026-01-03T00:00:00Z")
        assert await changes(app, "git") == {"added": 1, "changed": 1, "removed": 1, "unchanged": 2}
        edits = {
            key: (each.updated_at, each.author) for key, each in (await stored(app, "git")).items()
        }
    ana = "Ana <ana@example.com>"
    assert (edits["leave.md"], edits["grüße da.md"]) == ((1767398400, ana), (1767312000, ana))


async def test_rewritten_history_and_stale_locks_are_survived_and_a_lost_remote_deletes_nothing(
    company, git
):
    git.commit()
    company.add_settings('path = "hr-only"')
    async with company.open() as app:
        assert await changes(app, "git") == {"added": 1}
        company.write({"hr-only/pay.md": "New."})
        git("commit", "--all", "--amend", "--message", "Again")
        [clone] = company.folder.glob(".footnote/sources/git/*")
        (clone / "refs/heads/synced.lock").touch()
        assert await changes(app, "git") == {"changed": 1}
        company.page("").rename(company.folder / "away")
        assert "git ls-remote failed" in (await app.sync("git")).error
        assert list(await stored(app, "git")) == ["hr-only/pay.md"]


async def test_wiki_names_pages_after_their_files_and_skips_its_sidebar(company, git):
    company.write(
        {
            "_Sidebar.md": "Menu",
            "On-call.md": "## Pay\n\nSee [[the rates|Pay Rates]] and `[[code]]`.",
        }
    )
    git.commit()
    company.page("").rename(company.folder / "project.wiki.git")
    company.change_settings('"pages"', '"project.wiki.git"')
    company.change_settings("{path}", "{page}")
    async with company.open() as app:
        assert await changes(app, "git") == {"added": 4}
        page = (await stored(app, "git"))["On-call.md"]
    assert page.title == "On call"
    assert page.markdown.endswith("See [the rates](https://g.example/Pay%20Rates) and `[[code]]`.")


@pytest.mark.parametrize(
    ("remote", "link"),
    [
        ("https://github.com/o/r.git", "https://github.com/o/r/blob/main/a/B%20c.md"),
        ("git@github.com:o/r.wiki.git", "https://github.com/o/r/wiki/B-c"),
        (
            "ssh://git@gitlab.example:2222/g/s/r.git",
            "https://gitlab.example/g/s/r/-/blob/main/a/B%20c.md",
        ),
        ("https://gitlab.com/g/r.wiki.git", "https://gitlab.com/g/r/-/wikis/a/B-c"),
    ],
)
def test_links_lead_to_the_hosted_page(remote, link):
    assert (
        GitSettings(type="git", url=remote, readers=["everyone"]).page_url("a/B c.md", "main")
        == link
    )


@pytest.mark.parametrize(
    ("given", "pattern", "path"),
    [
        ({"type": "git", "url": "repo", "path": "docs"}, "hr/**", "docs/hr/pay.md"),
        ({"type": "git", "url": "repo", "path": "docs"}, "docs/hr/**", "docs/hr/pay.md"),
        ({"type": "website", "url": "https://a.example/docs"}, "/docs/hr/**", "hr/pay"),
        ({"type": "folder", "path": "pages"}, ".", "pay.md"),
    ],
)
def test_pattern_may_start_at_either_root(given, pattern, path):
    restrict = [{"path": pattern, "readers": ["group:hr"]}]
    settings = settings_class(given["type"])(**given, readers=["everyone"], restrict=restrict)
    assert not allows(settings.policy("s").rule_for(path), (COLLEAGUE,))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
async def test_repository_of_another_owner_is_read(company, git):
    git.commit()
    for path in (company.page(""), *company.page("").rglob("*")):
        os.chown(path, 12345, 12345)
    async with company.open() as app:
        assert await changes(app, "git") == {"added": 3}


async def test_refused_token_is_named_and_not_shown(company, cohere):
    with FakeWebsite() as host:
        host.pages["/docs.git/info/refs"] = 401
        company.environment["GIT_TOKEN"] = "wr0ng-token"
        company.configure(
            f'[sources.git]\ntype = "git"\nurl = "{host.url}/docs.git"\n'
            'readers = ["everyone"]\ntoken_env = "GIT_TOKEN"'
        )
        async with company.open() as app:
            error = (await app.sync("git")).error
    assert "refused the token in GIT_TOKEN" in error and "wr0ng" not in error
