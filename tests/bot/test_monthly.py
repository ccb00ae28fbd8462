"""A month's report counts honestly, and the export forgets pages that have been put right."""

import csv
import io
import time

from tests.visitors import pages_of

LEAVE, LAPTOPS = "How much annual leave do employees get?", "How often are laptops replaced?"
PAGES = {"sums.md": "# =SUM(A1)\n\nThe stationery cupboard is on the third floor."}


async def ask(chat, who, question, action=None):
    [reply] = await chat.say(who, who, question)
    if action:
        await chat.press(who, who, action, reply.reply.answer.id)


async def test_only_answers_with_no_objection_count(chat, company):
    await ask(chat, "bo", LEAVE, "helpful")
    await ask(chat, "cy", LEAVE)
    await ask(chat, "di", LAPTOPS, "unhelpful")
    await ask(chat, "fay", LAPTOPS, "person_agreed")
    await ask(chat, "hal", LAPTOPS)
    await ask(chat, "hal", "When are laptops replaced?")
    await chat.say("hal", "hal", "Thanks!")
    await ask(chat, "ivy", "Can I bring my dog to the office?")
    await ask(chat, "ana", "What is the salary band for senior engineers?", "unhelpful")
    await chat.click(chat.in_channel("eli")[0], "eli", "Resolve", "Every three years.")
    month = time.strftime("%Y-%m")
    report = company.json("stats", month)
    figures = {name: value for name, value, _ in report["lines"]}
    assert list(figures.values())[:9] == [7, 7, 6, 2, 1, 1, 1, 0, 0], figures
    assert figures["Hours saved, by estimate"] == 0.2
    assert [title for title, _ in report["subjects"]] == ["Laptops", "Annual leave"]
    assert "- Questions: 7 (+7)" in await chat.command("ana", f"stats {month}")
    assert "- Questions: 0" in await chat.command("ana", "stats month")
    assert "not a month" in await chat.command("ana", "stats 2027-13")


async def test_page_and_csv_take_the_minutes_and_keep_titles_as_text(chat, company):
    await ask(chat, "bo", "Which floor is the stationery cupboard on?")
    month = time.strftime("%Y-%m")
    async with pages_of(chat.app, chat) as sign_in:
        ana = await sign_in("ana")
        assert "assume 30 minutes" in await ana.read(f"/report?month={month}&minutes=30")
        assert "as a number" in await ana.read("/report?minutes=many", 422)
        saved = await ana.client.get(f"/report.csv?month={month}&minutes=30")
    rows = list(csv.reader(io.StringIO(saved.content.decode("utf-8-sig"))))
    assert ["Hours saved, by estimate", "0.5", "0.0", "0.5"] in rows
    assert ["Subject: =SUM(A1)", "1", "", ""] in rows
    assert "Questions,1,0,1" in company.run("stats", month, "--csv").stdout


async def test_export_does_not_reject_a_page_that_has_been_corrected(chat, company):
    [reply] = await chat.say("general", "bo", LAPTOPS)
    await chat.press("general", "bo", "unhelpful", reply.reply.answer.id)
    assert "rejected" in company.run("feedback", "export").stdout
    company.write({"laptops.md": "# Laptops\n\nLaptops are replaced every 4 years.\n"})
    await chat.app.sync("handbook")
    assert "rejected" not in company.run("feedback", "export").stdout
