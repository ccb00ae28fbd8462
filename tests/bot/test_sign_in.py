"""Who is let in to the web pages, by a link or through a real OpenID provider, and to what."""

import asyncio
import re
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from bot import wiring
from knowledge.errors import SettingsError
from tests.fakes.chat import MemoryChat
from tests.servers import OpenIdProvider
from tests.visitors import pages_of, text_of

PAY = "What is the salary band for senior engineers?"
BY_ROLE = {
    "employee": ["/", "/page?source=handbook&id=leave.md"],
    "expert": ["/gaps", "/requests", "/answers", "/answers/new"],
    "admin": [
        *("/dashboard", "/traces", "/glossary", "/wiki-check", "/tests", "/report", "/report.csv"),
        *("/sources", "/sources/handbook", "/sources/handbook/files", "/admin", "/audit"),
    ],
}


@pytest.fixture(scope="module")
def provider():
    with OpenIdProvider() as server:
        yield server


def browser(port, **cookies):
    url = f"http://127.0.0.1:{port}"
    return httpx.AsyncClient(base_url=url, cookies=cookies, follow_redirects=True, verify=False)


@asynccontextmanager
async def with_provider(company, provider, more="", guests=None):
    """Gives a function that signs in with some claims. With no `guests`, no chat is connected."""

    async def sign_in(email, **claims):
        async with browser(
            provider.pages_port, account=provider.account(email, **claims)
        ) as client:
            return await client.get("/sign-in/start")

    company.add_settings(provider.settings + more)
    company.environment = provider.environment | company.environment
    async with company.open() as app:
        chat = None if guests is None else MemoryChat(app, guests)
        async with pages_of(app, chat, provider.pages_port):
            yield sign_in


async def test_only_verified_addresses_of_the_company_are_let_in(company, provider):
    async with with_provider(company, provider) as sign_in:
        assert (await sign_in("Ana@Example.com")).url.path == "/dashboard"
        assert "bo@example.com, who is an employee" in (await sign_in("bo@example.com")).text
        assert (await sign_in("bo@example.com", xms_edov=True)).is_success
        for email, claims, cause in (
            ("ana@example.com", {"email_verified": False}, "is verified"),
            ("ana@example.com", {"email_verified": "false"}, "is verified"),
            ("ana@example.com", {"name": "Ana"}, "is verified"),
            ("bo@example.com", {"xms_edov": True, "acct": 1}, "a guest"),
            ("bo@gmail.com", {}, "not known as one"),
            ("bo@example.com.example.org", {}, "not known as one"),
            ("bo@mail.example.com", {}, "not known as one"),
        ):
            refused = await sign_in(email, **claims)
            assert refused.status_code == 403 and cause in refused.text, (email, claims)


async def test_domains_can_be_named_and_a_public_one_is_never_assumed(company, provider):
    company.change_settings('["ana@example.com"]', '["ana@gmail.com"]')
    async with with_provider(company, provider) as sign_in:
        assert (await sign_in("ana@gmail.com")).is_success
        assert (await sign_in("bo@gmail.com")).status_code == 403
    company.change_settings(provider.settings, "")
    async with with_provider(company, provider, 'domains = ["@Example.org"]\n') as sign_in:
        assert (await sign_in("bo@example.org")).is_success


async def test_guest_in_chat_and_colleague_outside_the_pilot_stay_out(company, provider):
    pilot = '[pilot]\npeople = ["bo@example.com", "gus@example.com"]\n'
    async with with_provider(company, provider, pilot, guests={"gus"}) as sign_in:
        assert (await sign_in("bo@example.com")).is_success
        assert (await sign_in("gus@example.com")).status_code == 403
        assert "not in the pilot" in (await sign_in("cy@example.com")).text


async def test_reply_of_the_provider_counts_only_in_the_browser_that_asked(company, provider):
    async with (
        with_provider(company, provider),
        browser(provider.pages_port, account=provider.account("bo@example.com")) as own,
        browser(provider.pages_port) as other,
    ):
        assert "access_denied" in (await other.get("/sign-in/start")).text
        await own.get("/page?id=leave.md")
        step = await own.get("/sign-in/start", follow_redirects=False)
        while step.next_request.url.path != "/sign-in/callback":
            step = await own.send(step.next_request, follow_redirects=False)
        await other.get("/sign-in/start", follow_redirects=False)
        assert "not begun in this browser" in (await other.get(step.next_request.url)).text
        assert (await own.get(step.next_request.url)).url.raw_path == b"/page?id=leave.md"


async def test_wrong_or_missing_secret_and_wrong_issuer_are_named(company, provider):
    company.environment["FOOTNOTE_SIGN_IN_SECRET"] = "another"
    async with with_provider(company, provider) as sign_in:
        assert "invalid_client" in (await sign_in("bo@example.com")).text
    company.change_settings(provider.url, provider.url.replace("127.0.0.1", "localhost"))
    async with company.open() as app, pages_of(app, None, provider.pages_port):
        async with browser(provider.pages_port) as client:
            assert "mismatching_issuer" in (await client.get("/sign-in/start")).text
        app.environment.clear()
        with pytest.raises(SettingsError, match="FOOTNOTE_SIGN_IN_SECRET"):
            wiring.pages(app, wiring.admin_services(app), {}, None)


async def test_each_role_gets_its_pages_and_those_before(chat):
    async with pages_of(chat.app, chat) as sign_in:
        for rank, name in enumerate(("bo", "eli", "ana")):
            visitor = await sign_in(name)
            for needed, paths in enumerate(BY_ROLE.values()):
                for path in paths:
                    await visitor.open(path, 200 if needed <= rank else 403)
            for link in (await visitor.open("/")).css("header nav a"):
                await visitor.open(link.attrs["href"])
        guest = await sign_in("gus")
        assert "a guest" in await guest.read("/page?source=handbook&id=leave.md", 404)


async def test_anyone_in_chat_gets_a_link_that_a_double_click_does_not_spend(company, chat):
    async with pages_of(chat.app, chat) as sign_in, pages_of(chat.app, chat) as elsewhere:
        port = (await sign_in()).client.base_url.port
        link = urlsplit(re.search(r"\]\((\S+)\)", await chat.command("bo", "dashboard"))[1])
        async with browser(port) as client, browser(port) as thief:
            offer = LexborHTMLParser((await client.get(f"/sign-in?{link.query}")).text)
            form = {each.attrs["name"]: each.attrs["value"] or "" for each in offer.css("input")}
            twice = await asyncio.gather(*(client.post("/sign-in", data=form) for _ in range(2)))
            assert all("bo@example.com, who is an employee" in each.text for each in twice)
            assert (await thief.post("/sign-in", data={"token": form["token"]})).status_code == 401
            answer = LexborHTMLParser((await client.post("/", data={"question": PAY})).text)
            assert "88,000" not in text_of(answer) and not answer.css('a[href^="/traces"]')
            # Another bot on the same host sets cookies of its own.
            theirs = (await elsewhere("cy")).client.cookies
            assert not set(theirs) & set(client.cookies)
    assert not company.sql("SELECT * FROM audit")
