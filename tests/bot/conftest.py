import os
from types import SimpleNamespace

import pytest

from tests.company import Company, changes
from tests.fakes.chat import MemoryChat
from tests.fakes.slack import FakeSlack
from tests.visitors import pages_of


@pytest.fixture
async def chat(request, company):
    """A chat in memory, on an installation of this test's own. Its module may add PAGES.

    Ana is an admin and in HR, Eli is the handbook's expert, and Gus is a guest.
    """
    company.add_settings("[corrections]\nper_minute = 99999\n")
    company.change_settings('path = "pages"', 'path = "pages"\nexperts = ["eli@example.com"]')
    company.use_the_fast_embedder()
    company.write(getattr(request.module, "PAGES", {}))
    if "TEST_ON_POSTGRES" in os.environ:
        company.environment["DATABASE_URL"] = request.getfixturevalue("postgres").database()
    async with company.open() as app:
        await changes(app)
        chat = MemoryChat(app, guests={"gus"})
        chat.add_channel("general", "ana", "bo", "cy", "di", "eli")
        yield chat


@pytest.fixture
async def sign_in(chat):
    async with pages_of(chat.app, chat) as sign_in:
        yield sign_in


@pytest.fixture
async def ana(sign_in):
    """The admin, on the web pages."""
    return await sign_in("ana")


@pytest.fixture(scope="module")
def office(request, tmp_path_factory):
    """One `serve` on local models for a module, which may add SETTINGS, PAGES and ENVIRONMENT."""
    with FakeSlack() as slack:
        company = Company(tmp_path_factory.mktemp("office"))
        company.add_settings(
            "[limits]\nquestions_per_minute = 999\n[corrections]\nper_minute = 999\n"
        )
        company.change_settings('path = "pages"', 'path = "pages"\nexperts = ["eli@example.com"]')
        company.add_settings(getattr(request.module, "SETTINGS", ""))
        company.use_the_fast_embedder()
        company.environment |= getattr(request.module, "ENVIRONMENT", {})
        if "TEST_ON_POSTGRES" in os.environ or getattr(request, "param", "") == "postgres":
            company.environment["DATABASE_URL"] = request.getfixturevalue("postgres").database()
        company.write(getattr(request.module, "PAGES", {}))
        people = {name: slack.user(name) for name in ("ana", "bo", "cy", "di", "eli")}
        with company.serving(slack) as server:
            yield SimpleNamespace(
                slack=slack,
                company=company,
                server=server,
                admin=lambda text, channel="CANY": slack.command(people["ana"], text, channel),
                channel=lambda **facts: slack.channel(*people.values(), **facts),
                **people,
            )


@pytest.fixture(autouse=True)
def _a_new_minute(request):
    """One test's calls do not count against Slack's limits in the next."""
    if "office" in request.fixturenames:
        request.getfixturevalue("office").slack.recent.clear()
