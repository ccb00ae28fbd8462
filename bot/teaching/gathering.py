"""Make a proposal for a verified answer out of what was said, and where."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from bot.answer import wording
from bot.answer.crisis.screen import Screen
from bot.answer.intents.reading import opening_of
from bot.answer.log import AnswerLog
from bot.chat import intent
from bot.chat.messages import ChatQuestion, Incoming
from bot.chat.platform import Platform, Said
from bot.people import Viewer
from bot.platforms import ids
from bot.store import exchanges, inbox, replies
from bot.store.answers import StoredAnswer
from bot.store.proposals import Proposal
from bot.teaching.changes import ALL_STAFF
from knowledge import access
from knowledge.access import EVERYONE, Rule
from knowledge.catalog import verified
from knowledge.document import VERIFIED, digest
from knowledge.errors import UsageError

_MARK = re.compile(r" ?\[\d{1,2}\](?![(\w])")
_OPENS_WITH_MENTIONS = re.compile(rf"(?:{ids.MENTION.pattern}[\s,:]*)+")
_MOST_NAMES = 10


@dataclass(frozen=True)
class Gatherer:
    """Reads one conversation for one person who wants something in it saved."""

    log: AnswerLog
    platform: Platform
    saver: Viewer
    screen: Screen

    async def from_thread(self, message: ChatQuestion) -> Proposal:
        """For "remember that": the last answer, whether a person or the bot gave it."""
        asked = await self._asked_here(message)
        thread = await self._said_before(message)
        # A colon brings in the answer. After a comma, there is more often a remark on the last one.
        own = message.text.removeprefix(opening_of(message.text) or message.text).strip()
        is_remark, own = own.startswith((",", ".", "!", ";")), own.lstrip(",.:;!-–— \n")
        if own and not is_remark:
            return await self._proposal(message, _question(asked, thread), own, asked)
        to_the_bot = await self.log.store.read(inbox.said_to_the_bot, message)
        said = _peoples_answer(thread, to_the_bot, message.asker)
        answered = [(key, each) for key, each in asked if each.status == "answered"]
        is_by_the_asker = said and any(
            f"{message.platform}:{said[0].author}" == e.asker for _, e in answered
        )
        if answered and (not said or is_by_the_asker or answered[-1][0] > said[-1].id):
            return await self.from_reply(answered[-1][1], message)
        before = [each for each in thread if not said or each.id < said[0].id]
        asked = [each for each in asked if not said or each[0] < said[0].id]
        text = "\n\n".join(each.written or each.text for each in said) or own
        return await self._proposal(message, _question(asked, before), text, asked)

    async def from_message(self, chosen: ChatQuestion, reply_id: str) -> Proposal:
        """For the shortcut on one message, which may be a reply of the bot's."""
        key = await self.log.store.read(replies.answer_in, chosen.platform, reply_id)
        stored, sent = await self.log.load(key), await self.log.sent(key)
        if stored and sent and sent.channel == chosen.channel:
            return await self.from_reply(stored, chosen)
        asked = [each for each in await self._asked_here(chosen) if each[0] < chosen.message_id]
        question = _question(asked, await self._said_before(chosen))
        return await self._proposal(chosen, question, chosen.text, asked)

    async def from_reply(self, stored: StoredAnswer, place: Incoming) -> Proposal:
        """One of the bot's own answers, with links to its pages in the place of its marks."""
        answer = (
            await self.log.restore(stored, (self.saver.reader,)) if stored.is_released else None
        )
        if not answer or not answer.citations or stored.intent != "question":
            return await self._proposal(
                place, stored.question if stored.is_released else "", "", []
            )
        if any(source == VERIFIED for source, _ in stored.pages("cited")):
            raise UsageError("That is a verified answer already. `answers list` has its number.")
        cited = (wording.linked(wording.place(hit), hit.url) for _, hit in wording.sources(answer))
        text = f"{_MARK.sub('', answer.text)}\n\nFrom {', '.join(cited)}."
        pages = sorted(page for page in stored.rests_on if page[0] != VERIFIED)
        made = await self._proposal(place, stored.question, text, [("", stored)])
        # A model may have drawn on a verified answer earlier in the thread.
        earlier = [key for source, key in stored.rests_on if source == VERIFIED]
        rules = [each.readers for each in await self.log.store.read(verified.load, earlier)]
        return replace(made, pages=pages, readers=made.readers.union(*rules))

    async def in_own_words(self, message: ChatQuestion) -> str:
        """A message with its links and the names that it mentions, if its thread can be read."""
        thread = await self.platform.said_before(
            replace(message, message_id=f"{message.message_id}~")
        )
        written = (each.written for each in thread if each.id == message.message_id)
        return await with_names(self.platform, next(written, "") or message.text)

    async def readers_of(self, place: Incoming) -> Rule:
        """All staff for a public channel. Otherwise the colleagues who are there now."""
        present = [self.saver.email]
        if place.in_channel:
            room = await self.platform.room(place)
            if room.is_public:
                return ALL_STAFF
            present += [each.email for each in room.people if each.is_member]
        elif place.asker != self.saver.person.id:
            present.append((await self.platform.person(place.asker)).email)
        return access.rule([EVERYONE], [f"user:{each}" for each in present if each])

    async def _said_before(self, message: Incoming) -> list[Said]:
        """A message about danger is left blank, since it must be neither stored nor passed on."""
        return [
            replace(each, text="", written="")
            if not each.by_bot and await self.screen.danger_in(each.text)
            else each
            for each in await self.platform.said_before(message)
        ]

    async def _asked_here(self, message: Incoming) -> list[tuple[str, StoredAnswer]]:
        found = await self.log.store.read(exchanges.answers_before, message, time.time())
        return [(row.message_id, each) for row, each in found]

    async def _proposal(
        self, place: Incoming, question: str, text: str, asked: Sequence[tuple[str, StoredAnswer]]
    ) -> Proposal:
        sender = f"{place.platform}:{self.saver.person.id}"
        return Proposal(
            digest("proposal", sender, place.channel, place.thread, question, text or time.time()),
            sender,
            place.channel,
            question,
            await with_names(self.platform, text),
            await self.readers_of(place),
            miss=_latest(asked).id if asked and text else None,
        )


