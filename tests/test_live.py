"""What Footnote assumes of each outside service, tried on those that a real settings file uses.

It only reads: nothing is posted, no socket is opened, and the models are sent made-up text.

Usage: LIVE_SETTINGS=path/to/footnote.toml pytest -m live -k "not whole"
"""

import json
import os
import uuid
from contextlib import aclosing, closing, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from bot import settings
from bot.answer import deep
from bot.environment import Environment
from bot.platforms.slack import doctor as slack_doctor
from bot.platforms.slack import listeners
from bot.platforms.teams import api as teams_api
from bot.platforms.teams.registration import Registration
from bot.providers import Providers
from ingest.registry import SourceRegistry
from ingest.sources.drive.api import ALL_DRIVES
from ingest.sources.drive.api import Api as DriveApi
from ingest.sources.jira.api import Api as JiraApi
from ingest.sources.protocols import Entry
from ingest.sources.sharepoint.api import Api as SharePointApi
from ingest.sync import listing
from knowledge import access
from knowledge.errors import DocumentError, SourceError
from knowledge.index.server import ServerIndex
from knowledge.models.chat import Message, complete
from tests.every_service import every_service

_FETCHED = 10


@pytest.fixture(params=["fake", pytest.param("live", marks=pytest.mark.live)])
def real(request, company):
    """With fakes too, so that these tests themselves are known to run."""
    if request.param == "live":
        file = os.environ.get("LIVE_SETTINGS") or pytest.skip("LIVE_SETTINGS is not set")
        yield _set_up_by(*settings.load(Path(file)), company.folder)
        return
    with every_service(company):
        own = settings.load(company.folder / "footnote.toml")[0]
        yield _set_up_by(own, Environment(company.environment), company.folder)


def _set_up_by(own, environment, folder):
    def sources(kind=None, **variables):
        every = SourceRegistry(own.sources, environment | variables, folder).values()
        return [e for e in every if kind in (None, e.settings.type)] or pytest.skip(f"no {kind}")

    providers = Providers(own.models, environment)
    return SimpleNamespace(own=own, environment=environment, sources=sources, providers=providers)


def need(real, variable):
    return real.environment.get(variable) or pytest.skip(f"{variable} is not set")


async def first_entries(configured):
    found = []
    async with configured.open() as source, aclosing(source.list()) as entries:
        async for each in entries:
            found += [each] * isinstance(each, Entry)
            if len(found) == _FETCHED:
                break
    assert found, f"{configured.name} lists no document"
    return found


async def test_slack_tells_its_scopes_who_is_a_guest_and_what_kind_each_channel_is(real):
    need(real, "SLACK_BOT_TOKEN")
    assert "failed" not in dict(await slack_doctor.check(real.environment))
    async with listeners.connect(real.environment) as (api, me):
        assert me.scopes
        people = (await api.call("users.list", limit=50, team_id=me.workspaces[0]))["members"]
        assert any(each["profile"].get("email") for each in people)
        assert all(each["team_id"] for each in people)
        joined = await api.call("users.conversations", limit=3, team_id=me.workspaces[0])
        for each in joined["channels"]:
            facts = (await api.call("conversations.info", channel=each["id"]))["channel"]
            assert "is_private" in facts and (facts.get("context_team_id") or not me.enterprise_id)
            assert (await api.call("conversations.members", channel=each["id"]))["members"]


async def test_microsoft_signs_the_bot_in_and_gives_its_keys(real):
    need(real, "TEAMS_APP_ID")
    async with teams_api.connect(Registration.of(real.environment), store=None) as api:
        await api.tokens.fetch_keys()
        assert await api.token("https://graph.microsoft.com/.default")
        assert not await api.tokens.is_valid("not.a.token", "https://example.com")


def test_qdrant_says_in_the_expected_words_that_a_collection_is_missing(real):
    where = need(real, "QDRANT_URL"), real.environment.get("QDRANT_API_KEY")
    with closing(ServerIndex(real.environment.network, *where)) as index:
        assert index.count(f"missing_{uuid.uuid4().hex}", "wiki") == 0


async def test_embedder_recognises_its_own_vectors(real):
    embedder = real.providers.embedder(real.providers.chosen("embedder"))
    again = await embedder.as_for(await embedder.identity())
    leave, laptops = await again.embed_passages(["Annual leave is 25 days.", "Laptops are grey."])
    query = await again.embed_query("How long is annual leave?")
    assert query @ leave > query @ laptops


