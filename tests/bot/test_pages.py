"""The web pages of a running bot, in Chromium: on a desktop, on a phone, and by keyboard."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests import chromium
from tests.chromium import DESKTOP, PHONE, ask, fits, press, tab_to
from tests.fakes.slack import buttons

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'
SETTINGS = '[sources.notes]\ntype = "folder"\npath = "notes"\n'
ENVIRONMENT = {"FOOTNOTE_API_KEY": "a-key-of-more-than-enough-characters"}
PAGES = {
    "snippets.md": f"# Snippets\n\nThe tracking snippet is `{HOSTILE}` on every site.\n",
    "parents.md": "# Parental leave\n\n## Length\n\nParental leave lasts 16 weeks.\n\n"
    "## Pay\n\nParental leave is paid at your full salary.\n",
    "payday.md": "# Payday\n\nSalaries are paid on the 25th of each month.\n",
    "broken.pdf": b"not a PDF",
    "hr-only/layoffs.pdf": b"not a PDF",
    "../notes/hotels.md": "# Hotels\n\n## Booking\n\nBook through the portal.\n\n## Limits\n\n"
    "The nightly hotel limit depends on the city. See [trains](trains.md).\n\n"
    "| City | Nightly limit |\n|---|---|\n| Oslo | 210 euros |\n| Rome | 150 euros |\n",
    "../notes/trains.md": "# Trains\n\nTake second class.\n",
}
on_a_phone = pytest.mark.parametrize("page", [PHONE], ids=["phone"], indirect=True)
each_width = pytest.mark.parametrize(
    "page", [DESKTOP, PHONE], ids=["desktop", "phone"], indirect=True
)


@pytest.fixture(scope="module")
def browser():
    with chromium.launched() as launched:
        yield launched


@pytest.fixture
def page(request, browser, office):
    """On the Ask page, with a link from the shell."""
    url = office.company.run("dashboard").stdout.strip() + "&next=/"
    device = getattr(request, "param", DESKTOP)
    with chromium.signed_in(browser, url, office.server.url, **device) as page:
        yield page


def link(office, name="ana"):
    said = office.slack.command(getattr(office, name), "dashboard", "CANY")
    return re.search(r"<(http[^|]+)\|", said)[1]


def test_link_is_spent_by_its_button_and_a_session_ends_with_the_admins_rights(office):
    def secret(url):
        return {"token": url.partition("=")[2]}

    with httpx.Client(base_url=office.server.url, follow_redirects=True) as client:
        for path in ("/", "/traces/x", "/sign-in?token=x", "/page", "/sources", "/dashboard"):
            assert client.get(path).status_code == 401
        assert client.post("/", data={"question": LEAVE}).status_code == 401
        late = link(office)
        office.company.sql("UPDATE sessions SET expires_at = expires_at - 601")
        assert client.get(late).status_code == 401
        assert client.post("/sign-in", data=secret(late)).status_code == 401
        once = link(office)
        for scan in (client.get(once), client.head(once), client.get(once)):
            assert scan.is_success and "footnote_session" not in str(client.cookies)
        shown = client.post("/sign-in", data=secret(once))
        assert "default-src 'none'" in shown.headers["content-security-policy"]
        assert "rights of ana@example.com" in shown.text and "layoffs.pdf" in shown.text
        assert "has been used" in httpx.get(once).text
        assert "88,000" in client.post("/", data={"question": PAY}).text
        assert client.post("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        office.slack.users[office.ana]["deleted"] = True
        assert client.get("/dashboard").status_code == 401
        office.slack.users[office.ana]["deleted"] = False


@pytest.mark.parametrize(
    "page",
    [DESKTOP, PHONE, {"java_script_enabled": False}],
    ids=["desktop", "phone", "no script"],
    indirect=True,
)
def test_conversation_keeps_its_thread_through_back_and_reload(page):
    box, turns = page.get_by_label("Question"), page.locator(".turn")
    assert page.locator(".examples button").count() >= 2
    assert "16 weeks" in ask(page, "How long is parental leave?").inner_text()
    assert "full salary" in ask(page, "is it paid?").locator(".answer").inner_text()
    expect(box).to_be_empty()
    expect(box).to_be_in_viewport()
    page.reload()
    expect(turns).to_have_count(2)
    page.get_by_role("link", name="New conversation").click()
    expect(turns).to_have_count(0)
    page.locator(".examples button").first.click()
    expect(page.locator(".answer")).to_have_count(1)
    while "is it paid?" not in page.content():
        assert page.url.startswith("http")
        page.go_back()
    expect(turns).to_have_count(2)
    box.fill(too_long := "leave " * 1400 + "end")
    box.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("8,403 characters, and the limit is 8,000")
    expect(box).to_have_value(too_long)


@each_width
def test_passages_are_rendered_safely_and_every_citation_leads_somewhere(page):
    turn = ask(page, f"What is the tracking snippet? {HOSTILE}")
    assert HOSTILE in turn.locator(".passage code").first.text_content()
    assert not page.locator("main img, main script").count() and fits(page)
    cited = turn.locator(".citation").first.get_attribute("href")
    assert cited.startswith("https://wiki.example.com/snippets")
    assert "Pay bands" not in ask(page, PAY).inner_text()
    page.goto("/new")
    turn = ask(page, "What is the nightly hotel limit in Oslo?")
    answer, passage = (turn.locator(each).first.bounding_box() for each in (".answer", "h3"))
    assert (answer["x"] + answer["width"] < passage["x"]) == (page.viewport_size["width"] > 800)
    assert turn.locator(".passage td").first.text_content() == "Oslo"
    press(page, "[1]", "link")
    assert "Book through the portal" in page.inner_text("main") and fits(page)
    expect(page.locator("#cited mark", has_text="210 euros")).to_be_in_viewport()
    press(page, "trains", "link")
    assert "second class" in page.inner_text("main")


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_back_from_a_citation_returns_to_the_same_place(page):
    for question in (LEAVE, "What is the nightly hotel limit in Oslo?", "When is payday?", LEAVE):
        ask(page, question)
    citation = page.locator(".turn").nth(1).locator(".citation").first
    citation.scroll_into_view_if_needed()
    before = citation.bounding_box()["y"]
    citation.click()
    page.wait_for_url("**/page?**")
    page.go_back()
    expect(citation).to_be_in_viewport(timeout=10_000)
    assert abs(citation.bounding_box()["y"] - before) < 5


@on_a_phone
def test_vote_reaches_the_trace_and_a_gap_is_dismissed_assigned_and_answered(office, page):
    pet = "ferret" if page.viewport_size["width"] > 800 else "harpsichord"
    ask(page, LEAVE)
    page.keyboard.insert_text("And next")
    press(page, "Not helpful")
    expect(page.get_by_label("Question")).to_have_value("And next")
    expect(page.locator(".offer input[name=note]")).to_be_focused()
    page.keyboard.insert_text(f"My {pet} disagrees")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    press(page, "Traces", "link")
    press(page, "Down-voted", "link")
    press(page, LEAVE, "link")
    assert f"My {pet} disagrees" in page.inner_text(".votes") and fits(page)
    assert "threshold" in page.inner_text(".why") and "25 days" in page.inner_text(".passage")

    page.goto("/new")
    ask(page, question := f"Who insures a {pet}?")
    gap = page.locator(".gap", has_text=question)
    while not gap.count():
        page.goto("/gaps")
    name = re.search(r"gap \d+", gap.inner_text())[0]
    press(page, f"Dismiss {name}")
    assert not gap.count()
    press(page, "Dismissed", "link")
    press(page, f"Restore {name}")
    page.goto("/gaps")
    press(page, f"Assign {name}", "link")
    page.get_by_label("Person").fill("eli@example.com")
    press(page, "Assign")
    assert "Assigned to eli@example.com" in gap.inner_text() and fits(page)
    press(page, f"Answer {name}", "link")
    page.get_by_label("Answer", exact=True).fill(f"The Acme mutual insures a {pet}.")
    page.get_by_label("Verified by").fill("eli@example.com")
    assert fits(page)
    press(page, "Save as a verified answer")
    assert f"closes {name}" in page.get_by_role("status").inner_text() and not gap.count()
    page.goto("/new")
    assert "Acme mutual" in ask(page, question).inner_text()
    press(page, "[1]", "link")
    assert "Acme mutual" in page.inner_text("#cited")


@on_a_phone
def test_glossary_and_sources_are_kept_from_their_pages(office, page):
    press(page, "Glossary", "link")
    page.get_by_label("Term").fill("HOTAC")
    page.get_by_label("Meaning").fill("hotel <b>stays</b>")
    press(page, "Add")
    assert "hotel <b>stays</b>" in page.inner_text("table") and fits(page)
    press(page, "Remove HOTAC")
    with page.expect_navigation():
        page.get_by_role("button", name="Undo").dblclick()
    press(page, "Remove HOTAC")
    assert not page.locator("table").count()
    press(page, "Sources", "link")
    press(page, "notes", "link")
    press(page, "Retire Trains")
    assert "retired" in page.locator("tr", has_text="Trains").inner_text() and fits(page)
    press(page, "Unretire Trains")
    title = f"Buses {page.viewport_size['width']}"
    office.company.write({"../notes/buses.md": f"# {title}\n\nKeep the ticket.\n"})
    press(page, "Sync now")
    expect(page.get_by_role("link", name=title)).to_be_visible()
    expect(page.locator(".source")).to_contain_text("In the last sync: 1")
    assert "asked for" not in page.inner_text("main")


@each_width
def test_charts_tell_a_day_at_zero_from_one_without_questions(office, page):
    key = ask(page, "Where do quokkas park?").locator("[name=deeper]").input_value()
    office.company.sql(f"UPDATE answers SET created_at = created_at - 3 * 86400 WHERE id = '{key}'")
    page.goto("/dashboard?days=7")
    chart = page.locator("figure", has_text="Share answered")
    days = chart.locator(".day")
    assert chart.locator(".ticks").inner_text().split() == ["100%", "50%", "0%"] and fits(page)
    assert days.nth(3).locator(".zero").count() and not days.nth(0).locator(".zero, .bar").count()
    tab_to(page, days.last)
    for _ in range(3):
        page.keyboard.press("ArrowLeft")
    expect(chart.locator(".day text:visible")).to_have_text(re.compile(r"\d+ \w{3}: 0%"))
    days.first.tap() if page.viewport_size["width"] < 800 else days.first.click()
    expect(chart.locator(".day text:visible")).to_contain_text("no questions")
    page.goto("/dashboard?days=30")
    for date in chart.locator(".date text").all():
        label, day = date.bounding_box(), chart.locator(f'[aria-label^="{date.text_content()}:"]')
        bar = day.locator(".column").bounding_box()
        assert bar["x"] < label["x"] + label["width"] / 2 < bar["x"] + bar["width"]
    page.goto("/traces")
    assert "UTC" in page.inner_text("table") and fits(page)


def test_dashboard_and_traces_show_only_what_an_admin_may_see(office, page):
    slack, channel, direct = office.slack, office.channel(), office.slack.direct(office.ana)
    slack.ask(channel, office.bo, "Is there a gym? &lt;b&gt;really&lt;/b&gt;")
    secret = buttons(slack.ask(direct, office.ana, "Is my illness covered?"))["Why this answer?"]
    shared = buttons(slack.ask(direct, office.ana, PAY))["Helpful"]
    slack.press(office.ana, direct, {**shared, "action_id": "reason"}, "88,000 is wrong")
    while "gym? <b>really</b>" not in page.inner_text("main"):
        page.goto("/dashboard")
    text = page.inner_text("main")
    assert "broken.pdf" in text and not re.search("layoffs|illness|88,000|Pay bands", text)
    page.get_by_role("link", name="Traces", exact=True).click()
    assert "illness" not in page.content()
    assert page.goto(f"/traces/{shared['value']}").ok
    assert not re.search("88,000|Pay bands|ana@", page.content())
    assert page.goto(f"/traces/{secret['value']}").status == 404


def test_expired_sign_in_says_so_keeps_the_question_and_returns_to_its_page(office, page):
    ask(page, LEAVE)
    conversation = page.url
    office.company.sql("UPDATE sessions SET expires_at = 0")
    page.keyboard.insert_text("And contractors?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your sign-in has expired")
    expect(page.get_by_label("Question")).to_have_value("And contractors?")
    page.goto(office.company.run("dashboard").stdout.strip())
    press(page, "Sign in")
    assert page.url == conversation and "25 days" in page.inner_text("main")
    press(page, "Sign out")
    assert page.goto(conversation).status == 401 and "expired" not in page.inner_text("main")


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_unknown_address_gets_a_page_and_the_api_docs_break_no_name(office, page):
    assert page.goto("/no/such").status == 404 and page.inner_text("h1") == "Not found"
    assert httpx.get(f"{office.server.url}/v1/nothing").json() == {"detail": "Not Found"}
    page.goto("/docs")
    names = page.locator("td > code, td a")
    assert names.count() > 30 and fits(page)
    assert names.evaluate_all("all => all.every(each => each.getClientRects().length === 1)")


@pytest.mark.parametrize("office", ["sqlite", "postgres"], indirect=True)
def test_employee_asks_expert_teaches_and_admin_stops_the_bot(browser, office):
    def tab(name):
        return chromium.signed_in(browser, link(office, name), office.server.url, **PHONE)

    def sections(page):
        return page.locator("header nav a").all_inner_texts()

    question = "Who waters the orchids?"
    with tab("bo") as bo, tab("eli") as eli, tab("ana") as ana:
        assert sections(bo) == ["Ask"] and sections(ana)[-1] == "Admin"
        assert sections(eli) == ["Ask", "Requests", "Gaps", "Verified answers"]
        ask(bo, question)
        press(bo, "Tell the admins")
        while not (gap := eli.locator(".gap", has_text=question)).count():
            eli.goto("/gaps")
        gap.get_by_role("link", name="Answer").click()
        eli.get_by_label("Question", exact=True).fill(question)
        eli.get_by_label("Answer", exact=True).fill("The porter does.")
        press(eli, "Save as a verified answer")
        assert eli.goto("/admin").status == bo.goto("/answers").status == 403
        bo.goto("/new")
        assert "The porter does" in ask(bo, question).inner_text()
        ana.goto("/traces?q=ORCHIDS+waters")
        assert question in ana.inner_text("table")
        ana.goto("/tests")
        ana.get_by_label("Question", exact=True).fill("When are salaries paid?")
        press(ana, "Add the question")
        press(ana, "Run them")
        expect(ana.locator("main")).to_contain_text(re.compile(r"\d+ of \d+ passed"))
        ana.goto("/admin")
        press(ana, "Stop the bot")
        bo.get_by_label("Question").fill(LEAVE)
        bo.keyboard.press("Enter")
        expect(bo.get_by_role("alert")).to_contain_text("stopped")
        press(ana, "Start the bot")
        press(ana, "The audit log", "link")
        assert "eli@example.com\nanswers add" in ana.inner_text("table") and fits(ana)
