"""Questions that come with a screenshot or a log, and pages as `show` gives them."""

import pytest

from bot.chat import attachments
from bot.chat.messages import Attachment
from bot.platforms import downloads
from ingest.formats import files, markdown
from knowledge.errors import ChatError
from tests import files as made
from tests.company import TABLES, changes
from tests.fakes.slack import BOT, FakeSlack
from tests.fakes.teams import FakeTeams

PAGES = {
    "vpn.md": "# VPN errors\n\n## Error 812: certificate expired\n\n"
    "If the VPN says that your certificate has expired, renew it in the device portal.",
    "printer.md": "# Printers\n\nIf the printer reports a paper jam, open its side door.",
}
ERROR = "VPN error 812: your certificate has expired"
LOG = "\n".join(
    [*(f"2026-01-02 10:00:{n:02} INFO step {n} done" for n in range(60)), f"{ERROR} zq7x"]
)


def attached(chat, name, media_type, content):
    chat.files[url := f"memory://{name}"] = content
    return {"has_files": True, "files": (Attachment(name, media_type, url),)}


async def test_log_is_answered_from_its_errors_and_nothing_of_it_is_kept(chat, company):
    log = attached(chat, "client.log", "text/plain", LOG.encode("utf-16"))
    [posted] = await chat.say("general", "bo", "what is this error?", **log)
    assert "device portal" in posted.text and "kept no copy" in posted.reply.note
    everything = str([company.sql(f"SELECT * FROM {table}") for table in TABLES])
    assert "zq7x" not in everything and "memory://" not in everything


async def test_reply_that_used_only_the_typed_text_is_still_corrected(chat, company):
    unreadable = attached(chat, "a.zip", "application/zip", b"x")
    [posted] = await chat.say("bo", "bo", "How often are laptops replaced?", **unreadable)
    company.write({"laptops.md": company.page("laptops.md").read_text().replace("3", "4")})
    await changes(chat.app)
    await chat.correct()
    assert "4 years" in posted.text


@pytest.mark.parametrize("cause", ["no extra", "refused", "damaged", "other kind"])
async def test_file_that_cannot_be_read_is_said_to_be(chat, monkeypatch, cause):
    name, kind = ("a.zip", "application/zip") if cause == "other kind" else ("a.png", "image/png")
    monkeypatch.setattr(files, "has_ocr", lambda: cause != "no extra")
    if cause == "refused":
        chat.faults["download"].append(ChatError("The token needs the scope files:read."))
    [posted] = await chat.say("bo", "bo", "what is this?", **attached(chat, name, kind, b"x"))
    assert "can't read images" in posted.text
    assert ("download" in chat.calls) == (cause in ("refused", "damaged"))


def test_screenshot_is_answered_in_slack_and_in_teams(company, slack):
    company.use_the_fast_embedder()
    company.write(PAGES)
    screenshot = made.picture(ERROR)
    with FakeTeams() as teams, FakeSlack() as elsewhere, company.serving(slack, teams=teams):
        channel = slack.channel(bo := slack.user("bo"))

        def reply_to(file):
            more = {"subtype": "file_share", "files": [file]}
            return slack.reply(
                channel, slack.say(channel, bo, f"<@{BOT}> what is this error?", **more)
            )

        assert "device portal" in reply_to(slack.upload("shot.png", "image/png", screenshot))
        pasted, ana = teams.paste(screenshot), teams.user("ana")
        assert "device portal" in teams.ask(f"a:{ana}", ana, "", attachments=pasted)["text"]

        remote = elsewhere.upload("client.log", "text/plain", LOG.encode())
        assert "can't read" in reply_to(remote)
        content = {"downloadUrl": remote["url_private"]}
        file = {
            "contentType": "application/vnd.microsoft.teams.file.download.info",
            "name": "a.log",
        }
        reply = teams.ask(f"a:{ana}", ana, "", attachments=[{**file, "content": content}])
        assert "can't read" in reply["text"] and not elsewhere.calls

        too_large = ERROR.encode().ljust(attachments.MAX_BYTES + 1)
        assert "can't read" in reply_to(slack.upload("a.log", "text/plain", too_large))
        slack.scopes.remove("files:read")
        assert "can't read" in reply_to(slack.upload("a.log", "text/plain", LOG.encode()))


@pytest.mark.parametrize(
    ("url", "is_trusted"),
    [
        ("https://files.example.com/a", True),
        ("https://eu.files.example.com/a", True),
        ("http://files.example.com/a", False),
        ("https://files.example.com.other.example/a", False),
        ("https://files.example.com@other.example/a", False),
        ("https://myfiles.example.com/a", False),
    ],
)
def test_only_the_platforms_own_domain_is_trusted(url, is_trusted):
    assert downloads.is_under(url, "files.example.com") == is_trusted


async def test_show_gives_an_admin_only_the_pages_that_they_may_read(chat, company):
    assert "88,000" in await chat.command("ana", "show Pay bands")
    company.change_settings('hr = ["Ana@Example.com"]', 'hr = ["bo@example.com"]')
    async with company.open() as app:
        chat.app = app
        assert "25 days" in await chat.command("ana", "show Annual leave")
        barred, missing = [await chat.command("ana", f"show {e}") for e in ("Pay bands", "Nothing")]
        assert barred == missing and "No indexed page" in barred
        assert "25 days" in await chat.command("ana", "show me the annual leave of employees")


async def test_reading_a_page_better_corrects_no_reply_but_a_later_edit_does(
    chat, company, monkeypatch
):
    await chat.correct()  # The first sync's changes.
    [posted] = await chat.say("general", "bo", "How much annual leave do employees get?")
    before, as_seen = posted.text, markdown.as_seen
    monkeypatch.setattr(
        markdown, "as_seen", lambda text: as_seen(text).replace("a year", "each year")
    )
    monkeypatch.setattr(files, "_READING", 99)
    assert (await changes(chat.app))["changed"] == 1
    await chat.correct()
    assert posted.text == before and "replace" not in chat.calls
    company.write({"leave.md": company.page("leave.md").read_text().replace("25", "28")})
    await changes(chat.app)
    await chat.correct()
    assert "28 days" in posted.text
