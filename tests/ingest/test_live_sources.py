"""The sources of a real settings file, against the real services. It only reads.

Usage: LIVE_SETTINGS=path/to/footnote.toml pytest -m live tests/ingest/test_live_sources.py
"""

import os
from contextlib import closing, suppress
from pathlib import Path

import pytest

from bot import settings
from ingest.registry import SourceRegistry
from ingest.sync import listing
from knowledge import access
from knowledge.errors import DocumentError, SourceError
from tests.fakes.jira import STAFF, FakeJira
from tests.mirrors import as_toml

_FETCHED = 10


@pytest.fixture(params=["fake", pytest.param("live", marks=pytest.mark.live)])
def sources(request, company):
    """With a fake too, so that these tests themselves are known to run."""
    with FakeJira() as jira:
        jira.issue(jira.project("IT", f"group {STAFF}"), "VPN fails")
        company.configure(as_toml("jira", jira.settings()))
        (company.folder / ".env").write_text(f"JIRA_TOKEN={jira.environment['JIRA_TOKEN']}")
        file = (
            company.folder / "footnote.toml"
            if request.param == "fake"
            else os.environ.get("LIVE_SETTINGS")
        )
        own, environment = settings.load(Path(file or pytest.skip("LIVE_SETTINGS is not set")))
        yield lambda **variables: SourceRegistry(
            own.sources, environment | variables, company.folder
        ).values()


async def listed(configured):
    async with configured.open() as source:
        with closing(await listing.read(configured, source)) as found:
            return [each async for batch in found.batches() for each in batch], found


@pytest.mark.timeout(3600)
async def test_source_lists_fetches_keeps_its_versions_and_has_readers(sources):
    for configured in sources():
        documents, found = await listed(configured)
        assert documents and not found.unlisted, configured.name
        texts = []
        async with configured.open() as source:
            for each in documents[:_FETCHED]:
                with suppress(DocumentError):
                    document = await source.fetch(each.entry)
                    assert document.id == each.entry.id
                    texts.append(document.markdown)
        assert any(texts), f"{configured.name} gave no text"
        again = {(each.entry.id, each.entry.version) for each in (await listed(configured))[0]}
        same = sum((each.entry.id, each.entry.version) in again for each in documents)
        assert same >= 0.95 * len(documents), f"{configured.name}'s versions change by themselves"
        people = [
            access.reader(each.email, member=True, groups={}) | {*each.principals}
            for each in found.accounts
        ]
        rules = {
            configured.policy.rule_for(e.entry.path, e.grant and e.grant.rule) for e in documents
        }
        assert any(
            access.allows(rule, (each,)) for rule in rules for each in (access.COLLEAGUE, *people)
        )


async def test_wrong_token_is_not_taken_for_an_empty_source(sources):
    names = {getattr(each.settings, "token_env", None) for each in sources()} - {None}
    for configured in sources(**dict.fromkeys(names, "wrong")):
        if getattr(configured.settings, "token_env", None) and configured.policy.mirrors:
            with pytest.raises(SourceError):
                await listed(configured)
