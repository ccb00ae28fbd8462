"""Choose who is asked: the first of several circles in which anyone is able to help."""

from collections.abc import AsyncIterator, Collection
from contextlib import suppress
from dataclasses import dataclass

from bot.admin.services import AdminServices
from bot.chat import colleagues
from bot.chat.platform import Platform, Room
from bot.people import Viewer
from bot.store import controls
from bot.store.answers import StoredAnswer
from knowledge.catalog import documents
from knowledge.errors import NothingIndexedError
from knowledge.text import keywords

_MOST_EXPERTS = 5
# As `Classifier.cosine` gives it. Of 24 made-up questions, that finds the subject of half of those
# that do not name it, and gives one to a fifth of those that have none.
_ABOUT_IT = 0.2


@dataclass(frozen=True)
class Router:
    """Finds the experts for one question."""

    services: AdminServices
    platform: Platform
    stored: StoredAnswer
    channel: str
    """Where it was asked."""

    async def experts(self, room: Room | None, without: Collection[str]) -> list[Viewer]:
        """With a `room`, only those who can see it. `without` holds ids and principals."""
        async for circle in self._circles():
            able = [
                each
                for each in circle
                if can_see(each, room) and not each.is_among(frozenset(without))
            ]
            if able:
                return able[:_MOST_EXPERTS]
        return []

    async def _circles(self) -> AsyncIterator[list[Viewer]]:
        store, people, sources = self.services.store, self.services.people, self.services.sources

        async def named(names: Collection[str]) -> list[Viewer]:
            return await colleagues.named(people, self.platform, names)

        nearest = [each.page for each in self.stored.used("cited", "closest")][:1]
        pages = await store.read(documents.summaries, nearest, None, sources.with_verified)
        for page in pages.values():
            owner = await named(await colleagues.author_of(store, page))
            yield await colleagues.readers_of(people, nearest, owner)
        by_subject = await store.read(controls.experts_by_subject)
        yield await named(by_subject.get(await self._subject_among(list(by_subject)), ()))
        channel = await store.read(controls.channel, self.channel)
        yield await named(channel.experts)
        near = {source for source, _ in self.stored.pages("cited", "closest", "nearest")}
        for names in (near, channel.sources or sources):
            yield await named([e for name in names for e in sources.experts.get(name, ())])
        yield await named(people.admins)

    async def _subject_among(self, subjects: list[str]) -> str:
        """The longest that the question names, or else the nearest in meaning. Empty for none."""
        question, parts = self.stored.trace.query, self.services.answerer.parts
        said = set(keywords.terms(question))
        named = [e for e in subjects if (own := keywords.terms(e)) and said.issuperset(own)]
        if named or not subjects:
            return max(named, key=len, default="")
        with suppress(NothingIndexedError):
            vectors = await parts.search.vectors()
            found = await vectors.of([question, *subjects])
            if found and (classifier := await parts.intents.classifier(vectors)):
                cosines = [classifier.cosine(found[0], each) for each in found[1:]]
                likeness, subject = max(zip(cosines, subjects, strict=True))
                return subject if likeness >= _ABOUT_IT else ""
        return ""


def can_see(someone: Viewer, room: Room | None) -> bool:
    return not room or room.is_public or someone.person.id in {each.id for each in room.people}
