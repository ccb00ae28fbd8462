"""The admin's page, whose forms do what the commands of the same names do, and the audit log."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from fastapi import Response

from bot.admin.commands import erase, explain, operate, reload
from bot.admin.commands.context import CommandContext
from bot.chat.platform import Platform
from bot.store import audit, controls
from bot.web.pages.door import Views
from bot.web.pages.paging import Page
from bot.web.pages.visit import ChoiceError, Notice, Visit
from knowledge import access
from knowledge.errors import UsageError
from knowledge.text import keywords

_AUDITED = 10_000


def views(platforms: Mapping[str, Platform]) -> Views:
    return {
        "admin": {
            "GET /admin": _show,
            "GET /audit": _show_audit,
            "POST /reload": partial(_run, reload.command),
            "POST /stop": partial(_run, operate.stop),
            "POST /start": partial(_run, operate.start),
            "POST /access": partial(_explain, platforms),
            "POST /purge": _purge,
            "POST /unpurge": _unpurge,
            "POST /forget": _forget,
        }
    }


async def _show(visit: Visit) -> Response:
    services = visit.services
    return await visit.page(
        "admin.html",
        is_stopped=await services.store.read(controls.is_stopped),
        file=services.settings.file,
        changes=await services.status.live.changes_in_the_file(),
    )


async def _show_audit(visit: Visit) -> Response:
    words = visit.query("q")
    latest = await visit.services.store.read(audit.latest, _AUDITED, visit.visitor.reader)
    found = [e for e in latest if keywords.holds(f"{e.actor} {e.action} {e.subject}", words)]
    return await visit.page("audit.html", entries=Page.of(found, visit.page_number, 50), q=words)


async def _run(command: Callable[[CommandContext], Awaitable[str]], visit: Visit) -> Response:
    return await visit.back(await command(visit.as_command()))


async def _explain(platforms: Mapping[str, Platform], visit: Visit) -> Response:
    """Chat knows whether they are a guest, and which of its own groups they are in."""
    services, email = visit.services, _address(visit.typed("reader"))
    reader, unknown = await services.people.reader(email), "\n\nNo chat knows that address."
    for platform in platforms.values():
        for user_id in await platform.find(f"user:{email}"):
            reader = (await services.people.viewer(await platform.person(user_id))).reader
            unknown = ""
    said = await explain.explain(
        services.store.catalog, services.sources, reader, visit.typed("page")
    )
    if unknown:
        said += f"{unknown} This takes them for a full member of the company."
    return await visit.back(Notice(said, typed=visit.form))


async def _purge(visit: Visit) -> Response:
    if not visit.has_chosen("erase"):
        warning = (
            "This erases the page, the verified answers that quote it, and its words in every "
            "reply. That cannot be undone."
        )
        raise ChoiceError(warning, "Purge it", "erase")
    return await visit.back(await erase.purge(visit.as_command(visit.typed("purged"))))


async def _unpurge(visit: Visit) -> Response:
    return await visit.back(await erase.unpurge(visit.as_command(visit.typed("purged"))))


async def _forget(visit: Visit) -> Response:
    email = _address(visit.typed("person"))
    if not visit.has_chosen("erase"):
        warning = f"This erases all that is stored about `{email}`. That cannot be undone."
        raise ChoiceError(warning, "Forget them", "erase")
    return await visit.back(await erase.forget(visit.as_command(email)))


def _address(text: str) -> str:
    if not access.is_address(text):
        raise UsageError("Give the person's e-mail address.")
    return text.lower()
