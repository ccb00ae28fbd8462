"""A company's installation in a temporary folder: its pages, settings and processes."""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import sqlalchemy

from bot import settings
from bot.answer.request import Request
from bot.app import open_app
from bot.environment import Environment
from bot.store import tables as bot_tables
from knowledge.catalog import Catalog, documents
from knowledge.catalog import tables as corpus_tables
from knowledge.models.hub import cache_folder
from tests.fakes.loopback import until
from tests.forking import Forked

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
"""Outside reference files. Tests that read them are skipped where they are absent."""

PAGES = {
    "leave.md": "# Annual leave\n\n"
    "## Employees\n\nEmployees get 25 days of annual leave a year.\n\n"
    "## Contractors\n\nContractors get 10 unpaid days of leave.\n",
    "laptops.md": "# Laptops\n\nLaptops are replaced every 3 years. Contractors bring their own.\n",
    "hr-only/pay.md": "# Pay bands\n\nThe salary band for senior engineers is 88,000 euros.\n",
}
SETTINGS = """
admins = ["ana@example.com"]
[http]
port = 0
[groups]
hr = ["Ana@Example.com"]
[answer]
help_contact = "#ask-people"
[sources.handbook]
type = "folder"
path = "pages"
url = "https://wiki.example.com/{path}"
[[sources.handbook.restrict]]
path = "hr-only/**"
readers = ["group:hr"]
"""
TABLES = [*corpus_tables.metadata.tables, *bot_tables.metadata.tables]
_HTTP = httpx.Client()  # Making one takes 20 ms, for its certificates.
_OURS = re.compile("(SLACK|TEAMS|CO|COHERE|OPENAI|QDRANT|REDIS|DATABASE|FOOTNOTE)_")


