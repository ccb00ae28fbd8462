"""The web pages of an app in this process, and visitors whose browsers run no script."""

from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

import httpx
from selectolax.lexbor import LexborHTMLParser

from bot import wiring
from bot.store import sessions
from bot.store.sessions import Holder
from bot.web import server
from bot.web.tasks import Tasks


@dataclass
class Visitor:
    client: httpx.AsyncClient
    token: str

    async def open(self, path, status=200):
        return _parsed(await self.client.get(path), status)

    async def read(self, path, status=200):
        return text_of(await self.open(path, status))

    async def send(self, path, status=200, **fields):
        """Send a form, and return the page that the browser ends on."""
        data = {"token": self.token, "back": "/", **fields}
        return _parsed(await self.client.post(path, data=data), status)

    async def press(self, page, label, status=200, /, **typed):
        """Send the form that has this button as a browser would, with these fields changed."""
        button = next(each for each in page.css("button") if text_of(each).startswith(label))
        form = button.parent
        while form.tag != "form":
            form = form.parent
        boxes = (each for each in form.css("input") if each.attrs.get("type") != "checkbox")
        data = {
            each.attrs["name"]: each.attrs.get("value") or ""
            for each in (*boxes, button)
            if "name" in each.attrs
        }
        data |= {each.attrs["name"]: each.text() for each in form.css("textarea")}
        path = button.attrs.get("formaction") or form.attrs["action"]
        return _parsed(await self.client.post(path, data=data | typed), status)

    async def ask(self, question, **more):
        """Return the newest turn."""
        return (await self.send("/", question=question, **more)).css(".turn")[-1]


def text_of(element):
    return " ".join(element.text().split())


def answer_id(turn):
    return turn.attrs["id"].removeprefix("turn-")


def _parsed(response, status):
    assert response.status_code == status, text_of(LexborHTMLParser(response.text))
    return LexborHTMLParser(response.text)


@asynccontextmanager
async def pages_of(app, chat, port=0):
    """Gives a function that signs someone in: by `name` from chat, or else from the shell."""

    async def sign_in(stack, port, name=None, *, email=None):
        holder = Holder(f"{chat.name}:{name}" if name else "", email)
        secret = await app.store.write(sessions.issue, "link", holder)
        client = httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}", follow_redirects=True, verify=False, timeout=60
        )
        await stack.enter_async_context(client)
        page = _parsed(await client.post("/sign-in", data={"token": secret, "next": "/"}), 200)
        return Visitor(client, page.css_first("[name=token]").attrs["value"])

    async with AsyncExitStack() as stack:
        stack.push_async_callback((tasks := Tasks()).close)
        routes = wiring.pages(
            app, wiring.admin_services(app), {chat.name: chat} if chat else {}, tasks
        )
        port = await stack.enter_async_context(server.serving("127.0.0.1", port, routes))
        yield partial(sign_in, stack, port)
