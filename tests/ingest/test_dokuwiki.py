"""The DokuWiki source, against a real DokuWiki."""

import os
import random
import xmlrpc.client

import pytest
from aiohttp import web

from ingest.sources.testing import PermissionsSuite, SourceSuite
from knowledge.errors import SourceError
from tests.dokuwiki import DokuWiki
from tests.fakes.loopback import Loopback
from tests.mirrors import Mirror

PEOPLE, GROUPS = ("ana", "bo.b", "cy-c", "di_d"), ("user", "HR", "it-ops", "admin")


@pytest.fixture(scope="module")
def server():
    with DokuWiki() as started:
        yield started


@pytest.fixture
def wiki(server):
    server.reset()
    server.mirror = lambda **more: Mirror.of(server.table | more, server.environment)
    return server


class Sandbox:
    def __init__(self, wiki):
        self.wiki, self.settings, self.environment = wiki, wiki.table, wiki.environment

    def put(self, title, text):
        self.wiki.write(f"office:{title.lower()}", f"====== {title} ======\n\n{text}\n")

    def remove(self, title):
        self.wiki.file(f"office:{title.lower()}").unlink()

    def restrict(self, title):
        """A superuser reads everything, so it is the one reader that is left."""
        self.wiki.set_access(["* @user 1", f"office:{title.lower()} @ALL 0"])
        return "footnote@example.com"

    def break_down(self):
        self.environment["DOKUWIKI_PASSWORD"] = "wrong"


class TestDokuWiki(SourceSuite, PermissionsSuite):
    @pytest.fixture
    def sandbox(self, wiki):
        return Sandbox(wiki)


async def test_every_person_reads_just_what_dokuwiki_itself_lets_them(wiki):
    chance, names = random.Random(0), ["", "hr:", "hr:pay:", "it-ops:", "home:ana:", "home:bo.b:"]
    pages = [f"{space}page{n}" for n, space in enumerate(names * 2)]
    for page in pages:
        wiki.write(page, "Words.")
    places = [*pages[:6], *(f"{each}*" for each in names), "*", "home:%USER%:*", "%GROUP%:*"]
    subjects = [
        "@ALL",
        "@ALL",
        "@user",
        "@hr",
        "@it%2dops",
        "@it-ops",
        "ana",
        "bo%2eb",
        "Ana",
        "%USER%",
        "%GROUP%",
    ]
    verdicts = set()
    for _ in range(int(os.environ.get("DOKUWIKI_TREES", 25))):
        wiki.set_users(
            {
                each: chance.sample(GROUPS[: chance.choice([3, 3, 3, 4])], chance.randint(1, 2))
                for each in PEOPLE
            }
        )
        lines = [
            f"{chance.choice(places)}\t{chance.choice(subjects)}  {level} # a note"
            for level in chance.choices([0, 0, 1, 16], k=chance.randint(1, 12))
        ]
        wiki.set_access(lines)
        mirror = await wiki.mirror()
        for login in PEOPLE:
            ours = {each for each in pages if mirror.readers(each.rpartition(":")[2], [login])}
            # Whoever is barred from a page that strangers may read can log out.
            theirs = wiki.pages_open_to(login) | wiki.pages_open_to("stranger")
            assert ours == theirs, (login, lines)
            verdicts |= {each in ours for each in pages}
    assert verdicts == {True, False}


async def test_company_reads_a_page_only_if_no_user_is_barred(wiki):
    for page in ("open", "most", "home:ana:own"):
        wiki.write(page, "Words.")
    wiki.set_access(
        [
            "* @user 1",
            "most bo 0",
            "most @user 0",
            "most ana 1",
            "home:* @ALL 0",
            "home:%USER%:* %USER% 16",
        ]
    )
    mirror = await wiki.mirror(company_groups=["user"])
    assert [mirror.readers(each) for each in ("open", "most", "own")] == ["ana bo cy", "ana", "ana"]
    wiki.set_users({"ana": ["user", "Büro"]})
    mirror = await wiki.mirror(company_groups=["user"])
    assert not mirror.readers("open") and "A to Z" in mirror.doubt("open")


async def test_page_is_read_as_the_wiki_shows_it(wiki):
    wiki.write(
        "hr:travel",
        "====== Travel ======\n===== Limits =====\n"
        "^ City ^ Limit ^\n| Oslo | 210 |\n\nSee [[:start]] and [[nowhere|this]].",
    )
    wiki.write("start", "No heading.\x0b\x1b\n  * A list\n\n> A quote\n\n<code>a = 1</code>")
    mirror = await wiki.mirror()
    page = await mirror.fetch("travel")
    assert (
        page.title == "Travel"
        and "| Oslo | 210 |" in page.markdown
        and "and this." in page.markdown
    )
    assert page.links == (f"{wiki.url}/doku.php?id=start",)
    start = await mirror.fetch("start")
    assert start.title == "Start" and all(e in start.markdown for e in ("list", "quote", "a = 1"))
    with pytest.raises(SourceError, match=r"acl\.auth\.php cannot be read"):
        await wiki.mirror(conf="/nowhere")


async def test_page_with_text_for_some_readers_only_gives_no_words(wiki):
    wiki.write("pay", "<ifauth @admin>====== Layoffs ======\nIn May.</ifauth>\n\nPayday is Friday.")
    page = await (await wiki.mirror()).fetch("pay")
    assert (page.title, page.markdown) == ("Pay", "") and "ifauth" in page.unread[0]


