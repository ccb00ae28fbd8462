"""Pages from templates, in which every value is text. They run no script."""

import re
from functools import cache, partial
from importlib.resources import files
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from bot.answer import wording

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
# Where an editor broke a long line of prose.
_WRAP = re.compile(r"(?<=[^\n]{60}[^\n|])\n(?=[^\W\d])")


def page(name: str, status: int = 200, **values: Any) -> HTMLResponse:
    text = _templates().get_template(name).render(**values)
    return HTMLResponse(text.encode(errors="replace"), status, HEADERS)


@cache
def asset(name: str) -> bytes:
    return (files("bot.web") / "static" / name).read_bytes()


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("bot.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable("table")
    parser.disable("image")

    def markdown(text: str) -> Markup:
        """For text whose links have been checked. HTML in it is shown as it is written."""
        tokens = parser.parse(text)
        for token in tokens:
            token.attrs.pop("style", None)
        return Markup(parser.renderer.render(tokens, parser.options, {}))

    templates.filters |= {"markdown": markdown, "ago": wording.ago, "date": wording.date}
    templates.filters["unwrapped"] = partial(_WRAP.sub, " ")
    templates.globals["wording"] = wording
    return templates
