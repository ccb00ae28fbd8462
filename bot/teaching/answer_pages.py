"""The web pages and forms for verified answers."""

from collections.abc import Mapping
from typing import Any

from fastapi import Response

from bot.admin import readers
from bot.answer.wording import date, literal, standing
from bot.teaching import telling
from bot.teaching.changes import Change
from bot.teaching.commands.answers import change_of
from bot.teaching.keeper import Keeper
from bot.teaching.teachers import Teacher, teacher_of
from bot.web.pages.door import View
from bot.web.pages.paging import Page
from bot.web.pages.visit import ChoiceError, NotFoundError, Notice, Visit
from knowledge.catalog.verified import VerifiedAnswer
from knowledge.document import digest
from knowledge.errors import UsageError
from knowledge.text import keywords

_FIELDS = ("question", "answer", "by", "owner", "readers", "review")


class _ChangedMeanwhileError(UsageError):
    """Someone else has saved the answer since this form was shown."""


def fields_of(answer: VerifiedAnswer | None) -> dict[str, str]:
    """What its form is filled in with. Readers of several layers cannot be written in one box."""
    if not answer:
        return dict.fromkeys(_FIELDS, "")
    names = sorted(*answer.readers) if len(answer.readers) == 1 else []
    whom = ", ".join(each.removeprefix("user:") for each in names)
    values = answer.question, answer.text, "", answer.owner, whom, date(answer.review_at)
    return dict(zip(_FIELDS, values, strict=True))


def _version(answer: VerifiedAnswer) -> str:
    """A form holds it. It tells both what others have changed since, and what its sender has."""
    return " ".join(map(_stamp, fields_of(answer).values()))


def _stamp(text: str) -> str:
    return digest(text.replace("\r\n", "\n"))[:8]


_WORDS: dict[str, Any] = {
    "standing": standing,
    "readers_of": telling.readers_of,
    "upkeep": telling.upkeep,
    "version": _version,
}


async def _list(visit: Visit) -> Response:
    words, every = visit.query("q"), reversed(await _readable(visit))
    found = [each for each in every if keywords.holds(f"{each.question} {each.text}", words)]
    answers = Page.of(found, visit.page_number, 20)
    return await visit.page("teaching/templates/verified.html", answers=answers, q=words, **_WORDS)


async def _show(visit: Visit) -> Response:
    answer = None if visit.path("key") == "new" else await _one(visit)
    return await visit.page(
        "teaching/templates/verified_form.html", answer=answer, fields=fields_of(answer), **_WORDS
    )


async def _add(visit: Visit) -> Response:
    change = await new_answer_in(visit)
    await check_what_it_replaces(visit, change)
    saved = await Keeper.of(visit.services).add_one(await _teacher(visit), change)
    return await visit.go("/answers", telling.saved(saved))


async def _edit(visit: Visit) -> Response:
    """Only the fields that its sender has changed are saved."""
    teacher, old = await _teacher(visit), await _one(visit)
    before = dict(zip(_FIELDS, (visit.typed("version") or _version(old)).split(), strict=False))
    changed = {
        name: visit.typed(name)
        for name in _FIELDS
        if name in visit.form and _stamp(visit.typed(name)) != before.get(name)
    }
    if not changed.keys() & {"question", "answer"} and changed.get("by") == old.verified_by:
        del changed["by"]
    elif changed.keys() & {"question", "answer"} and not (teacher.email or "by" in changed):
        raise UsageError("Give the e-mail address of whoever vouches for the new words.")
    if (change := await _change_in(visit, changed)) == Change():
        return await visit.go("/answers", f"Verified answer {old.id} stays as it was.")
    try:
        saved = await Keeper.of(visit.services).edit(
            teacher, old.id, change, lambda now: _check_version(visit, now)
        )
    except _ChangedMeanwhileError as error:
        said = f"{error} Your own changes are in the form below. To make them, save again."
        return await visit.go(f"/answers/{old.id}", Notice(said, 409, changed))
    return await visit.go("/answers", telling.saved(saved))


async def _confirm(visit: Visit) -> Response:
    saved = await Keeper.of(visit.services).edit(
        await _teacher(visit), visit.path("key"), Change(), lambda now: _check_version(visit, now)
    )
    return await visit.back(telling.saved(saved))


async def _remove(visit: Visit) -> Response:
    _check_version(visit, old := await _one(visit))
    await Keeper.of(visit.services).remove(await _teacher(visit), old.id)
    said = f"Verified answer {old.id} is removed, and its replies are withdrawn."
    return await visit.go("/answers", said)


def _check_version(visit: Visit, answer: VerifiedAnswer) -> None:
    if visit.typed("version") not in ("", _version(answer)):
        raise _ChangedMeanwhileError(
            f"Someone else has changed answer {answer.id} meanwhile, so nothing was saved. "
            "Read it as it stands now."
        )


async def new_answer_in(visit: Visit) -> Change:
    if not visit.typed("by") and not visit.visitor.viewer.email:
        raise UsageError("Give the e-mail address of whoever vouches for it.")
    return await _change_in(visit, {name: visit.typed(name) for name in _FIELDS})


async def check_what_it_replaces(visit: Visit, change: Change) -> None:
    same = await Keeper.of(visit.services).replaced_by(await _teacher(visit), change)
    if same and not visit.has_chosen(choice := f"replace-{same.id}"):
        warning = (
            f"Verified answer {same.id} has that question already, and says "
            f"{literal(same.text, 500)}. To keep both, word your question differently."
        )
        raise ChoiceError(warning, f"Replace answer {same.id}", choice)


async def _change_in(visit: Visit, fields: Mapping[str, str]) -> Change:
    """An empty box for the readers, the owner or the date leaves that as it is."""
    teacher = await _teacher(visit)
    change = await change_of(visit.as_command(), teacher, dict(fields))
    if change.readers and not (teacher.may_read(change.readers) or visit.has_chosen("readers")):
        warning = (
            f"You are not among its readers, {readers.described(change.readers)}. Once it is "
            "saved, you can no longer see or change it."
        )
        raise ChoiceError(warning, "Save it for them only", "readers")
    return change


async def _teacher(visit: Visit) -> Teacher:
    return await teacher_of(visit.as_command())


async def _readable(visit: Visit, key: str | None = None) -> list[VerifiedAnswer]:
    return await Keeper.of(visit.services).readable(await _teacher(visit), key)


async def _one(visit: Visit) -> VerifiedAnswer:
    if not (found := await _readable(visit, visit.path("key"))):
        raise NotFoundError("No verified answer that you may read has this number.")
    return found[0]


VIEWS: dict[str, View] = {
    "GET /answers": _list,
    "POST /answers": _add,
    "GET /answers/{key}": _show,
    "POST /answers/{key}": _edit,
    "POST /answers/{key}/confirm": _confirm,
    "POST /answers/{key}/remove": _remove,
}
