"""The website source, and through it the shared HTTP client."""

import gzip
import ssl
import subprocess

import pytest

from tests import files
from tests.company import changes, stored
from tests.fakes.website import FakeWebsite
from tests.servers import free_port, need


def page(text, *links):
    menu = "".join(f'<a href="{link}">Menu</a>' for link in links)
    return f"<nav>{menu}</nav><main><h1>{text}</h1><p>About {text}.</p></main>"


def use(company, url, more=""):
    company.configure(
        f'[sources.site]\ntype = "website"\nurl = "{url}/docs"\nreaders = ["everyone"]\n{more}'
    )


@pytest.fixture
def site(company, cohere):
    with FakeWebsite() as fake:
        fake.pages = {
            "/docs": ("redirect", "/docs/"),
            "/docs/": page("Home", "a"),
            "/docs/a": page("A", "b#x"),
            "/docs/b": page("B"),
        }
        use(company, fake.url)
        yield fake


async def paths(app):
    return {key.partition("/docs")[2] for key in await stored(app, "site")}


async def test_crawl_stays_under_its_start_obeys_robots_and_drops_navigation(company, site):
    with FakeWebsite() as other:
        links = [
            "/private",
            "/docs-old/",
            "../private",
            "%2e%2e/private",
            other.url,
            "away",
            "up",
            "x-secret",
            "no",
            "f.pdf",
            "b?utm_source=x",
            "mailto:a@b.c",
        ]
        site.pages |= {
            "/robots.txt": b"User-agent: *\nDisallow: /docs/*-secret",
            "/docs/b": page("B", *links),
            "/docs/away": ("redirect", f"{other.url}/docs/"),
            "/docs/up": ("redirect", "/private"),
            "/docs/no": '<meta name="robots" content="noindex"><p>No.</p>',
            "/docs/f.pdf": files.pdf("A file."),
        }
        async with company.open() as app:
            await changes(app, "site")
            assert await paths(app) == {"/", "/a", "/b", "/f.pdf"}
            assert "Menu" not in str(await stored(app, "site"))
    assert other.requests == []
    assert not [
        path for path, _ in site.requests if "private" in path or "old" in path or "secret" in path
    ]


async def test_unchanged_pages_are_not_sent_again_and_a_deleted_one_is_gone(company, site):
    async with company.open() as app:
        await changes(app, "site")
        site.requests.clear()
        del site.pages["/docs/b"]
        assert await changes(app, "site") == {"removed": 1, "unchanged": 2}
    assert {status for _, status in site.requests} == {302, 304, 404}


async def test_failing_page_keeps_itself_and_what_it_links_to(company, site):
    async with company.open() as app:
        await changes(app, "site")
        site.pages["/docs/a"] = 500
        assert await changes(app, "site") == {"unchanged": 2, "failed": 1}
        site.pages["/docs/"] = ("redirect", "/elsewhere")
        assert "gave no page" in (await app.sync("site")).error
        assert len(await paths(app)) == 3


async def test_odd_pages_stop_nothing_and_hide_no_deletion(company, site):
    site.pages |= {
        "/docs/": page("Home", "a", "b", "admin", "x%00.pdf"),
        "/docs/admin": 401,
        "/docs/x\0.pdf": files.pdf("Text."),
    }
    async with company.open() as app:
        assert await changes(app, "site") == {"added": 4}
        site.pages |= {"/docs/a": 408, "/docs/b": 404, "/docs/admin": 400}
        assert await changes(app, "site") == {"removed": 1, "unchanged": 2, "failed": 2}
        assert "/a" in await paths(app)


async def test_expired_token_deletes_nothing(company, site):
    use(company, site.url, 'token_env = "SITE_TOKEN"')
    company.environment["SITE_TOKEN"] = "t"
    async with company.open() as app:
        await changes(app, "site")
        site.pages["/docs/a"] = 403
        assert await changes(app, "site") == {"unchanged": 2, "failed": 1}


async def test_sitemap_names_the_pages(company, site):
    use(company, site.url, f'sitemap = "{site.url}/index.xml"')
    listed = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in ("/docs/a", "/private"))
    site.pages["/index.xml"] = (
        f"<sitemapindex><loc>{site.url}/one.xml.gz</loc></sitemapindex>".encode()
    )
    site.pages["/one.xml.gz"] = gzip.compress(f"<urlset>{listed}</urlset>".encode())
    async with company.open() as app:
        await changes(app, "site")
        assert await paths(app) == {"/a"}