async def with_names(platform: Platform, text: str) -> str:
    """Put names for mentions, which notify nobody. Those that only address someone go."""
    if opening := _OPENS_WITH_MENTIONS.match(text):
        text = text[opening.end() :]
    for mention in list(dict.fromkeys(ids.MENTION.findall(text)))[:_MOST_NAMES]:
        person = await platform.person(mention[1:])
        text = text.replace(mention, person.name or person.email or mention)
    return text


def _peoples_answer(thread: Sequence[Said], to_the_bot: set[str], saver: str) -> list[Said]:
    """The last messages in a row of whoever answered: the saver, or else anyone but the asker."""
    people = [each for each in thread if not (each.by_bot or each.by_another_app)]
    said = [
        each
        for each in people[1:]
        if each.id not in to_the_bot and each.text and not intent.is_pleasantry(each.text)
    ]
    likeliest = (
        [each for each in said if each.author == saver != people[0].author]
        or [each for each in said if each.author != people[0].author]
        or said
    )
    if not likeliest:
        return []
    last = likeliest[-1]
    backwards = people[people.index(last) :: -1]
    return list(takewhile(lambda each: each in said and each.author == last.author, backwards))[
        ::-1
    ]


def _latest(asked: Sequence[tuple[str, StoredAnswer]]) -> StoredAnswer:
    """The last answer, other than a next best one."""
    return next((each for _, each in reversed(asked) if each.intent != "wrong"), asked[-1][1])


def _question(asked: Sequence[tuple[str, StoredAnswer]], thread: Sequence[Said]) -> str:
    """What the bot was last asked here. Otherwise the thread's last question, or its opening."""
    if own := [
        each.question for _, each in asked if each.intent in ("question", "contact", "links")
    ]:
        return own[-1]
    said = [each.text for each in thread if not each.by_bot and each.text]
    return next((each for each in reversed(said) if "?" in each), "".join(said[:1]))
