"""Bring in a person: an expert for a question, or the owner of a page that is wrong."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.answer.wording import linked, literal
from bot.chat import colleagues
from bot.chat.actions.press import MAX_TYPED, NOT_YOURS, Press
from bot.chat.platform import Button, Field, Place, Reply
from bot.people import People, Viewer
from bot.store import Store, answers, controls, feedback
from ingest.registry import SourceRegistry
from knowledge.catalog import documents, grants, verified
from knowledge.catalog.documents import PageSummary
from knowledge.document import VERIFIED

_MOST_EXPERTS = 5
_PAGES_OFFERED = 4
_ADDRESS = re.compile(r"[^\s<>@]+@[^\s<>@]+")


@dataclass(frozen=True)
class Handover:
    """The "Ask a person" and "This page is wrong" buttons, each with its second step."""

    store: Store
    people: People
    sources: SourceRegistry
    help_contact: str
    offer: Callable[[Press, list[Viewer]], Awaitable[Button]]
    """Makes the button that experts get with a private question."""

    async def ask_a_person(self, press: Press) -> Reply | None:
        key, experts = press.stored.id, await self._experts(press)
        if not experts:
            return self._nobody("No experts are named for this.")
        if await self.store.read(feedback.has, key, "person"):
            return Reply("I've asked them already.")
        if not press.sent.in_channel:
            names = colleagues.listed(experts)
            return Reply(
                f"I'll send {names} your name and this question, and nothing else:\n\n"
                + _quoted(press.stored.question),
                buttons=(Button("Send it", "person_agreed", key),),
            )
        room = await press.platform.room(press.sent.message)
        members = {each.id for each in room.people}
        present = [each.person for each in experts if room.is_public or each.person.id in members]
        if not present:
            return Reply(f"{colleagues.listed(experts)} would know, but cannot see this channel.")
        await press.platform.post(
            Place.of(press.sent), Reply("Could you help with this question?", people=tuple(present))
        )
        await self.store.write(feedback.add, key, press.giver, "person")
        return None

    async def share_with_experts(self, press: Press) -> Reply:
        key = press.stored.id
        if not press.is_by_asker:
            return NOT_YOURS
        if not (experts := await self._experts(press)):
            return self._nobody("No experts are named for this.")
        if not await self.store.read(feedback.has, key, "person"):
            question = _quoted(press.stored.question)
            text = f"would like your help with a question. Please write to them.\n\n{question}"
            offer = await self.offer(press, experts)
            note = Reply(text, people=(press.presser.person,), buttons=(offer,))
            await colleagues.tell_each(press.platform, experts, note)
            await self.store.write(feedback.add, key, press.giver, "person")
        return Reply(f"I've asked {colleagues.listed(experts)} to write to you.", closes=True)

    async def what_is_wrong(self, press: Press) -> Reply:
        if not (pages := await self._cited_pages(press)):
            return Reply("The pages of that answer are no longer available.")
        lines = []
        for page in pages.values():
            owners = colleagues.listed(await self._owners(press, page))
            lines.append(f"- {literal(page.title)}: {owners or 'nobody is known'}")
        return Reply(
            "\n".join(["I'll send your name and your note, but not your question, to:", *lines]),
            field=Field("What is wrong with it?"),
            buttons=tuple(
                Button(f"Report “{page.title[:50]}”", "wrong_note", f"{press.stored.id} {n}")
                for n, page in pages.items()
            ),
        )

    async def tell_the_owner(self, press: Press) -> Reply:
        key, kind = press.stored.id, f"wrong {press.argument}"
        if not (page := (await self._cited_pages(press)).get(press.argument)):
            return Reply("That page is no longer available.", closes=True)
        if not (owners := await self._owners(press, page)):
            return self._nobody("I can't tell who owns that page.")
        if not await self.store.read(feedback.has, key, kind, press.giver):
            note = f"\n\n{_quoted(press.typed)}" if press.typed else ""
            text = f"says that {linked(page.title, page.url)} is wrong.{note}"
            await colleagues.tell_each(
                press.platform, owners, Reply(text, people=(press.presser.person,))
            )
            await self.store.write(feedback.add, key, press.giver, kind)
        return Reply(f"Thanks. I've told {colleagues.listed(owners)}.", closes=True)

    def _nobody(self, why: str) -> Reply:
        contact = self.help_contact.rstrip(".")
        return Reply(f"{why} You can ask {contact}." if contact else why)

    async def _experts(self, press: Press) -> list[Viewer]:
        """The channel's, or else those of the sources that came nearest, or else of any source."""
        sources = self.sources
        channel = await self.store.read(controls.channel, press.sent.message.channel)
        near = {source for source, _ in press.stored.pages("cited", "closest", "nearest")}
        for named in (
            channel.experts,
            [each for name in near & sources.keys() for each in sources[name].settings.experts],
            [
                each
                for name in sources.keys() & (channel.sources or sources)
                for each in sources[name].settings.experts
            ],
        ):
            if found := await colleagues.named(self.people, press.platform, named):
                return found[:_MOST_EXPERTS]
        return []

    async def _cited_pages(self, press: Press) -> dict[str, PageSummary]:
        """By the number of their first citation."""
        keys = [each.page for each in press.stored.used("cited")]
        cards = await self.store.read(
            documents.summaries, keys, (press.presser.reader,), self.sources.with_verified
        )
        shown = [key for key in dict.fromkeys(keys) if key in cards][:_PAGES_OFFERED]
        return {str(keys.index(key) + 1): cards[key] for key in shown}

    async def _owners(self, press: Press, page: PageSummary) -> list[Viewer]:
        """The first who may read it of: its author, the source's experts, and the admins."""
        emails = _ADDRESS.findall(page.author) or await self.store.read(
            grants.emails_of, page.source, page.author
        )
        if page.source == VERIFIED:
            emails = [each.owner for each in await self.store.read(verified.load, [page.id])]
        author = [f"user:{emails[0].lower()}"] if len(emails) == 1 and emails[0] else []
        for named in (author, self.sources.experts.get(page.source, ()), self.people.admins):
            found = [
                each
                for each in await colleagues.named(self.people, press.platform, named)
                if await self.store.read(
                    answers.may_see,
                    [(page.source, page.id)],
                    (each.reader,),
                    self.sources.with_verified,
                )
            ]
            if found:
                return found[:_MOST_EXPERTS]
        return []


def _quoted(text: str) -> str:
    return f"```\n{text[:MAX_TYPED].replace('```', '` ` `')}\n```"
