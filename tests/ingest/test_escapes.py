"""Pages do not get out of a restriction by a new name, a second source or a link."""

import pytest

from bot import wiring
from bot.admin.background import alerts
from tests.company import ask, changes, found
from tests.fakes.chat import MemoryChat
from tests.fakes.confluence import TOKEN, FakeConfluence
from tests.fakes.notion import TOKEN as NOTION_TOKEN
from tests.fakes.notion import FakeNotion
from tests.fakes.website import FakeWebsite

SECRET = "The salary band for senior engineers is 88,000 euros."
PEOPLE = 'admins = ["ana@example.com"]\n[groups]\nhr = ["ana@example.com"]\n'
HR = 'readers = ["group:hr"]\n'

pytestmark = pytest.mark.usefixtures("cohere")


async def readers(app):
    """Who is told the secret."""
    answers = {name: await ask(app, SECRET, f"{name}@example.com") for name in ("ana", "bo")}
    return {name for name, answer in answers.items() if "88,000" in str(answer.retrieved)}


def source(kind, where, restrict=None, name="docs", readers='readers = ["everyone"]\n'):
    text = f'[sources.{name}]\ntype = "{kind}"\n{where}\n{readers}'
    return text + (f'[[sources.{name}.restrict]]\npath = "{restrict}"\n{HR}' if restrict else "")


def rename(company, old, new):
    company.page(new).parent.mkdir(parents=True, exist_ok=True)
    company.page(old).rename(company.page(new))


@pytest.fixture(params=["folder", "git", "website", "confluence", "notion"])
def rename_hr(request, company):
    """Sets up a source whose part "hr" is restricted. Calling it renames that part."""
    if request.param == "folder":
        company.configure(PEOPLE + source("folder", 'path = "pages"', "hr-only"))
        yield lambda: rename(company, "hr-only", "people")
    elif request.param == "git":
        git = request.getfixturevalue("git")
        git.commit()
        company.configure(PEOPLE + source("git", 'url = "pages"', "hr-only"))
        yield lambda: (git("mv", "hr-only", "people"), git.commit())
    elif request.param == "website":
        with FakeWebsite() as site:

            def publish(part):
                home = f'<main><p>Welcome.</p><a href="{part}/pay">Pay</a></main>'
                site.pages = {"/docs/": home, f"/docs/{part}/pay": f"<main><p>{SECRET}</p></main>"}

            publish("hr")
            company.configure(PEOPLE + source("website", f'url = "{site.url}/docs/"', "hr"))
            yield lambda: publish("people")
    elif request.param == "confluence":
        with FakeConfluence() as wiki:
            part = wiki.add("hr", "<p>People.</p>")
            wiki.add("Pay", f"<p>{SECRET}</p>", parent=part.id)
            company.environment["CONFLUENCE_TOKEN"] = TOKEN
            restriction = f'[[sources.docs.restrict]]\npath = "HR/hr"\n{HR}'
            company.configure(PEOPLE + wiki.settings().replace("s.wiki", "s.docs") + restriction)
            yield lambda: vars(part).update(title="People", version=2)
    else:
        with FakeNotion() as notion:
            part = notion.page("hr", root := notion.page("Handbook"))
            notion.block(notion.page("Pay", part), "paragraph", SECRET)
            company.environment["NOTION_TOKEN"] = NOTION_TOKEN
            where = f'url = "{notion.url}"\nroots = ["{root}"]'
            company.configure(PEOPLE + source("notion", where, "Handbook/hr"))
            title = notion.objects[part]["properties"]["Name"]["title"][0]
            yield lambda: title.update(plain_text="People")


async def test_renamed_part_is_withheld_until_an_admin_who_is_told_confirms(company, rename_hr):
    async with company.open() as app:
        await changes(app, "docs")
        assert await readers(app) == {"ana"}
        rename_hr()
        for _ in range(2):  # A later sync does not take it for settled.
            report = await changes(app, "docs", "confirm_removals")
            assert await readers(app) == set() and report["withheld"]
        chat = MemoryChat(app)
        await alerts.tell_admins(app.catalog, app.people, {chat.name: chat})
        [alert] = chat.posted.values()
        assert alert.channel == "ana" and "confirm docs" in alert.reply.text
        assert "can now be read" in await chat.command("ana", "confirm docs")
        assert await readers(app) == {"ana", "bo"}


async def test_mending_the_restriction_releases_the_pages_to_its_readers(company):
    async with company.open() as app:
        await changes(app)
        rename(company, "hr-only", "people")
        await changes(app)
        assert "`people/pay.md` is withheld" in await wiring.admin_services(app).status.describe(
            None
        )
        assert "pay.md" not in await wiring.admin_services(app).status.describe(
            await app.people.reader("bo@example.com")
        )
    company.change_settings("hr-only/**", "people/**")
    async with company.open() as app:
        assert "withheld" not in await changes(app)
        assert await readers(app) == {"ana"}


