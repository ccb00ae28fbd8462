"""A source with a change feed is synced from its cursor, and in full whenever that is in doubt."""

import time
from types import SimpleNamespace

import pytest
import time_machine

from ingest.sources import api, kinds
from ingest.sources.testing import ChangeFeedSuite, PermissionsSuite, SourceSuite, Trial
from knowledge.catalog import purges
from tests.company import ask, changes, found, stored


class Journal:
    """A service in memory that logs each change. It is the suite's sandbox, and its own source."""

    def __init__(self):
        self.settings = {"type": "journal", "readers": ["everyone"]}
        self.environment = {}
        self.pages, self.log, self.calls = {}, [], []
        self.forgotten, self.failing, self.is_down = 0, {}, False

    def put(self, title, text, folder="open"):
        self.pages[title] = api.Entry(title, api.digest(text), f"{folder}/{title}", details=text)
        self.log.append(title)

    def remove(self, title):
        del self.pages[title]
        self.log.append(title)

    def break_down(self):
        self.is_down = True

    async def list(self):
        self.calls.append("list")
        if self.is_down:
            raise api.SourceError("It is down.")
        for entry in self.pages.values():
            yield entry

    async def cursor(self):
        return str(len(self.log))

    async def changes(self, cursor):
        if int(cursor) < self.forgotten:
            raise api.CursorExpiredError
        self.calls.append("changes")
        for title in dict.fromkeys(self.log[int(cursor) :]):
            yield self.pages.get(title) or api.Gone(title)

    async def fetch(self, entry):
        if entry.id in self.failing:
            raise self.failing[entry.id]
        return api.Document(self.name, entry.id, entry.id, entry.details)

    async def aclose(self):
        pass


class GuardedJournal(Journal):
    """It also says who may read each page. Its log leaves out changes of permissions."""

    def __init__(self):
        super().__init__()
        self.readers = {}
        self.staff = {"Ana@Example.com", "bo@example.com"}

    def restrict(self, title):
        self.readers[title] = "user:ANA@example.com"
        return "Ana@Example.com"

    async def grants(self, entries):
        staff = f"group:{self.name}/staff"
        return {e.id: api.Grant(api.rule([self.readers.get(e.id, staff)])) for e in entries}

    async def accounts(self):
        for email in self.staff:
            yield api.Account(email, email, email, (f"group:{self.name}/staff",))


def install(monkeypatch, journal, settings_base):
    class Settings(settings_base):
        @property
        def location(self):
            return "memory"

        def open(self, context):
            journal.name = context.name
            return journal

    monkeypatch.setitem(kinds.installed(), "journal", SimpleNamespace(load=lambda: Settings))
    return journal


@pytest.fixture
def sandbox(monkeypatch):
    return install(monkeypatch, Journal(), api.SourceSettings)


class TestJournal(SourceSuite, ChangeFeedSuite):
    pass


class TestGuardedJournal(SourceSuite, ChangeFeedSuite, PermissionsSuite):
    @pytest.fixture
    def sandbox(self, monkeypatch):
        return install(monkeypatch, GuardedJournal(), api.MirrorSettings)

    async def test_lost_membership_counts_at_the_next_sync(self, synced, sandbox):
        assert await reads_parking(synced, "ana@example.com")
        sandbox.staff.remove("Ana@Example.com")
        await synced.sync("j")
        assert sandbox.calls == ["list", "changes"]
        assert not await reads_parking(synced, "ana@example.com")

    async def test_sync_reads_every_grant_once_a_sweep_is_overdue(self, synced, sandbox):
        sandbox.restrict("Parking")
        assert await reads_parking(synced, "bo@example.com")
        with time_machine.travel(time.time() + 601):
            await synced.sync("j")
            assert not await reads_parking(synced, "bo@example.com")
            assert await reads_parking(synced, "ana@example.com")


async def reads_parking(app, email):
    return "Parking" in found(await ask(app, "Where do visitors park?", email))


