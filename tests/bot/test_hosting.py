"""The pages behind a proxy, with a chat model, and with no settings at all. In Chromium."""

import re
import socket
import subprocess
import threading

import aiohttp
import pytest
from aiohttp import web
from playwright.sync_api import expect

from tests import chromium
from tests.chromium import PHONE, ask, press
from tests.fakes.loopback import Loopback

LEAVE = "How much annual leave do employees get?"


class Proxy(Loopback):
    """Serves the bot under /footnote, and records what is asked for outside it."""

    target, strips = "", True

    def __init__(self):
        super().__init__()
        self.strays = []

    async def handle(self, request):
        if not request.path.startswith("/footnote"):
            self.strays.append(request.path)
            return web.Response(status=404)
        path = request.raw_path.removeprefix("/footnote") if self.strips else request.raw_path
        headers = {name: each for name, each in request.headers.items() if name != "Host"}
        sent = {"headers": headers, "data": await request.read(), "allow_redirects": False}
        async with aiohttp.request(request.method, self.target + path, **sent) as reply:
            response = web.StreamResponse(status=reply.status, headers=reply.headers)
            await response.prepare(request)
            async for piece in reply.content.iter_any():
                await response.write(piece)
            return response


@pytest.fixture(scope="module")
def browser():
    with chromium.launched() as launched:
        yield launched


def test_written_answer_streams_through_a_proxy_and_every_link_stays_under_it(
    browser, company, cohere
):
    with Proxy() as proxy:
        company.change_settings("port = 0", f'port = 0\nurl = "{proxy.url}/footnote"')
        company.change_settings('url = "https://wiki.example.com/{path}"', "")
        with company.serving() as server:
            proxy.target = server.url
            for proxy.strips, device in ((True, {}), (False, PHONE)):
                link = company.run("dashboard").stdout.strip()
                with chromium.signed_in(browser, link, **device) as page:
                    press(page, "Ask", "link")
                    watch_it_being_written(page, cohere)
                    press(page, "Helpful")
                    visit_every_link(page, f"{proxy.url}/footnote/")
    assert not proxy.strays


def watch_it_being_written(page, cohere):
    first, second = (
        "Employees get 25 days of annual leave a year. ",
        "Contractors get 10 unpaid days of leave.",
    )
    cohere.script.append(
        [first, "Contractors ", gate := threading.Event(), second.partition(" ")[2]]
    )
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.insert_text(LEAVE)
    page.keyboard.press("Enter")
    expect(page.locator(".draft")).to_contain_text("25 days")
    page.keyboard.insert_text("typed meanwhile")
    gate.set()
    expect(page.locator(".answer")).to_contain_text("10 unpaid days")
    expect(page.get_by_label("Question")).to_have_value("typed meanwhile")
    assert page.locator(".answer .citation").count() and not page.locator(".draft").count()


def visit_every_link(page, root):
    """Of each kind of address, one."""
    waiting, kinds = [page.url, f"{root}nothing"], set()
    while waiting:
        status = page.goto(url := waiting.pop()).status
        assert status == (404 if url.endswith("nothing") else 200), url
        addresses = re.findall(r' (?:href|src|action)="([^"]*)', page.content())
        assert all(each.startswith(("/footnote/", "#")) for each in addresses)
        links = page.locator("a:not([download])")
        for each in links.evaluate_all("all => all.map(it => it.href.split('#')[0])"):
            steps = each.removeprefix(root).partition("?")[0].split("/")
            if (kind := (steps[0], len(steps))) not in kinds and each != url:
                kinds.add(kind)
                waiting.append(each)
    assert kinds >= {("page", 1), ("traces", 2), ("sources", 2), ("answers", 2)}


def test_serve_docs_needs_no_settings_and_prints_a_link(browser, company):
    company.leave_out_the_settings()
    folder = (company.folder / "pages").rename(company.folder / "Our wiki (2026)").name
    refusal = company.run("dashboard", "--docs", folder, status=2).stderr
    assert "No bot is running" in refusal
    with socket.create_server(("127.0.0.1", 0)) as taken:
        company.environment["FOOTNOTE_HTTP_PORT"] = str(taken.getsockname()[1])
        with company.start("serve", "--docs", folder, stdout=subprocess.PIPE) as process:
            try:
                link = next(line.strip() for line in process.stdout if "sign-in" in line)
                with chromium.signed_in(browser, link) as page:
                    expect(page.locator(".examples button").first).to_be_visible()
                    expect(page.locator("[data-is-busy]")).to_have_count(0)
                    assert "25 days" in ask(page, LEAVE).inner_text()
                    press(page, "[1]", "link")
                    assert "25 days" in page.inner_text("#cited")
                    press(page, folder, "link")
                    assert "Laptops" in page.inner_text("table")
                assert "/sign-in?token=" in company.run("dashboard", "--docs", folder).stdout
            finally:
                process.terminate()
    assert process.returncode == 0


def test_dashboard_says_when_no_bot_is_running(company):
    assert "No bot is running" in company.run("dashboard", status=2).stderr
