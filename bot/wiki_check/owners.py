"""Put findings into words, and send them to the owners of their pages."""

import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.admin.services import AdminServices
from bot.answer.wording import counted, linked, literal
from bot.chat import colleagues
from bot.chat.feature import Feature
from bot.chat.messages import ButtonPress
from bot.chat.platform import Button, Platform, Reply
from bot.people import Viewer
from bot.store import audit, controls
from bot.store import findings as stored
from bot.wiki_check import findings, pairs
from bot.wiki_check.findings import Finding
from knowledge.access import Audience
from knowledge.catalog import state
from knowledge.errors import ChatError, UsageError

_WEEK, _SENT = 7 * 86400, "wiki check sent"
_IN_A_MESSAGE, _LINKS_SHOWN = 5, 5


async def listed(services: AdminServices, audience: Audience | None) -> list[Finding]:
    return await services.store.read(
        findings.read, services.settings, services.sources.names, audience
    )


async def one(services: AdminServices, audience: Audience | None, key: str) -> Finding:
    for each in await listed(services, audience):
        if each.key == key:
            return each
    raise UsageError("There is no such finding. It may have been mended or dismissed.")


def described(finding: Finding) -> str:
    names = [linked(each.title or each.id, each.url) for each in finding.pages]
    match finding.kind:
        case "conflicts":
            sides = zip(names, finding.details, strict=True)
            both = ", but ".join(f"{name} says {literal(said, 300)}" for name, said in sides)
            text = f"These may disagree: {both}"
        case "broken_links":
            links = ", ".join(map(literal, finding.details[:_LINKS_SHOWN]))
            if (more := len(finding.details) - _LINKS_SHOWN) > 0:
                links += f" and {more} more"
            text = f"{names[0]} links to {links}, where I know of no page."
        case _:
            text = f"{' and '.join(names)}: {finding.details[0]}"
    return f"{text} Cited {counted(finding.replies, 'time')}." if finding.replies else text


async def send(services: AdminServices, platforms: Sequence[Platform], finding: Finding) -> str:
    """To its pages' owners, or else their sources' experts. Return what to tell the sender."""
    for names in (await _owners(services, finding), _experts(services, finding)):
        if told := await _tell(
            services, platforms, names, "An admin asks you to look at this:", [finding]
        ):
            return f"I've sent it to {colleagues.listed(told)}."
    raise UsageError("I can reach no owner or expert who may read it. That needs Slack or Teams.")


async def keep_up(services: AdminServices, platforms: Mapping[str, Platform]) -> None:
    """Check what has changed. Once a week, tell each owner of their own pages."""
    store = services.store
    await pairs.update(services)
    if not (platforms and services.settings.wiki_check.weekly) or await store.read(
        controls.is_stopped
    ):
        return
    if (last := await store.read(state.value, _SENT)) and time.time() - last < _WEEK:
        return
    # Marked first: a message that is lost does less harm than one that repeats.
    await store.write(state.put, _SENT, time.time())
    by_owner = defaultdict[str, list[Finding]](list)
    for finding in await listed(services, None) if last else ():  # The first follows in a week.
        for owner in await _owners(services, finding):
            by_owner[owner].append(finding)
    for owner, theirs in by_owner.items():
        await _tell(services, [*platforms.values()], [owner], "Your pages need a look:", theirs)


async def _owners(services: AdminServices, finding: Finding) -> list[str]:
    named = [await colleagues.author_of(services.store, page) for page in finding.pages]
    return list(dict.fromkeys(name for each in named for name in each))


def _experts(services: AdminServices, finding: Finding) -> list[str]:
    experts = services.sources.experts
    return [name for each in finding.pages for name in experts.get(each.source, ())]


async def _tell(
    services: AdminServices,
    platforms: Sequence[Platform],
    names: Sequence[str],
    opening: str,
    found: Sequence[Finding],
) -> list[Viewer]:
    """Each gets the findings whose pages they may read, on the first platform that reaches any."""
    people, told = services.people, list[Viewer]()
    for platform in platforms:
        with suppress(ChatError):
            for person in await colleagues.named(people, platform, names):
                theirs = [
                    each
                    for each in found
                    if await colleagues.readers_of(
                        people, {(e.source, e.id) for e in each.pages}, [person]
                    )
                ]
                if theirs and people.is_in_pilot(person, None):
                    await platform.tell(person.person.id, _message(opening, theirs))
                    told.append(person)
        if told:
            break
    return told


def _message(opening: str, found: Sequence[Finding]) -> Reply:
    shown = list(enumerate(found[:_IN_A_MESSAGE], 1))
    lines = "\n".join(f"{n}. {described(each)}" for n, each in shown)
    more = f"{len(found) - len(shown):,} more follow once these are dealt with." * (
        len(found) > len(shown)
    )
    buttons = tuple(Button(f"Dismiss {n}", "dismiss_finding", each.key) for n, each in shown)
    return Reply(f"{opening}\n\n{lines}", note=more, buttons=buttons)


@dataclass(frozen=True)
class Dismissals(Feature):
    """Takes the buttons under those messages."""

    services: AdminServices

    async def on_press(
        self, platform: Platform, press: ButtonPress, presser: Viewer
    ) -> Reply | None:
        if press.action != "dismiss_finding":
            return None
        services = self.services
        try:
            finding = await one(services, (presser.reader,), press.value)
        except UsageError as error:
            return Reply(str(error))
        named = [*await _owners(services, finding), *_experts(services, finding)]
        entitled = frozenset((*named, *services.people.admins))
        if not (presser.is_member and presser.is_among(entitled)):
            return Reply("Only its pages' owners and experts can dismiss that.")
        await services.store.write(stored.dismiss, finding.key)
        await services.store.write(
            audit.add, presser.email or press.sender, "wiki-check dismiss", finding.key
        )
        return Reply("Dismissed.")