@dataclass
class Company:
    folder: Path
    environment: dict = field(default_factory=dict)
    logs: list = field(default_factory=list)
    checkout: Path = ROOT
    """The code that its processes run. A benchmark may set an earlier release beside this one."""
    forks = False
    """The tests turn it on. The benchmarks must time a real start."""

    def __post_init__(self):
        self.configure(SETTINGS)
        self.write(PAGES)

    def configure(self, text):
        (self.folder / "footnote.toml").write_text(text)

    def change_settings(self, old, new):
        text = (self.folder / "footnote.toml").read_text()
        assert old in text
        self.configure(text.replace(old, new))

    def add_settings(self, text):
        self.configure((self.folder / "footnote.toml").read_text() + text)

    def leave_out_the_settings(self):
        """For `--docs`, whose stores then go to a cache folder of this company's own."""
        (self.folder / "footnote.toml").unlink()
        self.use_a_cache_of_its_own()

    def use_a_cache_of_its_own(self):
        """The models are still shared, so that they are not downloaded again."""
        (own := self.folder / "cache/footnote").mkdir(parents=True)
        (cache_folder() / "models").mkdir(parents=True, exist_ok=True)
        (cache_folder() / "examples").mkdir(exist_ok=True)
        for name in ("models", "examples"):
            (own / name).symlink_to(cache_folder() / name)
        self.environment["XDG_CACHE_HOME"] = str(own.parent)

    def use_the_fast_embedder(self):
        self.configure(
            f'models.embedder = "local:fast"\n{(self.folder / "footnote.toml").read_text()}'
        )

    def lift_limits(self, cohere):
        """For a sync of more passages than Cohere takes in a minute."""
        cohere.embeds_a_minute = 10**9
        self.add_settings(f"\n[models]\ncohere_embeds_per_minute = {10**9}\n")

    def has_synced(self):
        return not self.sql("SELECT name FROM sources WHERE started_at IS NULL AND NOT is_paused")

    def page(self, name):
        return self.folder / "pages" / name

    def write(self, pages):
        for name, content in pages.items():
            self.page(name).parent.mkdir(parents=True, exist_ok=True)
            self.page(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def open(self):
        """The app, in this process."""
        return open_app(
            settings.load(self.folder / "footnote.toml")[0], Environment(self.environment)
        )

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "bot", *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.variables, text=True, **options)

    @property
    def variables(self):
        inherited = {key: value for key, value in os.environ.items() if not _OURS.match(key)}
        return {**inherited, "PYTHONPATH": str(self.checkout), **self.environment}

    def _start_on_files(self, arguments, streams):
        if self.forks:
            return Forked(arguments, self.folder, self.variables, streams)
        with streams[0].open() as stdin, streams[1].open("a") as out, streams[2].open("a") as err:
            return self.start(*arguments, stdin=stdin, stdout=out, stderr=err)

    def run(self, *arguments, stdin=None, status=0):
        with tempfile.TemporaryDirectory() as folder:
            streams = [Path(folder, name) for name in ("in", "out", "err")]
            streams[0].write_text(stdin or "")
            with self._start_on_files(arguments, streams) as process:
                try:
                    process.wait(900)
                finally:
                    process.kill()
            out, err = (each.read_text() for each in streams[1:])
        assert process.returncode == status, out + err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def sql(self, statement):
        """Run it on the catalog, beside whatever else is using that."""
        where = self.environment.get("DATABASE_URL") or self.folder / ".footnote/catalog.sqlite"
        with (
            closing(Catalog(where, migrate=False)) as catalog,
            catalog.transaction(writes=not statement.startswith("SELECT")) as db,
        ):
            result = db.execute(sqlalchemy.text(statement))
            return result.all() if result.returns_rows else []

    def dump(self):
        """All that the catalog holds, as text."""
        return str([self.sql(f"SELECT * FROM {name}") for name in TABLES])

    @property
    def log(self):
        """Of the latest `serve`."""
        return self.logs[-1].read_text()

    @contextmanager
    def serving(self, slack=None, transport="socket", *, wait=True, teams=None, arguments=()):
        """The real `footnote serve`. Its process gets the server's address as `url`."""
        if teams:
            self.environment |= teams.environment
        if slack:
            self.environment |= slack.environment(transport)
        self.logs.append(file := self.folder / f"serve{len(self.logs)}.log")
        file.write_text("")
        nothing = Path(os.devnull)
        with self._start_on_files(("serve", *arguments), (nothing, nothing, file)) as process:

            def port():
                assert process.poll() is None, file.read_text()
                return re.search(r"\bport\W+(\d+)", file.read_text())

            try:
                process.url = f"http://127.0.0.1:{until(port, 120)[1]}"
                process.pages = re.search(r"pages\W+(http://[\w.:]+)", file.read_text())[1]
                if teams:
                    teams.bot_url = f"{process.url}/api/messages"
                if slack and transport == "http":
                    slack.events_url = f"{process.url}/slack/events"
                until(lambda: not wait or _HTTP.get(f"{process.url}/readyz").is_success, 150)
                if wait and "bot" not in arguments:  # It is ready once it has any page at all.
                    until(self.has_synced, 150)
                yield process
            finally:
                process.terminate()
                try:
                    process.wait(30)
                finally:
                    process.kill()
        assert "Traceback" not in file.read_text(), file.read_text()


async def eventually(condition, seconds=40):
    """As `until`, for a test whose event loop must go on meanwhile."""
    async with asyncio.timeout(seconds):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return value


async def ask(app, question, email=None, history=()):
    turns = [{"role": ("user", "assistant")[n % 2], "text": text} for n, text in enumerate(history)]
    return await app.answer(Request.of({"question": question, "as": email, "history": turns}))


def found(answer):
    return [hit.passage.document for hit in answer.retrieved]


async def changes(app, source="handbook", mode="normal"):
    """Sync, and return the counts that are not zero."""
    report = await app.sync(source, mode=mode)
    assert not report.error, report.error
    return {what: count for what, count in report.counts.items() if count}


async def stored(app, source):
    """The source's documents in the catalog, by id."""
    ids = list(await app.catalog.read(documents.known, source))
    revisions = await app.catalog.read(documents.load, source, ids)
    return {each.document.id: each.document for each in revisions}
