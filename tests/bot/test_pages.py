"""The web pages, in Chromium."""

import re

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.fakes.slack import buttons
from tests.servers import need

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'
PAGES = {
    "snippets.md": f"# Snippets\n\nThe tracking snippet is `{HOSTILE}` on every site.\n",
    "broken.pdf": b"not a PDF",
    "hr-only/layoffs.pdf": b"not a PDF",
}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium", "chromium"), args=_QUIET)


@pytest.fixture
def page(browser, office):
    """Signed in from the shell. It fails at any dialog, or breach of the security policy."""
    faults = []
    with browser.new_context(base_url=office.server.url) as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.goto(office.company.run("dashboard").stdout.strip())
        yield page
    assert not faults


def link(office):
    return re.search(r"<(http[^|]+)\|", office.admin("dashboard"))[1]


def test_link_works_once_and_briefly_and_a_session_ends_with_the_admins_rights(office):
    with httpx.Client(base_url=office.server.url, follow_redirects=True) as client:
        for path in ("/", "/dashboard", "/traces", "/traces/x", "/sign-in?token=x"):
            assert client.get(path).status_code == 401
        assert client.post("/", data={"question": LEAVE}).status_code == 401
        late = link(office)
        office.company.sql("UPDATE sessions SET expires_at = expires_at - 601")
        assert client.get(late).status_code == 401
        shown = client.get(once := link(office))
        assert "default-src 'none'" in shown.headers["content-security-policy"]
        assert "layoffs.pdf" in shown.text and httpx.get(once).status_code == 401
        assert "88,000" in client.post("/", data={"question": PAY}).text
        assert client.post("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        office.slack.users[office.ana]["deleted"] = True
        assert client.get("/dashboard").status_code == 401
        office.slack.users[office.ana]["deleted"] = False


def test_cited_passage_stands_beside_the_answer_as_text(page):
    page.get_by_role("link", name="Ask").click()
    for question, expected in (
        (LEAVE, "25 days"),
        (f"What is the tracking snippet? {HOSTILE}", HOSTILE),
    ):
        page.get_by_label("Question").fill(question)
        page.get_by_role("button", name="Ask").click()
        answer, passage = page.locator(".answer"), page.locator(".passage").first
        assert expected in answer.inner_text() and expected in passage.inner_text()
        assert (
            answer.bounding_box()["x"] + answer.bounding_box()["width"]
            < passage.bounding_box()["x"]
        )
        assert not page.locator("main img, main script").count()
    page.get_by_label("Question").fill(PAY)
    page.get_by_role("button", name="Ask").click()
    assert "Pay bands" not in page.content()
    page.get_by_role("button", name="Sign out").click()
    assert page.get_by_role("heading").inner_text() == "Sign in"


def test_dashboard_and_traces_show_only_what_an_admin_may_see(office, page):
    slack, channel, direct = office.slack, office.channel(), office.slack.direct(office.ana)
    slack.ask(channel, office.bo, LEAVE)
    slack.ask(channel, office.bo, "Is there a gym? &lt;b&gt;really&lt;/b&gt;")
    secret = buttons(slack.ask(direct, office.ana, "Is my illness covered?"))["Why this answer?"]
    shared = buttons(slack.ask(direct, office.ana, PAY))["Helpful"]
    slack.press(office.ana, direct, {**shared, "action_id": "reason"}, "88,000 is wrong")
    page.reload()
    text = page.inner_text("main")
    assert page.locator("figure svg").count() == 4 and "gym? <b>really</b>" in text
    assert "broken.pdf" in text and not re.search("layoffs|illness|88,000|Pay bands", text)
    page.get_by_role("link", name="Traces").click()
    assert "illness" not in page.content()
    page.get_by_role("link", name=LEAVE).click()
    assert "25 days" in page.inner_text("main") and "rerank" in page.inner_text("main")
    assert page.goto(f"/traces/{shared['value']}").ok
    assert not re.search("88,000|Pay bands|ana@", page.content())
    assert page.goto(f"/traces/{secret['value']}").status == 404
    page.set_viewport_size({"width": 360, "height": 740})
    for path in ("/", "/dashboard", "/traces", f"/traces/{shared['value']}"):
        page.goto(path)
        assert page.locator("html").bounding_box()["width"] == 360
        assert page.evaluate("document.documentElement.scrollWidth") == 360
