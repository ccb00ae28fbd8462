"""The MediaWiki source, against a real MediaWiki."""

import os
import subprocess
import time
import tomllib
from pathlib import Path

import pytest

from ingest.sources.testing import SourceSuite
from tests.company import ask, changes, stored
from tests.fakes.loopback import until
from tests.servers import free_port, is_listening, need

HOME = Path("/usr/share/mediawiki")
PACKAGES = "mediawiki php-cli php-sqlite3"
BOT_PASSWORD = "0123456789abcdef" * 2


class MediaWiki:
    def __init__(self, folder):
        self.port, self.file = free_port(), folder / "LocalSettings.php"
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = {**os.environ, "MW_CONFIG_FILE": str(self.file)}
        options = f"--dbtype sqlite --dbname wiki --server {self.url} --pass local-test-password-1"
        self.run(
            "install",
            *options.split(),
            "--dbpath",
            folder,
            "--confpath",
            folder,
            "--scriptpath",
            "",
            "Test",
            "Admin",
        )
        self.set(f'$wgCacheDirectory = "{folder}/cache"; $wgEnableEmail = false;')

    def run(self, script, *arguments, text=""):
        command = ["php", HOME / f"maintenance/{script}.php", *arguments]
        subprocess.run(
            command, env=self.environment, input=text, text=True, check=True, capture_output=True
        )

    def set(self, php):
        self.file.write_text(f"{self.file.read_text()}\n{php}\n")

    def edit(self, title, text):
        self.run("edit", "-u", "Admin", title, text=text)


@pytest.fixture
def mediawiki(company, cohere, tmp_path):
    need("php", PACKAGES)
    need(str(HOME / "index.php"), PACKAGES, find=os.path.exists)
    (tmp_path / "wiki").mkdir()
    wiki = MediaWiki(tmp_path / "wiki")
    command = ["php", "-d", "opcache.enable=0", "-S", f"127.0.0.1:{wiki.port}", "-t", HOME]
    with subprocess.Popen(command, env=wiki.environment, stderr=subprocess.DEVNULL) as server:
        try:
            until(lambda: is_listening(wiki.port))
            company.configure(
                f'[sources.ops]\ntype = "mediawiki"\nurl = "{wiki.url}/api.php"\n'
                'readers = ["everyone"]\nexclude = ["Main Page"]\n'
            )
            yield wiki
        finally:
            server.kill()


async def test_pages_follow_edits_templates_moves_and_deletions(company, mediawiki):
    mediawiki.edit("Template:Days", "25")
    mediawiki.edit("Parking", '{| class="wikitable"\n! Site !! Fee\n|-\n| Oslo || 4\n|}')
    mediawiki.edit("Holiday", "== Leave & pay ==\nAnnual leave is {{Days}} days. See [[Parking]].")
    mediawiki.run("runJobs")
    async with company.open() as app:
        assert await changes(app, "ops") == {"added": 2}
        pages = {each.title: each for each in (await stored(app, "ops")).values()}
        assert pages["Parking"].markdown == "| Site | Fee |\n| --- | --- |\n| Oslo | 4 |"
        assert (pages["Holiday"].author, pages["Holiday"].links) == (
            "Admin",
            (pages["Parking"].url,),
        )
        cited = (await ask(app, "How many days is annual leave?")).citations[0]
        assert cited.hit.url == f"{pages['Holiday'].url}#Leave_%26_pay"
        assert await changes(app, "ops") == {"unchanged": 2}

        synced = int(time.time())
        until(lambda: int(time.time()) > synced)  # MediaWiki dates its cache in whole seconds.
        mediawiki.edit("Template:Days", "30")
        mediawiki.run("runJobs")
        mediawiki.run("moveBatch", text="Parking|Car park")
        assert await changes(app, "ops") == {"changed": 2}
        assert "30 days" in (await ask(app, "How many days is annual leave?")).text
        mediawiki.run("deleteBatch", text="Holiday")
        await changes(app, "ops")
        assert [each.title for each in (await stored(app, "ops")).values()] == ["Car park"]


async def test_page_that_is_moved_out_of_its_restriction_is_withheld(company, mediawiki):
    company.add_settings('[[sources.ops.restrict]]\npath = "HR"\nreaders = ["group:hr"]')
    mediawiki.edit("HR/Pay", "The band is 88,000 euros.")
    async with company.open() as app:
        await changes(app, "ops")
        mediawiki.run("moveBatch", text="HR/Pay|People/Pay")
        assert (await changes(app, "ops"))["withheld"] == 1
        assert not (await ask(app, "What is the band?")).retrieved


async def test_private_wiki_needs_a_bot_password_and_a_wrong_one_deletes_nothing(
    company, mediawiki
):
    mediawiki.edit("Holiday", "Leave is 25 days.")
    mediawiki.set("$wgGroupPermissions['*']['read'] = false;")
    mediawiki.run("createAndPromote", "Reader", "local-test-password-2")
    mediawiki.run(
        "createBotPassword", "--appid", "sync", "--grants", "basic", "Reader", BOT_PASSWORD
    )
    async with company.open() as app:
        assert "The wiki is private" in (await app.sync("ops")).error
    company.add_settings('user = "Reader@sync"\npassword_env = "WIKI_PASSWORD"')
    company.environment["WIKI_PASSWORD"] = BOT_PASSWORD
    async with company.open() as app:
        assert await changes(app, "ops") == {"added": 1}
        app.environment["WIKI_PASSWORD"] = BOT_PASSWORD[::-1]
        assert "MediaWiki refused Reader@sync" in (await app.sync("ops")).error
        assert len(await stored(app, "ops")) == 1


class Sandbox:
    def __init__(self, wiki, settings):
        self.wiki, self.settings, self.environment = wiki, settings, {}

    def put(self, title, text):
        self.wiki.edit(title, text)

    def remove(self, title):
        self.wiki.run("deleteBatch", text=title)

    def break_down(self):
        self.wiki.set("$wgGroupPermissions['*']['read'] = false;")


class TestMediaWiki(SourceSuite):
    @pytest.fixture
    def sandbox(self, company, mediawiki):
        written = tomllib.loads((company.folder / "footnote.toml").read_text())
        return Sandbox(mediawiki, written["sources"]["ops"])