async def test_folder_that_goes_and_returns_under_another_name_is_withheld(company):
    async with company.open() as app:
        await changes(app)
        company.page("hr-only").rename(company.folder / "away")
        await changes(app)
        (company.folder / "away").rename(company.page("people"))
        await changes(app)
        assert await readers(app) == set()


@pytest.mark.parametrize("pattern", ["*/hr", "*/hr/**", "**/hr/*.md", "{de/hr,uk/hr}/**"])
async def test_one_of_the_folders_that_a_pattern_covers_is_renamed(company, pattern):
    company.change_settings("hr-only/**", pattern)
    company.write({"uk/hr/other.md": "Something else."})
    rename(company, "hr-only", "de/hr")
    async with company.open() as app:
        await changes(app)
        rename(company, "de/hr", "de/personal")
        await changes(app)
        assert await readers(app) == set()


async def test_ordinary_changes_withhold_nothing(company):
    async with company.open() as app:
        await changes(app)
        rename(company, "hr-only/pay.md", "hr-only/bands.md")
        rename(company, "leave.md", "time/leave.md")
        company.write({"parking.md": "Parking is free."})
        assert await changes(app) == {"added": 3, "removed": 2, "unchanged": 1}


@pytest.mark.parametrize("kind", ["folder", "git"])
async def test_outer_source_leaves_out_the_inner_ones_files(company, git, kind):
    git.commit()
    outer = source(kind, 'path = "pages"' if kind == "folder" else 'url = "pages"')
    company.configure(PEOPLE + outer)
    async with company.open() as app:
        await changes(app, "docs")
    company.add_settings(source("folder", 'path = "pages/hr-only"', name="hr", readers=HR))
    async with company.open() as app:
        assert "bo" not in await readers(app)  # Even before a sync.
        await changes(app, "docs"), await changes(app, "hr")
        assert await readers(app) == {"ana"}
        rename(company, "hr-only", "people")
        git.commit()
        await changes(app, "docs")
        assert "bo" not in await readers(app)


async def mistype_its_path(company, app):
    company.change_settings("pages/hr-only", "pages/hr-onyl")


async def rename_it_and_leave_a_note(company, app):
    rename(company, "hr-only", "people")
    company.write({"hr-only/moved.md": "This has moved."})


async def move_it_in_two_syncs(company, app):
    company.page("hr-only").rename(company.folder / "away")
    await changes(app, "docs")
    (company.folder / "away").rename(company.page("people"))


@pytest.mark.parametrize(
    "slip", [mistype_its_path, rename_it_and_leave_a_note, move_it_in_two_syncs]
)
@pytest.mark.parametrize("by", [{"readers": HR}, {"restrict": "pay.md"}])
async def test_outer_source_does_not_take_over_what_the_inner_one_loses(company, slip, by):
    inner = source("folder", 'path = "pages/hr-only"', name="hr", **by)
    company.configure(PEOPLE + source("folder", 'path = "pages"') + inner)
    async with company.open() as app:
        await changes(app, "docs")
        await slip(company, app)
    async with company.open() as app:
        assert (await changes(app, "docs"))["withheld"]
        assert await readers(app) == set()


async def test_restricted_link_in_the_inner_source_covers_its_target_in_the_outer(company):
    company.write({"team/notes.md": "Notes."})
    company.page("team/secret").symlink_to(company.page("hr-only"))
    inner = source("folder", 'path = "pages/team"', "secret", name="team")
    company.configure(PEOPLE + source("folder", 'path = "pages"') + inner)
    async with company.open() as app:
        await changes(app, "docs")
        assert await readers(app) == {"ana"}


async def test_restriction_that_an_inner_source_sets_aside_gets_a_warning(company):
    company.add_settings(source("folder", 'path = "pages/hr-only"', name="hr"))
    async with company.open() as app:
        assert "does not hold for hr-only" in await wiring.admin_services(app).status.describe(None)


async def test_restriction_that_is_rewritten_ahead_of_a_renaming_opens_nothing(company):
    async with company.open() as app:
        await changes(app)
    company.change_settings("hr-only/**", "people")
    company.change_settings('["group:hr"]', '["group:hr", "user:cy@example.com"]')
    async with company.open() as app:
        assert await readers(app) == set()


@pytest.mark.parametrize("link", ["hr/pay.md", "hr"])
async def test_restriction_on_a_link_covers_its_target(company, link):
    company.change_settings("hr-only/**", "hr")
    company.page(link).parent.mkdir(exist_ok=True)
    company.page(link).symlink_to(company.page(link.replace("hr", "hr-only")))
    async with company.open() as app:
        await changes(app)
        assert await readers(app) == {"ana"}


async def test_source_that_suddenly_lists_nothing_is_held_however_small(company):
    async with company.open() as app:
        await changes(app)
        company.page("").rename(company.folder / "unmounted")
        company.page("").mkdir()
        assert (await changes(app))["held"] == 3
        assert found(await ask(app, "laptops")) == []
