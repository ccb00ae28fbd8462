"""One request for a page: who made it, what they sent, and the ways to respond."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, get_args
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from bot.admin.commands.context import CommandContext
from bot.admin.services import AdminServices
from bot.chat.platform import Platform, Reply
from bot.people import Viewer
from bot.store import sessions
from bot.web import rendering
from bot.web.addresses import local
from bot.web.pages.cookies import Cookies
from knowledge.access import Reader
from knowledge.catalog import retirements
from knowledge.document import digest
from knowledge.errors import UsageError
from knowledge.text.markup import storable

Role = Literal["employee", "expert", "admin"]
"""Each may do all that those before it may."""

_LAST_PAGE = 100_000
_WORTH_KEEPING = ("question", "answer", "note", "asked", "meaning")
_REFRESH = "footnote-refresh"


@dataclass(frozen=True)
class Visitor:
    """Whoever is signed in, with the rights that they have just now."""

    viewer: Viewer
    role: Role
    sender: str = ""
    """As "platform:id", if a chat knows them."""
    platform: Platform | None = None
    """That chat."""

    def has_role(self, least: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(least)

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    @property
    def reader(self) -> Reader:
        return self.viewer.reader

    @property
    def person(self) -> str | None:
        """As their votes are stored. None for a link from the shell that names nobody."""
        return self.viewer.email or self.sender or None

    @property
    def asker(self) -> str:
        """The id under which their questions on these pages are stored."""
        return sessions.asker(self.person or "shell")


@dataclass(frozen=True)
class Notice:
    """What the page after a form says, once. So no page is the response to a form."""

    text: str
    """Markdown. In a problem, only `code` has a meaning."""
    status: int = 200
    """From 400 on, it is a problem."""
    typed: Mapping[str, str] = field(default_factory=dict)
    """What stood in a form that was refused, to be put back."""
    about: str = ""
    """The id of the answer under which it stands."""
    box: str = ""
    """The label of a box to write in."""
    buttons: list[list[str]] = field(default_factory=list)
    """Each has a label, and an action with its argument."""

    @classmethod
    def of(cls, reply: Reply, about: str) -> "Notice":
        """A reply that chat would show to the presser of a button alone."""
        buttons = [
            [each.label, f"{each.action} {each.value.partition(' ')[2]}".strip()]
            for each in reply.buttons
        ]
        return cls(
            reply.text, about=about, box=reply.field.label if reply.field else "", buttons=buttons
        )


class NotFoundError(Exception):
    """What was asked for does not exist, or the visitor may not know that it does."""


class ChoiceError(UsageError):
    """A form would do something that its sender may not expect. It comes back with a button."""

    def __init__(self, warning: str, label: str, choice: str) -> None:
        super().__init__(warning)
        self.button = [label, choice]


@dataclass(frozen=True)
class Visit:
    """A request from someone who is signed in."""

    request: Request
    services: AdminServices
    visitor: Visitor
    secret: str
    """The session's."""
    form: Mapping[str, str]

    @property
    def token(self) -> str:
        """Every form that changes something holds it, and no other site can know it."""
        return digest("form", self.secret)

    @property
    def cookies(self) -> Cookies:
        return Cookies(self.services.settings.http, self.request)

    def as_command(self, argument: str = "") -> CommandContext:
        """For a change, which is then made and audited as its command's would be."""
        visitor = self.visitor
        return CommandContext(
            **vars(self.services),
            argument=argument,
            actor=visitor.person or "a link from the shell",
            reader=visitor.reader,
            platform=visitor.platform,
            viewer=visitor.viewer,
            own=visitor.asker,
        )

    def typed(self, name: str) -> str:
        return self.form.get(name, "").strip()

    def has_chosen(self, choice: str) -> bool:
        """True once the button of that `ChoiceError` has been pressed."""
        return choice in self.typed("chosen").split()

    def query(self, name: str) -> str:
        return storable(self.request.query_params.get(name, "")).strip()

    def path(self, name: str) -> str:
        return storable(self.request.path_params[name])

    @property
    def page_number(self) -> int:
        return min(number(self.query("page")) or 1, _LAST_PAGE)

    async def page(self, name: str, /, status: int = 200, **values: Any) -> Response:
        store = self.services.store
        # A page that the script fetches to show a sync's progress must not use up a notice.
        is_seen = _REFRESH not in self.request.headers
        stored, retired = await store.read(
            lambda db: (sessions.notice(db, self.secret) if is_seen else None, retirements.load(db))
        )
        if stored:
            await store.write(sessions.set_notice, self.secret, None)
        notice = Notice(**stored) if stored else None
        shared = self.shared(place_of(self.request), notice) | {"retired": retired}
        status = max(status, notice.status if notice else 200)
        return await rendering.page(self.request, name, status, **shared | values)

    async def refused(self, needed: Role) -> Response:
        whom = "an admin" if needed == "admin" else "an expert or an admin"
        problem = f"Only {whom} can use that, and this sign-in has not the rights of one."
        return await self.page("problem.html", 403, heading="Refused", problem=problem)

    def shared(self, here: str, notice: Notice | None = None) -> dict[str, Any]:
        """What every template may use. `shown` tells one showing of a form from the next."""
        typed = notice.typed if notice else {}
        return {
            "visitor": self.visitor,
            "token": self.token,
            "shown": self.request.headers.get(_REFRESH) or secrets.token_hex(8),
            "here": here,
            "notice": notice,
            "typed": typed,
            "unsent": unsent_in(self.form or typed),
        }

    async def go(self, path: str, notice: Notice | str = "") -> Response:
        """Send the browser to a page, which says this once."""
        if notice:
            said = asdict(notice if isinstance(notice, Notice) else Notice(notice))
            await self.services.store.write(sessions.set_notice, self.secret, said)
        return RedirectResponse(rendering.addresses(self.request)(path), 303, rendering.HEADERS)

    async def back(self, notice: Notice | str) -> Response:
        """As `go`, to the page that held the form."""
        return await self.go(local(self.typed("back"), "/"), notice)


def unsent_in(form: Mapping[str, str]) -> list[str]:
    """What someone wrote into a form that cannot be shown again, for them to copy."""
    return [form[name] for name in _WORTH_KEEPING if form.get(name)]


def place_of(request: Request) -> str:
    """The path and the query of a request, as `go` takes them."""
    query = request.scope["query_string"].decode("latin-1")
    return quote(rendering.route_path(request)) + (f"?{query}" if query else "")


def number(text: str) -> int | None:
    """None unless it is a whole number that any database takes."""
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 10 else None
