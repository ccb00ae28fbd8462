"""The pages of the verified answers."""

from typing import Any

from fastapi import Response

from bot.admin.commands.answers import change_of
from bot.answer.verified.choice import standing
from bot.teaching import telling
from bot.teaching.keeper import Change
from bot.teaching.teachers import Teacher
from bot.web.pages.paging import Page
from bot.web.pages.visit import NotFoundError, Visit
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.errors import UsageError

_WORDS: dict[str, Any] = {
    "standing": standing,
    "readers_of": telling.readers_of,
    "upkeep": telling.upkeep,
}


async def listing(visit: Visit) -> Response:
    wanted = visit.query("q").casefold().split()
    found = [
        each
        for each in reversed(await _readable(visit))
        if all(word in f"{each.question} {each.text}".casefold() for word in wanted)
    ]
    answers = Page.of(found, visit.page_number, 20)
    return await visit.page("verified.html", answers=answers, q=visit.query("q"), **_WORDS)


async def blank(visit: Visit) -> Response:
    return await visit.page("verified_form.html", answer=None)


async def one(visit: Visit) -> Response:
    if not (found := await _readable(visit, visit.path("key"))):
        raise NotFoundError("No verified answer that you may read has this number.")
    return await visit.page("verified_form.html", answer=found[0], **_WORDS)


async def add(visit: Visit) -> Response:
    teacher = await visit.as_admin.teacher()
    saved = await visit.services.keeper.add_one(teacher, await change_in(visit, teacher))
    return await visit.go("/answers", telling.saved(saved))


async def edit(visit: Visit) -> Response:
    teacher, key = await visit.as_admin.teacher(), visit.path("key")
    saved = await visit.services.keeper.edit(teacher, key, await change_in(visit, teacher))
    return await visit.go("/answers", telling.saved(saved))


async def confirm(visit: Visit) -> Response:
    teacher = await visit.as_admin.teacher()
    saved = await visit.services.keeper.edit(teacher, visit.path("key"), Change())
    return await visit.back(telling.saved(saved))


async def remove(visit: Visit) -> Response:
    gone = await visit.services.keeper.remove(await visit.as_admin.teacher(), visit.path("key"))
    said = f"Verified answer {gone.id} is removed, and its replies are withdrawn."
    return await visit.go("/answers", said)


async def change_in(visit: Visit, teacher: Teacher) -> Change:
    """What the form says. An empty box for the readers, the owner or the date leaves that as is."""
    if not visit.typed("by"):
        raise UsageError("Give the e-mail address of whoever vouches for it.")
    names = "question", "answer", "by", "readers", "owner", "review"
    return await change_of(visit.as_admin, teacher, {name: visit.typed(name) for name in names})


async def _readable(visit: Visit, key: str | None = None) -> list[VerifiedAnswer]:
    return await visit.services.keeper.readable(Teacher("", reader=visit.visitor.reader), key)
