"""Find the experts, owners or admins whom the settings name, and write to them."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable

import structlog

from bot.answer.wording import literal
from bot.chat.platform import Platform, Reply
from bot.people import People, Viewer
from bot.store import Store, answers
from knowledge.catalog import grants, verified
from knowledge.catalog.documents import PageSummary
from knowledge.document import VERIFIED, PageKey
from knowledge.errors import ChatError

log = structlog.get_logger()

_ADDRESS = re.compile(r"[^\s<>@]+@[^\s<>@]+")


async def named(people: People, platform: Platform, names: Iterable[str]) -> list[Viewer]:
    """The members of the company whom these ids, addresses and groups name."""
    ids = {each for name in people.with_members(names) for each in await platform.find(name)}
    found = [await people.viewer(await platform.person(each)) for each in sorted(ids)]
    return [each for each in found if each.is_member]


async def author_of(store: Store, page: PageSummary) -> list[str]:
    """A page's author or a verified answer's owner, for `named`. Empty if that is not clear."""
    emails = _ADDRESS.findall(page.author) or await store.read(
        grants.emails_of, page.source, page.author
    )
    if page.source == VERIFIED:
        emails = [each.owner for each in await store.read(verified.load, [page.id])]
    return [f"user:{emails[0].lower()}"] if len(emails) == 1 and emails[0] else []


async def readers_of(
    people: People, pages: Collection[PageKey], among: list[Viewer]
) -> list[Viewer]:
    """Those who may read every one of the pages."""
    read, sources = people.catalog.read, people.sources.with_verified
    return [each for each in among if await read(answers.may_see, pages, (each.reader,), sources)]


async def tell_each(
    platform: Platform, people: list[Viewer], reply: Reply | Callable[[Viewer], Awaitable[Reply]]
) -> list[tuple[str, str]]:
    """Send each a direct message, and return its channel and id. Raise if nobody was reached."""
    told = []
    for each in people:
        try:
            own = reply if isinstance(reply, Reply) else await reply(each)
            told.append(await platform.tell(each.person.id, own))
        except ChatError as error:
            if each is people[-1] and not told:
                raise
            log.warning("someone could not be written to", cause=str(error))
    return told


def listed(people: list[Viewer]) -> str:
    """Their names, for a reply, in a form that notifies nobody."""
    return ", ".join(literal(each.person.name or each.email or each.person.id) for each in people)


def as_named(people: list[Viewer]) -> list[str]:
    """As the settings would name them: by their address, which holds on every platform."""
    return [f"user:{each.email}" if each.email else each.person.id for each in people]
