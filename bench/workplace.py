"""Count what an unchanged sync of 10,000 documents costs, in each of the workplace's services.

Usage: python -m bench.workplace [KIND...]. Only DokuWiki is real. The embedder is a fake too.
A sweep makes the same requests as an unchanged sync. One document in twenty has its own readers.
"""

import asyncio
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from bench.processes import report
from bot.cli import logs
from tests.company import Company, changes
from tests.dokuwiki import DokuWiki
from tests.fakes import drive, jira, sharepoint
from tests.fakes.models import FakeOpenAI
from tests.fakes.slack import FakeSlack
from tests.mirrors import as_toml

DOCUMENTS, FOLDERS, PEOPLE = 10_000, 200, [f"p{n}" for n in range(1000)]
_SWEEPS_AND_SYNCS_A_DAY = 144 + 96

Rows = list[tuple[str, float, float]]
Filled = tuple[dict, dict, Callable[[], Rows]]
"""A source's table, its variables, and what gives its counts since it was last called."""


def text(n: int) -> str:
    return f"Room {n} is on floor {n % 9}."


def in_slack(stack: ExitStack, _folder: Path) -> Filled:
    fake = stack.enter_context(FakeSlack())
    fake.limits.clear()
    people = [fake.user(each) for each in PEOPLE]
    channels = [fake.channel(*people, is_private=not n) for n in range(20)]
    for n in range(DOCUMENTS):
        fake.thread(channels[n % 20], people[0], f"Where is room {n}?", (people[1], text(n)))

    def counts() -> Rows:
        made, fake.calls = [name for name, _ in fake.calls], []
        busiest = max(map(made.count, set(made)))
        return [
            ("bodies fetched", made.count("conversations.replies"), 0),
            (f"of {len(made)} calls, those of the busiest method", busiest, 50),
        ]

    table = {"type": "slack", "channels": channels, "calls_per_minute": 10**9}
    return table | {"reread_every": "99999d"}, fake.environment(), counts


def in_drive(stack: ExitStack, folder: Path) -> Filled:
    fake = stack.enter_context(drive.FakeDrive())
    fake.groups["staff"], fake.users = set(PEOPLE), {each: {} for each in PEOPLE}
    top = fake.add("Top", None, drive.group("staff"), is_drive=True)
    folders = [fake.add(f"Folder {n}", top) for n in range(FOLDERS)]
    for n in range(DOCUMENTS):
        own = [drive.user(PEOPLE[n % 1000])] * (not n % 20)
        fake.doc(f"Room {n}", folders[n % FOLDERS], *own, text=text(n))

    def counts() -> Rows:
        made, units, fake.units = fake.requests.copy(), fake.units, 0
        fake.requests.clear()
        return [
            ("bodies fetched", made["files/*/export"], 0),
            (f"units of {made.total()} requests, against a minute's", units, 325_000),
            ("units a day", units * _SWEEPS_AND_SYNCS_A_DAY, 400e6),
        ]

    return fake.settings(folder, drives=[top.id], units_per_minute=10**9), {}, counts


def in_sharepoint(stack: ExitStack, folder: Path) -> Filled:
    fake = stack.enter_context(sharepoint.FakeSharePoint(folder))
    fake.groups["staff"], fake.users = set(PEOPLE), {each: {} for each in PEOPLE}
    site = fake.add("HR", "site", assigned=[sharepoint.entra("staff")])
    library = fake.add("Documents", "library", site)
    folders = [fake.add(f"Folder {n}", "folder", library) for n in range(FOLDERS)]
    for n in range(DOCUMENTS):
        own = None if n % 20 else [sharepoint.person(PEOPLE[n % 1000])]
        fake.add(f"Room {n}.md", "file", folders[n % FOLDERS], own, text=text(n))

    def counts() -> Rows:
        made, units, fake.units = fake.requests.copy(), fake.units, 0
        fake.requests.clear()
        return [
            ("bodies fetched", made["drives/*/items/*/content"], 0),
            (f"units of {made.total()} requests, against ten minutes'", units, 12_500),
            ("units a day", units * _SWEEPS_AND_SYNCS_A_DAY, 1.2e6),
        ]

    return fake.settings(site) | {"concurrency": 8}, {}, counts


def in_jira(stack: ExitStack, _folder: Path) -> Filled:
    fake = stack.enter_context(jira.FakeJira())
    fake.groups[jira.STAFF], fake.levels["1"] = set(PEOPLE), ["reporter"]
    project = fake.project("IT", f"group {jira.STAFF}")
    for n in range(DOCUMENTS):
        own = {"level": None if n % 20 else "1", "reporter": PEOPLE[n % 1000]}
        fake.issue(project, f"Room {n}", description=text(n), **own)

    def counts() -> Rows:
        made = fake.requests.copy()
        fake.requests.clear()
        return [(f"bodies fetched, among {made.total()} requests", made["issue/*"], 0)]

    return fake.settings(), fake.environment, counts


def in_dokuwiki(stack: ExitStack, _folder: Path) -> Filled:
    wiki = stack.enter_context(DokuWiki())
    wiki.set_users({each: ["user"] for each in PEOPLE})
    pages = [f"f{n % FOLDERS}:room{n}" for n in range(DOCUMENTS)]
    wiki.set_access(["* @user 1", *(f"{each} @user 0" for each in pages[::20])])
    for n, page in enumerate(pages):
        wiki.write(page, text(n))

    def counts() -> Rows:
        """The wiki keeps each page that it renders."""
        rendered = sum(1 for _ in (wiki.folder / "data/cache").rglob("*.xhtml"))
        wiki.empty_its_cache()
        return [("bodies fetched", rendered, 0)]

    return wiki.table, wiki.environment, counts


async def measure(kind: str) -> Rows:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        models = stack.enter_context(FakeOpenAI())
        table, environment, counts = globals()[f"in_{kind}"](stack, folder)
        company = Company(folder, environment | models.environment)
        company.configure('[models]\nembedder = "openai:fake"\n' + as_toml("it", table))
        async with company.open() as app:
            assert await changes(app, "it") == {"added": DOCUMENTS}
            assert counts()[0][1] == DOCUMENTS
            models.requests.clear()
            assert await changes(app, "it") == {"unchanged": DOCUMENTS}
        rows = [*counts(), ("passages embedded", len(models.requests), 0)]
    return [(f"{kind}: {name}", *figures) for name, *figures in rows]


if __name__ == "__main__":
    logs.configure(for_server=False, as_json=False)
    kinds = sys.argv[1:] or ["slack", "drive", "sharepoint", "jira", "dokuwiki"]
    report([row for kind in kinds for row in asyncio.run(measure(kind))])
