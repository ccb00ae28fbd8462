"""Tell the admins what ingest and the replicas have reported."""

import time
from collections.abc import Mapping
from functools import partial

import structlog

from bot.admin import withheld
from bot.chat import colleagues
from bot.chat.platform import Platform, Reply
from bot.people import People, Viewer
from knowledge.catalog import Catalog, events
from knowledge.catalog.events import Event
from knowledge.errors import ChatError

log = structlog.get_logger()

_ATTEMPTS = 35  # About a day.
_TEXTS = {
    "sync_failing": "The source {source} has failed to sync {times} times in a row: {error}",
    "embedding_failing": (
        "The pages of {source} could not be embedded: {error} Until that works, I find them only "
        "by their words."
    ),
    "sweep_failing": (
        "The permissions of {source} could not be read: {error} The last known ones hold until "
        "`withhold_after` has passed, and then all of its pages are withheld."
    ),
    "removals_held": (
        "{held:,} of the {of:,} documents of {source} are missing from it. I no longer cite them, "
        "but have kept them in case that is a fault. If they are meant to be gone, run "
        "`/footnote sync {source} --confirm-removals`."
    ),
    "service_failing": (
        "At {since}, this was wrong: {problem} `footnote doctor` shows whether it still is."
    ),
    "answers_narrowed": (
        "Verified answer {answer} holds words that stand on a restricted page, so it is now only "
        "for that page's readers. `answers edit {answer} --readers everyone` opens it again."
    ),
}


async def tell_admins(catalog: Catalog, people: People, platforms: Mapping[str, Platform]) -> None:
    """Each platform hears of each event once. One that refuses holds up no other."""
    for event in await catalog.read(events.waiting):
        if time.time() < event.details.get("retry_at", 0):
            continue
        text, told = _text(event), list(event.details.get("told", ()))
        if "told" not in event.details:
            log.warning(text)
        for name in platforms.keys() - {*told}:
            try:
                admins = await colleagues.named(people, platforms[name], people.admins)
                await colleagues.tell_each(platforms[name], admins, partial(_for, catalog, event))
                told.append(name)
            except ChatError as error:
                log.error("the admins could not be told", platform=name, cause=str(error))
        attempts = event.details.get("attempts", 0) + 1
        if platforms.keys() <= {*told} or attempts == _ATTEMPTS:
            await catalog.write(events.done, event)
        else:
            retry_at = time.time() + min(2**attempts, 3600)
            progress = {"told": told, "attempts": attempts, "retry_at": retry_at}
            await catalog.write(events.amend, event, progress)


async def _for(catalog: Catalog, event: Event, admin: Viewer) -> Reply:
    """Each admin is shown the withheld pages that they may know of."""
    lines = []
    if event.kind == "pages_withheld":
        actor = admin.email or ""
        lines = await withheld.show(catalog, event.source, admin.reader, actor, is_asked=False)
    return Reply("\n".join([_text(event), "", *(f"- {each}" for each in lines)]).strip())


def _text(event: Event) -> str:
    if event.kind == "pages_withheld":
        return withheld.advice(event.source, event.details["count"])
    if event.kind == "pages_followed":
        counts = (f"{n:,} {how}" for how in ("retired", "purged") if (n := event.details.get(how)))
        return (
            f"Some pages have moved in {event.source}, and are still left out under their new "
            f"names: {' and '.join(counts)}. `unretire` or `unpurge` takes that back."
        )
    return _TEXTS[event.kind].format(source=event.source, **event.details)
