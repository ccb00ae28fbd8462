"""Every kind of source passes the suite that Footnote ships, the example in `examples/` too."""

import re
import shutil
import subprocess
import sys
import tomllib
from urllib.parse import quote

import pytest

from bot import settings
from bot.cli import new_source
from ingest.sources import kinds
from ingest.sources.testing import PermissionsSuite, SourceSuite
from tests.company import ROOT
from tests.fakes.notion import TOKEN, FakeNotion
from tests.fakes.website import FakeWebsite

EVERYONE = {"readers": ["everyone"]}


class Files:
    def __init__(self, folder, save=lambda: None, **settings):
        self.folder, self.save = folder, save
        self.settings, self.environment = settings, {}

    def put(self, title, text):
        (self.folder / f"{title}.md").write_text(f"# {title}\n\n{text}\n")
        self.save()

    def remove(self, title):
        (self.folder / f"{title}.md").unlink()
        self.save()

    def break_down(self):
        shutil.rmtree(self.folder)


class TestFolder(SourceSuite):
    @pytest.fixture
    def sandbox(self, tmp_path):
        return Files(tmp_path, type="folder", path=str(tmp_path))


class TestGit(SourceSuite):
    @pytest.fixture
    def sandbox(self, company, git):
        return Files(
            company.page(""), git.commit, type="git", url=str(company.page("")), **EVERYONE
        )


class Site:
    def __init__(self, fake):
        self.fake, self.environment = fake, {}
        self.settings = {"type": "website", "url": fake.url, **EVERYONE}

    def put(self, title, text):
        self.fake.pages[f"/{quote(title)}"] = f"<title>{title}</title><main><p>{text}</p></main>"
        self.fake.pages["/"] = "".join(f'<a href="{path}">A page</a>' for path in self.fake.pages)

    def remove(self, title):
        del self.fake.pages[f"/{quote(title)}"]

    def break_down(self):
        self.fake.pages["/"] = 403


class TestWebsite(SourceSuite):
    @pytest.fixture
    def sandbox(self):
        with FakeWebsite() as fake:
            yield Site(fake)


class Workspace:
    def __init__(self, fake):
        self.fake, self.root, self.ids = fake, fake.page("Handbook"), {}
        self.settings = {"type": "notion", "url": fake.url, "roots": [self.root], **EVERYONE}
        self.environment = {"NOTION_TOKEN": TOKEN}

    def put(self, title, text):
        key = self.ids[title] = self.ids.get(title) or self.fake.page(title, self.root)
        self.fake.children[key].clear()
        self.fake.block(key, "paragraph", text)

    def remove(self, title):
        self.fake.objects[self.ids[title]]["in_trash"] = True

    def break_down(self):
        self.environment["NOTION_TOKEN"] = "revoked"


class TestNotion(SourceSuite):
    @pytest.fixture
    def sandbox(self):
        with FakeNotion() as fake:
            yield Workspace(fake)


class Space:
    def __init__(self, fake, environment):
        self.fake, self.environment, self.pages = fake, environment, {}
        self.settings = tomllib.loads(fake.settings())["sources"]["wiki"]

    def put(self, title, text):
        page = self.pages[title] = self.pages.get(title) or self.fake.add(title)
        page.body, page.version = f"<p>{text}</p>", page.version + 1

    def remove(self, title):
        self.pages[title].status = "trashed"

    def restrict(self, title):
        self.pages[title].readers = {"~bo"}
        return "bo@example.com"

    def break_down(self):
        self.environment["CONFLUENCE_TOKEN"] = "revoked"


class TestConfluence(SourceSuite, PermissionsSuite):
    @pytest.fixture
    def sandbox(self, company, wiki):
        return Space(wiki, company.environment)


def test_every_built_in_kind_is_put_through_the_suite():
    tried_here = {name.removeprefix("Test").lower() for name in globals() if name[:4] == "Test"}
    in_their_own_files = "dokuwiki", "drive", "jira", "mediawiki", "sharepoint", "slack"
    assert kinds.installed().keys() == {*tried_here, *in_their_own_files}


def test_init_adds_each_kinds_table_as_a_comment_that_is_valid_once_opened(company):
    assert new_source.examples().keys() == kinds.installed().keys()
    (file := company.folder / "footnote.toml").unlink()
    assert "docs/sources/drive.md" in company.run("init", "--source", "drive").stdout
    assert '"jira"' in company.run("init", "--source", "jirra", status=2).stderr
    for table in new_source.examples().values():
        new_source.add(file, table)
    assert not settings.load(file)[0].sources
    head, *added = file.read_text().partition("# [sources.drive]")
    file.write_text(head + re.sub("(?m)^# ", "", "".join(added)))
    assert {"drive", "drive2", "threads"} < settings.load(file)[0].sources.keys()


def test_example_source_installs_passes_the_suite_and_answers(company, cohere, tmp_path):
    example = shutil.copytree(ROOT / "examples/faq_source", tmp_path / "example")
    assert len((example / "footnote_faq.py").read_text().splitlines()) < 60
    offline = ["--offline", "--no-cache", "--no-deps", "--no-build-isolation"]
    target = ["--python", sys.executable, "--target", tmp_path / "site"]
    install = [sys.executable, "-m", "uv", "pip", "install", *offline, *target, example]
    subprocess.run(install, check=True, capture_output=True, timeout=60)
    (example / "footnote_faq.py").unlink()  # So that only the installed one can be found.

    company.environment["PYTHONPATH"] = f"{ROOT}:{tmp_path / 'site'}"
    plain = {**company.variables, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    suite = [sys.executable, "-m", "pytest", "-q"]
    tested = subprocess.run(
        suite, cwd=example, env=plain, capture_output=True, text=True, timeout=90
    )
    assert "5 passed" in tested.stdout, tested.stdout + tested.stderr

    (company.folder / "faq.json").write_text('{"Where do visitors park?": "On level two."}')
    company.configure('[sources.faq]\ntype = "faq"\nfile = "faq.json"\nreaders = ["everyone"]')
    assert "1 added" in company.run("sync").stdout
    assert "level two" in company.run("ask", "Where do visitors park?").stdout
