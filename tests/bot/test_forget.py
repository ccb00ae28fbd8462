"""`forget` leaves nothing of a person in the data folder, and a restore does not undo it."""

import os
import time

import pytest

from bot import wiring
from bot.store import chat_changes, contacts
from bot.store import tables as t
from bot.store.contacts import Contact
from tests.visitors import pages_of

ZED = "zedquokka"
"""The person's id, and a part of their address."""
MARKED = "Can I bring my ferretmarker to the zeppelin?"
LEAVE = "How much annual leave do employees get?"
NOBODYS = {"channels", "tallies", "corrections", "passage_pairs", "dismissed_findings"}
"""The tables of the bot that hold nothing of any person but an admin's settings."""


@pytest.fixture(autouse=True)
def _memory_is_a_platform(monkeypatch):
    monkeypatch.setattr("bot.admin.commands.erase.PLATFORMS", ["memory"])


def traces_of_them(company):
    files = [each for each in (company.folder / ".footnote").rglob("*") if each.is_file()]
    return [
        (file.name, marker)
        for file in files
        for marker in (ZED, "ferretmarker")
        if marker.encode() in file.read_bytes().lower()
    ]


async def reach_every_table(chat, company):
    chat.add_channel("help", "ana", "bo", "eli", ZED)
    await chat.app.store.write(
        contacts.save, Contact("memory", ZED, f"{ZED}@example.com", "c", True)
    )
    await chat.app.store.write(chat_changes.note, f"memory:{ZED}")
    await chat.app.store.write(chat_changes.share, "members", time.time(), {"memory:c": ZED})
    [declined] = await chat.say("help", ZED, MARKED)
    await chat.click(declined, ZED, "Ask a person")
    await chat.say("help", "bo", "and on Fridays?")
    await chat.press("help", "bo", "deeper", declined.reply.answer.id)
    [other] = await chat.say("general", "cy", LEAVE)
    await chat.press("general", ZED, "reason", other.reply.answer.id, "My ferretmarker says no.")
    chat.add_channel("corner", "ana", "bo", ZED)
    chat.overhear("corner", ZED, "Is a ferretmarker allowed in the lift?")
    await chat.say("corner", "bo", "")
    await chat.say(ZED, ZED, "hello")
    await chat.command(ZED, "notifications off")
    await chat.command(ZED, "me team Ferretmarker")
    await chat.command("ana", "gaps")
    for (gap,) in company.sql("SELECT id FROM gaps"):
        await chat.command("ana", f"gaps assign {gap} eli@example.com")
    await chat.command("ana", "sensitive computers @eli laptops")
    await chat.say("help", ZED, "How often are laptops replaced, ferretmarker?")
    await chat.command("ana", f'answers add "Is there a gym?" "Yes." --by {ZED}@example.com')
    await chat.say(ZED, ZED, f"{LEAVE} Ferretmarker asks.")
    company.write({"leave.md": company.page("leave.md").read_text().replace("25", "28")})
    await chat.app.sync("handbook")
    await chat.correct()
    async with pages_of(chat.app, chat) as sign_in:
        await (await sign_in(email=f"{ZED}@example.com")).ask(MARKED)
        await wiring.admin_services(chat.app).gaps.grouper.group(batches=5)
        await (await sign_in("ana")).send("/tests/suggested")


async def test_nothing_of_them_is_left_in_the_data_folder(chat, company):
    await reach_every_table(chat, company)
    empty = {name for name in t.metadata.tables if not company.sql(f"SELECT 1 FROM {name}")}
    assert empty <= NOBODYS
    (company.folder / ".footnote/catalog.sqlite.before-0010").write_text(MARKED)
    company.run("backup", "before.sqlite")
    said = company.run("forget", f"{ZED}@example.com").stdout
    assert "`catalog.sqlite.before-0010`, an old copy of the catalog, is deleted" in said
    assert traces_of_them(company) == []
    assert ("and on Fridays?",) in company.sql("SELECT question FROM answers")
    company.run("restore", "before.sqlite", "--replace")
    assert traces_of_them(company) == []
    assert ("and on Fridays?",) in company.sql("SELECT question FROM answers")


async def test_someone_who_only_voted_is_found_by_their_address(chat, company):
    chat.add_channel("help", "bo", ZED)
    [reply] = await chat.say("help", "bo", LEAVE)
    await chat.click(reply, ZED, "Helpful")
    company.run("forget", f"{ZED}@example.com")
    assert traces_of_them(company) == []


async def test_restore_keeps_what_they_asked_after_they_were_forgotten(chat, company):
    await chat.command("ana", f"forget {ZED}@example.com")
    await chat.say("general", ZED, MARKED)
    company.run("backup", "later.sqlite")
    company.run("restore", "later.sqlite", "--replace")
    assert "ferretmarker" in company.dump()


async def test_copy_from_before_a_migration_expires_after_a_week(company):
    (company.folder / ".footnote").mkdir()
    for days in (6, 8):
        (copy := company.folder / f".footnote/catalog.sqlite.before-{days}").touch()
        os.utime(copy, (0, time.time() - days * 86400))
    async with company.open() as app:
        assert [each.name for each in app.catalog.old_copies] == ["catalog.sqlite.before-6"]
