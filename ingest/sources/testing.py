"""The tests that every kind of source must pass. These names are public, and they need pytest.

Subclass `SourceSuite`, and give it a fixture `sandbox`. docs/adding-a-source.md has an example.
"""

import asyncio
import pickle
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pytest

from ingest.sources import kinds
from ingest.sources.protocols import (
    ChangeFeed,
    Entry,
    Gone,
    ReportsPermissions,
    Source,
    SourceContext,
)
from knowledge import access
from knowledge.access import Reader
from knowledge.catalog.grants import Account, Grant
from knowledge.document import Document
from knowledge.errors import DocumentError, SourceError

T = TypeVar("T")

_PAGES = {"Parking": "Visitors park on level two.", "Canteen": "Crème brûlée costs €3 on Fridays."}


class Sandbox(Protocol):
    """A service, real or fake, that a test may fill and change. It may hold other pages too."""

    settings: Mapping[str, Any]
    """The source's table, as it would stand in footnote.toml."""
    environment: Mapping[str, str]

    def put(self, title: str, text: str) -> None:
        """Add a page of one paragraph, or replace the text of the page with this title."""

    def remove(self, title: str) -> None: ...

    def break_down(self) -> None:
        """Make the whole service unavailable, as an outage or a revoked token would."""


class RestrictableSandbox(Sandbox, Protocol):
    """The sandbox of a source that reports permissions.

    Its source is named "trial". It has two accounts or more, which may read each page that is put.
    """

    def restrict(self, title: str) -> str:
        """Let only one person read the page, which others could before. Return their address."""


@dataclass(frozen=True)
class Trial:
    """Calls a source as syncs do. Each call opens it anew, with an empty folder of its own."""

    sandbox: Sandbox

    def run(self, use: Callable[[Any], Awaitable[T]]) -> T:
        async def opened(folder: str) -> T:
            given = self.sandbox.settings
            settings = kinds.settings_class(given["type"]).model_validate(dict(given))
            context = SourceContext("trial", self.sandbox.environment, Path(folder))
            async with aclosing(settings.open(context)) as source:
                kinds.check_permissions(settings, source)
                return await use(source)

        with tempfile.TemporaryDirectory() as folder:
            return asyncio.run(opened(folder))

    def listing(self) -> dict[str, Entry]:
        """By id. Each entry has been through pickle, as in a sync."""

        async def entries(source: Source) -> list[Entry]:
            return [each async for each in source.list() if isinstance(each, Entry)]

        return {each.id: pickle.loads(pickle.dumps(each)) for each in self.run(entries)}

    def pages(self) -> dict[str, tuple[Entry, Document]]:
        """By title. They are fetched all at once, by another object than the one that listed."""
        entries = list(self.listing().values())
        fetched = self.run(lambda source: asyncio.gather(*map(source.fetch, entries)))
        return {each.title: (entry, each) for entry, each in zip(entries, fetched, strict=True)}


class _Suite:
    @pytest.fixture
    def trial(self, sandbox: Sandbox) -> Trial:
        for title, text in _PAGES.items():
            sandbox.put(title, text)
        return Trial(sandbox)


class SourceSuite(_Suite):
    """What holds for every source."""

    def test_pages_are_fetched_from_their_entries_alone(self, trial: Trial) -> None:
        pages = trial.pages()
        for title, text in _PAGES.items():
            entry, document = pages[title]
            assert (document.source, document.id) == ("trial", entry.id)
            assert text in document.markdown and entry.path

    def test_edit_changes_that_version_and_no_other(self, trial: Trial) -> None:
        before = trial.pages()
        trial.sandbox.put("Parking", "Visitors park in the yard.")
        after = trial.pages()
        (old, _), (new, document) = before["Parking"], after["Parking"]
        assert new.id == old.id and new.version != old.version
        assert "in the yard" in document.markdown and "level two" not in document.markdown
        assert after["Canteen"][0].version == before["Canteen"][0].version

    def test_removed_page_leaves_the_listing_and_fails_alone(self, trial: Trial) -> None:
        pages = trial.pages()
        removed, kept = pages["Parking"][0], pages["Canteen"][0]
        trial.sandbox.remove("Parking")
        listed = trial.listing()
        assert kept.id in listed and removed.id not in listed
        with suppress(DocumentError):  # Any other error would stop the whole sync.
            assert trial.run(lambda source: source.fetch(removed)).id == removed.id

    def test_outage_raises_and_is_not_taken_for_an_empty_source(self, trial: Trial) -> None:
        trial.sandbox.break_down()
        with pytest.raises(SourceError):
            trial.listing()

    def test_each_protocol_that_it_adds_has_its_suite(self, trial: Trial) -> None:
        async def added(source: Source) -> tuple[bool, bool]:
            return isinstance(source, ChangeFeed), isinstance(source, ReportsPermissions)

        tested = isinstance(self, ChangeFeedSuite), isinstance(self, PermissionsSuite)
        assert trial.run(added) == tested, "inherit from ChangeFeedSuite or PermissionsSuite too"


class ChangeFeedSuite(_Suite):
    """For a source that is a `ChangeFeed`."""

    def test_changes_since_a_cursor_lead_to_the_full_listing(self, trial: Trial) -> None:
        trial.sandbox.put("Lockers", "Lockers are free.")
        known, cursor = trial.listing(), trial.run(lambda source: source.cursor())
        trial.sandbox.put("Parking", "Visitors park in the yard.")
        trial.sandbox.put("Bicycles", "Bicycles go in the cellar.")
        trial.sandbox.remove("Lockers")

        async def follow(source: ChangeFeed) -> None:
            async for change in source.changes(cursor):
                if isinstance(change, Gone):
                    known.pop(change.id, None)
                else:
                    known[change.id] = change

        trial.run(follow)
        assert known == trial.listing()


class PermissionsSuite(_Suite):
    """For a source that `ReportsPermissions`. Its sandbox is a `RestrictableSandbox`."""

    def test_restriction_leaves_one_reader(
        self, trial: Trial, sandbox: RestrictableSandbox
    ) -> None:
        def readers(title: str) -> set[str | None]:
            entry, _ = trial.pages()[title]

            async def allowed(source: ReportsPermissions) -> set[str | None]:
                grant: Grant = (await source.grants([entry]))[entry.id]
                return {
                    account.email
                    async for account in source.accounts()
                    if access.allows(grant.rule, (_reader(account),))
                }

            return trial.run(allowed)

        assert len(readers("Parking")) > 1, "two of the `accounts` must be able to read a new page"
        only = sandbox.restrict("Parking").lower()
        assert readers("Parking") == {only}, (
            f"only {only} should read it now, but {readers('Parking') or 'nobody'} can. "
            'The source is named "trial" here, so its groups are "group:trial/NAME"'
        )
        assert len(readers("Canteen")) > 1, "restricting one page has restricted another"


def _reader(account: Account) -> Reader:
    """The principals of the colleague who owns this account."""
    return access.reader(account.email, member=True, groups={}) | {*account.principals}