async def test_site_past_its_limit_is_reported(company, site):
    use(company, site.url, "max_pages = 2")
    async with company.open() as app:
        assert await changes(app, "site") == {"added": 2, "failed": 1}


async def test_slow_throttled_and_failing_requests_are_tried_again(company, site):
    use(company, site.url, 'timeout = "1s"')
    site.faults["/docs/a"].extend([30.0, 429, 503])
    async with company.open() as app:
        assert await changes(app, "site") == {"added": 3}


async def test_proxy_from_the_environment_is_used(company, site, cohere):
    use(company, f"http://127.0.0.1:{free_port()}")
    company.environment |= {"HTTP_PROXY": site.url, "NO_PROXY": f"127.0.0.1:{cohere.port}"}
    async with company.open() as app:
        assert await changes(app, "site") == {"added": 3}
        app.environment["NO_PROXY"] = "127.0.0.1"
        assert "could not be reached" in (await app.sync("site")).error


async def test_private_certificate_is_trusted_only_with_its_ca_file(company, site):
    site.stop()
    site.tls = self_signed(company.folder)
    site.start()
    for more, trusted in (("", False), ('ca_file = "ca.pem"', True)):
        use(company, site.url, more)
        async with company.open() as app:
            assert ("set `ca_file`" not in ((await app.sync("site")).error or "")) is trusted
            assert bool(await paths(app)) is trusted


def self_signed(folder):
    options = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=test"
    options += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [need("openssl", "openssl"), *options.split()], cwd=folder, check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "ca.pem", folder / "key.pem")
    return context


SIGN_IN = '<h1>Welcome</h1><form><input name="who"><input type="password"></form>'
WALLS = {
    "a form in its place": SIGN_IN,
    "a redirect to a form": ("redirect", "/docs/enter"),
    "a redirect away": ("redirect", "https://id.example.com/oauth2/authorize?next=1"),
    "two redirects": ("redirect", "/docs/gate"),
    "a refresh": '<meta http-equiv="refresh" content="0;url=/login">',
    "only a link": '<h1>Acme</h1><p>Please sign in to continue.</p><a href="/oauth2/go">Go</a>',
    "a script": '<script>location = "/login"</script>',
    "single sign-on": "<title>Log in | Wiki</title><form><button>Use my account</button></form>",
}


@pytest.mark.parametrize("wall", WALLS.values(), ids=WALLS)
async def test_sign_in_page_replaces_nothing_and_fails_the_sync(company, site, wall):
    async with company.open() as app:
        await changes(app, "site")
        before = await stored(app, "site")
        site.pages["/docs/gate"] = WALLS["a redirect away"]
        for closed in (["/docs/a", "/docs/b"], ["/docs/"]):
            site.pages |= {"/docs/enter": SIGN_IN, **dict.fromkeys(closed, wall)}
            assert "login page" in (await app.sync("site")).error
            assert await stored(app, "site") == before


async def test_one_page_behind_a_sign_in_goes_and_one_with_a_form_beside_its_text_stays(
    company, site
):
    site.pages["/docs/a"] = (
        f"<aside>{SIGN_IN}</aside><p>Change it here.</p><input type=password><a href=b>B</a>"
    )
    async with company.open() as app:
        await changes(app, "site")
        site.pages["/docs/b"] = SIGN_IN
        await changes(app, "site")
        assert await paths(app) == {"/", "/a"}


async def test_refresh_is_followed_and_only_a_true_copy_yields_to_its_canonical_link(company, site):
    def canonical(address, text):
        return f'<link rel="canonical" href="{address}">{page(text)}'

    site.pages |= {
        "/docs/": "<META HTTP-EQUIV=Refresh CONTENT=\"1; URL='start'\">Moving you on.",
        "/docs/start": page("Start", "print", "own", "board", "idle"),
        "/docs/print": canonical("main", "Keys"),
        "/docs/main": canonical("main", "Keys"),
        "/docs/own": canonical("start", "Lockers"),
        "/docs/board": f'<meta http-equiv="refresh" content="5;url=board">{page("Board")}',
        "/docs/idle": f'<meta http-equiv="refresh" content="900;url=/login">{page("Idle")}',
    }
    async with company.open() as app:
        await changes(app, "site")
        assert await paths(app) == {"/start", "/main", "/own", "/board", "/idle"}
