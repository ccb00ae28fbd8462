"""Bring in a person: an expert for a question, or the owner of a page that is wrong."""

import re

from bot.answer.wording import linked, literal
from bot.chat import audience
from bot.chat.actions.press import MAX_TYPED, NOT_YOURS, Press
from bot.chat.audience import Viewer
from bot.chat.platform import Button, Field, Place, Reply
from bot.store import answers, controls, feedback
from knowledge.catalog import documents, grants
from knowledge.catalog.documents import PageSummary

_MOST_EXPERTS = 5
_PAGES_OFFERED = 4
_ADDRESS = re.compile(r"[^\s<>@]+@[^\s<>@]+")


async def ask_a_person(press: Press) -> Reply | None:
    key, experts = press.stored.id, await _experts(press)
    if not experts:
        return _nobody(press, "No experts are named for this.")
    if await press.app.catalog.read(feedback.has, key, "person"):
        return Reply("I've asked them already.")
    if not press.sent.in_channel:
        return Reply(
            f"I'll send {names(experts)} your name and this question, and nothing else:\n\n"
            + _question(press),
            buttons=(Button("Send it", "person_agreed", key),),
        )
    room = await press.platform.room(press.sent.message)
    members = {each.id for each in room.people}
    present = [each.person for each in experts if room.is_public or each.person.id in members]
    if not present:
        return Reply(f"{names(experts)} would know, but cannot see this channel.")
    await press.platform.post(
        Place.of(press.sent), Reply("Could you help with this question?", people=tuple(present))
    )
    await press.app.catalog.write(feedback.add, key, press.giver, "person")
    return None


async def share_with_experts(press: Press) -> Reply:
    catalog, key = press.app.catalog, press.stored.id
    if not press.is_by_asker:
        return NOT_YOURS
    if not (experts := await _experts(press)):
        return _nobody(press, "No experts are named for this.")
    if not await catalog.read(feedback.has, key, "person"):
        text = f"would like your help with a question. Please write to them.\n\n{_question(press)}"
        await audience.tell_each(
            press.platform, experts, Reply(text, people=(press.presser.person,))
        )
        await catalog.write(feedback.add, key, press.giver, "person")
    return Reply(f"I've asked {names(experts)} to write to you.", closes=True)


async def what_is_wrong(press: Press) -> Reply:
    if not (pages := await _cited_pages(press)):
        return Reply("The pages of that answer are no longer available.")
    lines = [
        f"- {literal(page.title)}: {names(await _owners(press, page)) or 'nobody is known'}"
        for page in pages.values()
    ]
    return Reply(
        "\n".join(["I'll send your name and your note, but not your question, to:", *lines]),
        field=Field("What is wrong with it?"),
        buttons=tuple(
            Button(f"Report “{page.title[:50]}”", "wrong_note", f"{press.stored.id} {n}")
            for n, page in pages.items()
        ),
    )


async def tell_the_owner(press: Press) -> Reply:
    catalog, key, kind = press.app.catalog, press.stored.id, f"wrong {press.argument}"
    if not (page := (await _cited_pages(press)).get(press.argument)):
        return Reply("That page is no longer available.", closes=True)
    if not (owners := await _owners(press, page)):
        return _nobody(press, "I can't tell who owns that page.")
    if not await catalog.read(feedback.has, key, kind, press.giver):
        note = f"\n\n{_quoted(press.typed)}" if press.typed else ""
        text = f"says that {linked(page.title, page.url)} is wrong.{note}"
        await audience.tell_each(
            press.platform, owners, Reply(text, people=(press.presser.person,))
        )
        await catalog.write(feedback.add, key, press.giver, kind)
    return Reply(f"Thanks. I've told {names(owners)}.", closes=True)


def names(people: list[Viewer]) -> str:
    return ", ".join(literal(each.person.name or each.email or each.person.id) for each in people)


def _quoted(text: str) -> str:
    return f"```\n{text[:MAX_TYPED].replace('```', '` ` `')}\n```"


def _question(press: Press) -> str:
    return _quoted(press.stored.question)


def _nobody(press: Press, why: str) -> Reply:
    contact = press.app.settings.answer.help_contact.rstrip(".")
    return Reply(f"{why} You can ask {contact}." if contact else why)


async def _experts(press: Press) -> list[Viewer]:
    """The channel's, or else those of the sources that came nearest, or else of any source."""
    sources = press.app.settings.sources
    channel = await press.app.catalog.read(controls.channel, press.sent.message.channel)
    near = {source for source, _ in press.stored.pages("cited", "closest", "nearest")}
    for named in (
        channel.experts,
        [each for name in near & sources.keys() for each in sources[name].experts],
        [
            each
            for name in sources.keys() & (channel.sources or sources)
            for each in sources[name].experts
        ],
    ):
        if found := await audience.named(press.app, press.platform, named):
            return found[:_MOST_EXPERTS]
    return []


async def _cited_pages(press: Press) -> dict[str, PageSummary]:
    """By the number of their first citation."""
    keys = [each.page for each in press.stored.used("cited")]
    cards = await press.app.catalog.read(
        documents.summaries, keys, (press.presser.reader,), press.app.pipeline.sources
    )
    shown = [key for key in dict.fromkeys(keys) if key in cards][:_PAGES_OFFERED]
    return {str(keys.index(key) + 1): cards[key] for key in shown}


async def _owners(press: Press, page: PageSummary) -> list[Viewer]:
    """Its author, or else the source's experts, or else the admins: the first who may read it."""
    app = press.app
    emails = _ADDRESS.findall(page.author) or await app.catalog.read(
        grants.emails_of, page.source, page.author
    )
    author = [f"user:{emails[0].lower()}"] if len(emails) == 1 else []
    for named in (author, app.settings.sources[page.source].experts, app.settings.admins):
        found = [
            each
            for each in await audience.named(app, press.platform, named)
            if await app.catalog.read(
                answers.may_see, [(page.source, page.id)], (each.reader,), [page.source]
            )
        ]
        if found:
            return found[:_MOST_EXPERTS]
    return []
