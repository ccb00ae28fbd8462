"""The commands `requests` and `experts`."""

from collections.abc import Sequence
from typing import Any

from bot.admin.commands.context import CommandContext
from bot.answer.wording import ago, literal
from bot.requests.roles import Roles
from bot.requests.steps import written
from bot.requests.table import COMMANDS
from bot.store import answers, audit, controls, requests
from bot.store.requests import Request
from knowledge.errors import UsageError

_LISTED = 30
_NONE = "No request is open."
_HOW = "Write as in `experts payroll ana@example.com`, or `experts payroll off`."

Listed = list[tuple[Request, str | None]]
"""Requests, each with its question if that may be shown."""


async def command(context: CommandContext) -> str:
    roles, step = Roles(context, context.platform, context.viewer), context.verb
    given = context.arguments("by")
    if step in ("", "list") and not given.words:
        return (
            _described(await listing(roles, await context.store.read(requests.unresolved))) or _NONE
        )
    is_step = step in ("claim", "pass", "resolve", "reopen")
    if not is_step or not 0 < len(given.words) <= 1 + (step == "pass"):
        raise UsageError(COMMANDS["requests"].how("requests"))
    request, whom = await roles.find(given.words[0]), "".join(given.words[1:])
    if step == "claim" and (whom := given.options.get("by", "")) and context.viewer:
        raise UsageError(
            f"To give it to someone else, write `requests pass {request.number} PERSON`."
        )
    if whom.startswith("group:") and step == "claim":
        raise UsageError("A request is claimed by one person, and not by a group.")
    said = await roles.take(step, request, whom and await context.someone(whom))
    if not context.viewer:
        await context.store.write(audit.add, context.actor, f"requests {step}", str(request.number))
    return said


async def at_home(context: CommandContext) -> str:
    roles = Roles(context, context.platform, context.viewer)
    theirs = await listing(roles, await context.store.read(requests.unresolved))
    return f"**Open requests**\n\n{_described(theirs)}" if theirs else ""


async def listing(roles: Roles, among: Sequence[Request]) -> Listed:
    known = list(filter(roles.may_know_of, among))
    ids = [each.answer for each in known if roles.may_read(each)]
    questions = await roles.services.store.read(answers.questions, ids)
    return [(each, questions.get(each.answer)) for each in known]


async def as_json(context: CommandContext) -> dict[str, Any]:
    every = await listing(
        Roles(context, None, None), await context.store.read(requests.opened_between)
    )
    return {
        "requests": [
            {
                "number": each.number,
                "status": each.status,
                "question": question,
                "experts": [name.removeprefix("user:") for name in each.experts],
                "claimed_by": each.holder.removeprefix("user:") or None,
                "opened_at": each.opened_at,
                "first_reply_at": each.first_reply_at,
                "resolved_at": each.resolved_at,
                "ticket": each.ticket or None,
            }
            for each, question in every
        ]
    }


def _described(found: Listed) -> str:
    lines = [
        f"- Request {each.number}: {literal(question) if question else 'from a private channel'}, "
        f"{'claimed by' if each.holder else 'open, with'} {written(each.in_charge)}, "
        f"asked {ago(each.opened_at)}" + (f", ticket {literal(each.ticket)}" if each.ticket else "")
        for each, question in found[:_LISTED]
    ]
    more = [f"- and {len(found) - _LISTED:,} newer ones"] if len(found) > _LISTED else []
    return "\n".join([*lines, *more])


async def experts(context: CommandContext) -> str:
    """Commas set several subjects apart, so that one expert can have all of a subject's words."""
    words, warning = context.argument.split(), ""
    if words:
        is_off = words[-1].lower() == "off"
        named = [word for word in words if "@" in word or word.startswith("group:")]
        given = " ".join(word for word in words[: -1 if is_off else None] if word not in named)
        subjects = [name for each in given.lower().split(",") if (name := each.strip(" \"'“”"))]
        if not subjects or is_off == bool(named):
            raise UsageError(_HOW)
        known = await context.store.read(controls.experts_by_subject)
        if is_off and (unknown := [each for each in subjects if each not in known]):
            raise UsageError(f"Nobody is named for {literal(unknown[0])}.")
        people = [await context.someone(each.strip(",")) for each in named]
        what = f"{', '.join(subjects)} {' '.join(people) or 'off'}"
        await context.change("experts", what, lambda db: controls.set_experts(db, subjects, people))
        warning = await context.unknown(people)
    by_subject = await context.store.read(controls.experts_by_subject)
    lines = [f"- {literal(subject)}: {written(names)}" for subject, names in by_subject.items()]
    return "\n".join(lines) + warning or f"No subject has experts. {_HOW}"
