"""A real browser. A module that uses it can have no async test, since Playwright holds the loop."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.servers import need

DESKTOP = {"viewport": {"width": 1200, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def launched():
    expect.set_options(timeout=40_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium", "chromium"), args=_QUIET)


@contextmanager
def signed_in(browser, link, base_url=None, **device):
    """A tab that fails at any dialog, error in a script, or breach of the security policy."""
    faults = []
    with browser.new_context(base_url=base_url, **device) as context:
        page = context.new_page()
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(link)
        press(page, "Sign in")
        yield page
    assert not faults, faults


def press(page, name, role="button"):
    """Reach a control with the Tab key alone, press Enter, and wait for the next page."""
    tab_to(page, page.get_by_role(role, name=name).first)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def tab_to(page, control):
    element = control.element_handle()
    for _ in range(150):
        if element.evaluate("it => it === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"The keyboard does not reach {control}")


def ask(page, question):
    """Type into whatever has the focus, and return the turn that follows."""
    turns = page.locator(".turn:has(.actions)")
    count = turns.count()
    expect(page.get_by_label("Question")).to_be_focused()
    page.keyboard.insert_text(question)
    page.keyboard.press("Enter")
    expect(turns).to_have_count(count + 1)
    page.wait_for_load_state()
    return turns.last


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
