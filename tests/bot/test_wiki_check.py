"""The wiki's own faults are found, ranked, and shown only to those who may read their pages."""

import pytest

from bot import wiring
from bot.wiki_check import owners, pairs
from knowledge.catalog import state
from tests.visitors import pages_of, text_of

OWNED = "---\nauthor: di@example.com\n---\n"
PARKING = "Visitors park in the yard behind the warehouse, and collect a permit from the porter."
PAGES = {
    "meals.md": OWNED + "# Meals\n\nOn a business trip, dinner is reimbursed up to 40 euros.",
    "trips.md": "# Trips\n\nWe reimburse dinner on business trips, to a limit of 55 euros.",
    "hr-only/loans.md": OWNED + "# Loans\n\nStaff loans are repaid within 12 months.",
    "borrowing.md": OWNED + "# Borrowing\n\nYou repay a staff loan within 18 months.",
    "parking.md": f"# Parking\n\n{PARKING}",
    "visitors.md": f"# Parking for visitors\n\n{PARKING}",
    "fire.md": "---\nlast_reviewed_at: 2020-03-01\n---\n# Fire drill\n\nLeave by the stairs.",
    "keys.md": "---\nupdated: 2019-01-01\n---\n# Keys\n\nSpare keys are kept in the red safe.",
    "post.md": "---\nredirect_from: [/mail-room]\n---\n# Post\n\nFor questions, ask in #post.",
    "desks.md": "# Desks\n\nFor questions, ask in #desks.",
    "start.md": "# Start\n\nSee [leave](leave.md), [badges](badges.md), [phones](/phones/), "
    "[the post](/mail-room/), [HR](/hr-only/), "
    "[laptops](/laptops/) and [the news](https://news.example.org/gone.md).",
}


def documents(company, kind):
    return [sorted(each["documents"]) for each in company.json("wiki-check")[kind]]


async def test_each_kind_is_found_and_the_most_cited_go_first(chat, company):
    found = company.json("wiki-check")
    assert [sorted(e["documents"]) for e in found["duplicates"]] == [["parking.md", "visitors.md"]]
    assert [e["details"] for e in found["broken_links"]] == [["badges.md", "phones/"]]
    assert [e["documents"] for e in found["stale"]] == [["fire.md"]]
    await chat.say("bo", "bo", "Where are spare keys kept?")
    await chat.say("cy", "cy", "Within how many months do I repay a staff loan?")
    assert documents(company, "stale") == [["keys.md"], ["fire.md"]]
    assert documents(company, "conflicts") == [
        ["borrowing.md", "hr-only/loans.md"],
        ["meals.md", "trips.md"],
    ]


@pytest.mark.parametrize(
    "cases", [("in Germany", "in Norway"), ("in 2025", "in 2026"), ("on Silver", "on Gold")]
)
async def test_different_cases_are_no_conflict(chat, company, cases):
    for n, case in enumerate(cases):
        text = f"# Gym\n\nThe gym allowance for staff {case} is {30 + n} euros a month."
        company.write({f"gym{n}.md": text})
    await chat.app.sync("handbook")
    assert "gym" not in str(documents(company, "conflicts"))


@pytest.mark.parametrize(
    ("one", "other", "do_conflict"),
    [("in March", "on 19 March", False), ("within 7 calendar days", "within 10 days", True)],
)
async def test_facts_are_compared_however_they_are_put(chat, company, one, other, do_conflict):
    company.write({"audit.md": f"# Stock audit\n\nThe stock audit must be finished {one}."})
    company.write({"yard.md": f"# Duties in the warehouse\n\nFinish the stock audit {other}."})
    await chat.app.sync("handbook")
    assert (["audit.md", "yard.md"] in documents(company, "conflicts")) == do_conflict


async def test_only_what_changed_is_compared_and_a_mended_conflict_goes(chat, company):
    services = wiring.admin_services(chat.app)
    assert await pairs.update(services) > 10
    assert await pairs.update(services) == 0
    company.write({"trips.md": PAGES["trips.md"].replace("55", "40")})
    await chat.app.sync("handbook")
    assert await pairs.update(services) == 1
    assert documents(company, "conflicts") == [["borrowing.md", "hr-only/loans.md"]]


async def test_owner_hears_weekly_of_pages_that_they_may_read_and_can_dismiss(chat, company):
    services = wiring.admin_services(chat.app)
    await owners.keep_up(services, {"memory": chat})
    assert chat.in_channel("di") == []
    await chat.app.store.write(state.put, "wiki check sent", 1.0)
    for _ in range(2):
        await owners.keep_up(services, {"memory": chat})
    [message] = chat.in_channel("di")
    assert "40 euros" in message.text and "55 euros" in message.text
    assert "loan" not in message.text.lower()
    assert "Only its pages' owners" in (await chat.click(message, "bo", "Dismiss 1")).text
    await chat.click(message, "di", "Dismiss 1")
    assert documents(company, "conflicts") == [["borrowing.md", "hr-only/loans.md"]]
    company.write({"trips.md": PAGES["trips.md"].replace("55", "60")})
    await chat.app.sync("handbook")
    assert ["meals.md", "trips.md"] in documents(company, "conflicts")


async def test_page_shows_each_visitor_their_own_and_sends_and_dismisses(chat, company):
    keys = {max(e["documents"]): e["key"] for e in company.json("wiki-check")["conflicts"]}
    loans, meals = keys["hr-only/loans.md"], keys["trips.md"]
    async with pages_of(chat.app, chat) as sign_in:
        ana, outsider = await sign_in("ana"), await sign_in()
        assert "12 months" in await ana.read("/wiki-check")
        seen = await outsider.read("/wiki-check")
        assert "55 euros" in seen and "loan" not in seen.lower()
        assert "can reach no owner" in text_of(await ana.send("/wiki-check/send", 422, key=loans))
        await ana.send("/wiki-check/send", key=meals)
        assert "40 euros" in chat.in_channel("di")[0].text
        await ana.send("/wiki-check/dismiss", key=meals)
    await chat.command("ana", "retire borrowing.md")
    assert "**Possible conflicts**\nNone." in await chat.command("ana", "wiki-check")
