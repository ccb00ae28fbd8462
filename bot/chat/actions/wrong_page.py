"""Tell a page's owner that it is wrong."""

from dataclasses import dataclass

from bot.answer.wording import linked, literal, quoted
from bot.chat import colleagues
from bot.chat.actions.press import Press
from bot.chat.platform import Button, Field, Reply
from bot.people import People, Viewer
from bot.store import Store, feedback
from ingest.registry import SourceRegistry
from knowledge.catalog import documents
from knowledge.catalog.documents import PageSummary

_MOST_EXPERTS = 5
_PAGES_OFFERED = 4


@dataclass(frozen=True)
class WrongPages:
    """The button "This page is wrong", with its second step."""

    store: Store
    people: People
    sources: SourceRegistry
    help_contact: str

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
            note = f"\n\n{quoted(press.typed)}" if press.typed else ""
            text = f"says that {linked(page.title, page.url)} is wrong.{note}"
            await colleagues.tell_each(
                press.platform, owners, Reply(text, people=(press.presser.person,))
            )
            await self.store.write(feedback.add, key, press.giver, kind)
        return Reply(f"Thanks. I've told {colleagues.listed(owners)}.", closes=True)

    def _nobody(self, why: str) -> Reply:
        contact = self.help_contact.rstrip(".")
        return Reply(f"{why} You can ask {contact}." if contact else why)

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
        author = await colleagues.author_of(self.store, page)
        for named in (author, self.sources.experts.get(page.source, ()), self.people.admins):
            found = await colleagues.named(self.people, press.platform, named)
            if able := await colleagues.readers_of(self.people, [(page.source, page.id)], found):
                return able[:_MOST_EXPERTS]
        return []