@pytest.mark.parametrize(
    ("journal", "settings_base", "advice"),
    [
        (Journal, api.MirrorSettings, "needs a method `grants`"),
        (GuardedJournal, api.SourceSettings, "must derive from MirrorSettings"),
    ],
)
def test_suite_refuses_what_a_sync_would(monkeypatch, journal, settings_base, advice):
    with pytest.raises(api.SourceError, match=advice):
        Trial(install(monkeypatch, journal(), settings_base)).listing()


@pytest.fixture
async def synced(company, cohere, sandbox):
    company.configure(
        '[sources.j]\ntype = "journal"\nreaders = ["everyone"]\n'
        'restrict = [{ path = "hr/**", readers = ["group:hr"] }]'
    )
    sandbox.put("Parking", "Visitors park on level two.")
    sandbox.put("Lockers", "Lockers are free.")
    sandbox.put("Pay", "Seniors earn 88,000 euros.", "hr")
    async with company.open() as app:
        assert await changes(app, "j") == {"added": 3}
        yield app


async def test_edits_and_removals_arrive_with_no_listing(synced, sandbox):
    sandbox.put("Parking", "Visitors park in the yard.")
    sandbox.put("Bicycles", "Bicycles go in the cellar.")
    sandbox.remove("Lockers")
    assert await changes(synced, "j") == {"added": 1, "changed": 1, "removed": 1, "unchanged": 1}
    assert await changes(synced, "j") == {"unchanged": 3}
    assert sandbox.calls == ["list", "changes", "changes"]
    assert (await stored(synced, "j")).keys() == {"Parking", "Bicycles", "Pay"}


async def test_page_that_moves_out_of_its_restriction_is_withheld(synced, sandbox):
    sandbox.put("Pay", "Seniors earn 88,000 euros.", "people")
    assert (await changes(synced, "j"))["withheld"] == 1 and sandbox.calls[-1] == "changes"
    assert "Pay" not in found(await ask(synced, "What do seniors earn?"))


async def test_expired_cursor_means_a_full_listing_and_no_deletion(synced, sandbox):
    sandbox.put("Bicycles", "Bicycles go in the cellar.")
    sandbox.forgotten = len(sandbox.log)
    assert await changes(synced, "j") == {"added": 1, "unchanged": 3}
    assert sandbox.calls == ["list", "list"]


async def test_what_the_feed_left_out_is_found_within_a_day(synced, sandbox):
    del sandbox.pages["Lockers"]
    assert await changes(synced, "j") == {"unchanged": 3}
    with time_machine.travel(time.time() + 86401):
        assert await changes(synced, "j") == {"removed": 1, "unchanged": 2}


async def test_change_that_failed_is_not_lost(synced, sandbox):
    sandbox.put("Parking", "Visitors park in the yard.")
    sandbox.failing["Parking"] = api.SourceError("It is down.")
    assert (await synced.sync("j")).error
    sandbox.failing["Parking"] = api.DocumentError("it is locked")
    assert (await changes(synced, "j"))["failed"] == 1
    sandbox.failing.clear()
    assert await changes(synced, "j") == {"changed": 1, "unchanged": 2}


async def test_unreadable_page_stays_listed_as_failed(synced, sandbox):
    sandbox.put("Scan", "Nothing.")
    sandbox.failing["Scan"] = api.FormatError("it is damaged")
    for _ in range(2):
        assert await changes(synced, "j") == {"failed": 1, "unchanged": 3}
    assert sandbox.calls == ["list", "changes", "changes"]


async def test_unpurged_page_comes_back_although_it_never_changed(synced, sandbox):
    await synced.catalog.write(purges.purge, ("j", "Lockers"))
    await synced.catalog.write(purges.unpurge, ("j", "Lockers"))
    assert await changes(synced, "j") == {"added": 1, "unchanged": 2}


async def test_source_whose_permissions_would_be_ignored_is_refused(synced, sandbox):
    sandbox.grants = sandbox.accounts = lambda *_: None
    assert "MirrorSettings" in (await synced.sync("j")).error