async def test_included_pages_footnotes_stay_out_with_it(wiki):
    wiki.write("hr:plans", "Plans((Layoffs in May.)) and more((Ask Ana.))")
    wiki.write("start", "Leave((Thirty days.))\n\n{{page>hr:plans}}\n\nQuestions((Ask Ana.))")
    told = (await (await wiki.mirror()).fetch("start")).markdown
    assert "Layoffs" not in told and "Plans" not in told
    assert "Thirty days." in told and "Ask Ana." in told


async def test_pages_that_a_plugin_lists_stay_out_and_the_pages_own_links_stay_in(wiki):
    for page in ("hr:start", "hr:may", "buero", "it:start", "it:vpn"):
        wiki.write(page, f"====== {'Layoffs' if 'hr:' in page else 'Office'} ======")
    wiki.configure("$conf['useheading'] = 1;")
    own = "  * One [[:Büro]]\n  * Two [[.:]]\n  * Three [[#top|up]]\n  * Four [[VPN#keys|this]]"
    wiki.write("it:index", f"You may ask HR.\n{own}\n\n{{{{pages>hr}}}}")
    page = await (await wiki.mirror()).fetch("index")
    assert "Layoffs" not in page.markdown
    assert all(each in page.markdown for each in ("One", "Two", "Three", "Four"))
    assert not any("hr:" in each for each in page.links)


async def test_pages_that_the_wiki_hides_from_search_are_skipped(wiki):
    for page in ("drafts:plan", "hr:2027", "hr:drafts"):
        wiki.write(page, "Words.")
    wiki.configure(r"""$conf['hidepages'] = '^:Drafts:|:\\d+$|it\'s'; // Not "hr".""")
    mirror = await wiki.mirror()
    assert list(mirror.listed) == ["drafts"] and mirror.skipped == {"hidden pages": 2}
    for unclear in ("'^:drafts' . ':'", r"'\p{Nd}'", "'[[:digit:]]'"):
        wiki.configure(f"$conf['hidepages'] = {unclear};")
        mirror = await wiki.mirror()
        assert not mirror.readers("plan") and "hidepages" in mirror.doubt("plan")


async def test_settings_and_users_are_read_as_dokuwiki_reads_them(wiki):
    wiki.write("secret", "Words.")
    wiki.set_access(["* ana 1"])
    wiki.configure("/*\n$conf['superuser'] = '@user';\n*/")
    with (wiki.folder / "users.auth.php").open("a") as users:
        users.write("cy:x:Cy #2:cy@example.com:user\n")
    assert (await wiki.mirror()).readers("secret") == "ana"


async def test_broken_access_line_is_refused_by_its_number(wiki):
    wiki.write("secret", "Words.")
    wiki.set_access(["* @user 1", "", "secret @user none"])
    with pytest.raises(SourceError, match=r"Line 4 of acl\.auth\.php"):
        await wiki.mirror()


async def test_warning_is_kept_and_an_unknown_block_is_counted_until_it_is_named(wiki):
    wiki.write("start", "Pull it.\n\n<note warning>Unplug first.</note>\n\n<note box>Twice.</note>")
    page = await (await wiki.mirror()).fetch("start")
    assert "Unplug first." in page.markdown and "Twice" not in page.markdown
    assert len(page.unread) == 1 and "notebox" in page.unread[0]
    page = await (await wiki.mirror(keep_blocks=["notebox"])).fetch("start")
    assert "Twice." in page.markdown and not page.unread


async def test_wiki_with_no_access_lists_is_read_as_a_visitor(wiki):
    wiki.write("start", "Words.")
    wiki.configure("$conf['useacl'] = 0;")
    with pytest.raises(SourceError, match="leave `user` out"):
        await wiki.mirror()
    assert (await wiki.mirror(user=None)).readers("start") == "ana bo cy"
    wiki.configure("")
    wiki.write("secret", "Words.")
    wiki.set_access(["start @ALL 1", "secret @user 1"])
    assert list((await wiki.mirror(user=None)).listed) == ["start"]


async def test_link_that_leads_nowhere_names_the_folder_to_mount(wiki, tmp_path):
    wiki.write("start", "Words.")
    (tmp_path / "acl.auth.php").symlink_to("/var/lib/elsewhere/acl/acl.auth.php")
    with pytest.raises(SourceError, match="mount /var/lib/elsewhere/acl too"):
        await wiki.mirror(conf=str(tmp_path))


class Dokuwiki2024(Loopback):
    """Its listing has no number in `mtime`, and with no depth it lacks what is not yet indexed."""

    async def handle(self, request):
        arguments, method = xmlrpc.client.loads(await request.read())
        page = {"id": "copied:in", "rev": 1700000000, "hash": "h", "lastModified": "20231114T22:13"}
        found = [page] * bool(arguments[1].get("depth")) if method.endswith("Pagelist") else 1
        return web.Response(text=xmlrpc.client.dumps((found,), methodresponse=True))


async def test_listing_of_a_newer_release_is_understood(wiki):
    with Dokuwiki2024() as newer:
        assert (await wiki.mirror(url=newer.url)).listed["in"].entry.details == 1700000000