async def test_chat_model_answers_within_a_small_limit_and_takes_tools(real):
    chat = real.providers.chat() or pytest.skip("no chat model")
    assert (
        await complete(chat, [Message("user", "Reply with the word OK.")], max_tokens=1000)
    ).text
    if chat.calls_tools:
        asked = [Message("user", "Search the wiki for two things: parking, and annual leave.")]
        calls = (await complete(chat, asked, deep.TOOLS, max_tokens=deep.REPLY_TOKENS)).calls
        assert calls and all(json.loads(each.arguments) for each in calls)


async def test_drive_lists_a_folder_says_if_it_opens_and_exports_by_link(real):
    for each in real.sources("drive"):
        api, top = (
            DriveApi(each.settings, each.context),
            (*each.settings.folders, *each.settings.drives),
        )
        facts = await api.get(
            f"files/{top[0]}", fields="capabilities(canListChildren)", **ALL_DRIVES
        )
        assert facts["capabilities"]["canListChildren"] is True
        for doc in [e for e in await first_entries(each) if e.details.kind.endswith("document")][
            :1
        ]:
            found = await api.get(f"files/{doc.id}", fields="exportLinks", **ALL_DRIVES)
            assert await api.download_link(found["exportLinks"]["text/markdown"])


async def test_sharepoint_tells_a_librarys_drafts_and_pages_its_role_assignments(real):
    for each in real.sources("sharepoint"):
        api, entries = SharePointApi(each.settings, each.context), await first_entries(each)
        for file in [e.details for e in entries if not e.details.page_id][:1]:
            told = await api.rest_object(
                f"{file.library}?$select=EnableMinorVersions,EnableModeration"
            )
            assert {type(told["EnableMinorVersions"]), type(told["EnableModeration"])} == {bool}
            numbers = [float(e["id"]) for e in await api.every(f"{file.route}/versions")]
            assert int(numbers[0]) == int(max(numbers)), "the newest version is not the first"
            if each.settings.full_control:
                route = f"{file.library}/RoleAssignments?$expand=Member&$top=1&$skip=1"
                every, second = (
                    await api.role_assignments(file.library),
                    await api.rest_object(route),
                )
                assert [e["Member"]["Id"] for e in second["value"]] == [
                    e["Member"]["Id"] for e in every[1:2]
                ]


async def test_jira_finds_an_admin_by_address_and_says_which_issues_are_restricted(real):
    admins = [each.removeprefix("user:") for each in real.own.admins if each.startswith("user:")]
    for each in real.sources("jira"):
        api = JiraApi(each.settings, each.context)
        for address in admins[:1]:
            by = "query" if api.is_cloud else "username"
            assert len(await api.get("user/search", **{by: address}, maxResults=2)) == 1
        for fields in (entry.details for entry in await first_entries(each)):
            assert fields["status"]["statusCategory"]["key"]
            if fields["project"].get("simplified"):
                assert "issuerestrictions" in fields["issuerestriction"]


async def test_first_documents_of_each_source_have_text_and_readers(real):
    for configured in real.sources():
        entries, texts = await first_entries(configured), []
        async with configured.open() as source:
            for each in entries:
                with suppress(DocumentError):
                    document = await source.fetch(each)
                    assert document.id == each.id
                    texts.append(document.markdown)
            assert any(texts), f"{configured.name} gave no text"
            if configured.policy.mirrors:
                grants = (await source.grants(entries)).values()
                assert any(e.rule for e in grants), {each.doubt for each in grants}


async def listed(configured):
    async with configured.open() as source:
        with closing(await listing.read(configured, source)) as found:
            return [each async for batch in found.batches() for each in batch], found


@pytest.mark.timeout(3600)
async def test_whole_source_is_listed_keeps_its_versions_and_has_readers(real):
    for configured in real.sources():
        documents, found = await listed(configured)
        assert documents and not found.unlisted, configured.name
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


async def test_wrong_token_is_not_taken_for_an_empty_source(real):
    names = {getattr(each.settings, "token_env", None) for each in real.sources()} - {None}
    for configured in real.sources(**dict.fromkeys(names, "wrong")):
        if getattr(configured.settings, "token_env", None) and configured.policy.mirrors:
            with pytest.raises(SourceError):
                await listed(configured)
