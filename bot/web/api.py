"""`POST /v1/ask` and `POST /v1/search`. They exist only where a key is set."""

import asyncio
import hmac
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse
from pydantic import Field

from bot.answer import request as requests
from bot.answer import schemas
from bot.answer.log import AnswerLog
from bot.answer.service import Answerer
from bot.answer.types import Answer, Question
from bot.environment import Environment
from bot.people import People
from bot.settings import ApiSettings
from bot.web import body, events
from bot.web.rendering import addresses, page
from knowledge.errors import FootnoteError, QuestionError, TooFastError

_MAX_BODY = 2**20
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Problem, "description": why}
    for status, why in {
        401: "The key is missing or wrong.",
        403: "This key may not ask `as` a person.",
        413: "The body is larger than 1 MB.",
        422: "The body is malformed, or the question is empty or over 8,000 characters.",
        429: "Too many questions were asked `as` that person.",
        503: "The bot is stopped, or cannot answer just now.",
    }.items()
}


class AskBody(requests.Request):
    """A question, and whether to stream its answer."""

    stream: bool = Field(
        False, description="Send server-sent events: `step`, `text`, then `answer`."
    )


class SearchBody(requests.Request):
    """A question, and how many passages to return."""

    limit: int = Field(10, ge=1, le=requests.MAX_RESULTS, description="How many passages.")


Body = TypeVar("Body", AskBody, SearchBody)


@dataclass(frozen=True)
class _Key:
    name: str
    secret: bytes
    allow_as: bool


def api_routes(
    settings: ApiSettings,
    environment: Environment,
    people: People,
    answerer: Answerer,
    log: AnswerLog,
) -> APIRouter:
    routes = APIRouter()
    keys = [
        _Key(name, environment[each.key_env].encode(), each.allow_as)
        for name, each in settings.all_keys.items()
        if each.key_env in environment
    ]
    if not keys:
        return routes

    async def admit(request: Request, shape: type[Body]) -> tuple[_Key, Body, Question]:
        key = _key_of(request, keys)
        given = shape.from_json(await body.read(request, _MAX_BODY))
        if given.email is not None and not key.allow_as:
            raise HTTPException(403, "This key may not ask `as` a person. See `api.allow_as`.")
        return key, given, await given.as_a_question(people)

    @routes.post("/v1/ask", **_described(AskBody, schemas.Answer))
    async def ask(request: Request) -> Response:
        """Answer a question from the wiki, with citations."""
        with _explained():
            key, given, question = await admit(request, AskBody)
            gates = await answerer.admit_program(given.email, question.text)
            pieces = events.Pieces()

            async def work() -> Answer:
                answer = await answerer.answer_program(question, gates, events.watcher(pieces))
                await log.keep_for_program(question, answer, key.name, given.email)
                return answer

            if given.stream or events.are_wanted(request):
                working = asyncio.create_task(work())
                working.add_done_callback(lambda _: pieces.put_nowait(None))
                return events.response(_events(pieces, working))
            answer = await work()
        if answer.status == "error":
            return JSONResponse({**answer.to_json(), "detail": answer.text}, 503)
        return JSONResponse(answer.to_json())

    @routes.post("/v1/search", **_described(SearchBody, schemas.Search))
    async def search(request: Request) -> Response:
        """Find the passages that best match a question."""
        with _explained():
            _, given, question = await admit(request, SearchBody)
            return JSONResponse(await answerer.search(question, given.limit))

    description = _description(routes)

    @routes.get("/openapi.json")
    async def openapi(request: Request) -> Response:
        root = addresses(request).root
        return JSONResponse(description | ({"servers": [{"url": root}]} if root else {}))

    @routes.get("/docs")
    async def docs(request: Request) -> Response:
        return await page(request, "docs.html", api=description)

    return routes


def _key_of(request: Request, keys: list[_Key]) -> _Key:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    for key in keys:
        if scheme.lower() == "bearer" and hmac.compare_digest(secret.strip().encode(), key.secret):
            return key
    raise HTTPException(401, "The key is missing or wrong.", {"WWW-Authenticate": "Bearer"})


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except TooFastError as error:
        raise HTTPException(429, str(error), {"Retry-After": "60"}) from None
    except FootnoteError as error:
        raise HTTPException(422 if isinstance(error, QuestionError) else 503, str(error)) from None


async def _events(pieces: events.Pieces, working: asyncio.Task[Answer]) -> AsyncIterator[str]:
    try:
        sent = ""
        while piece := await pieces.get():
            name, text = piece
            if name == "text":
                sent += text
            yield events.event(name, {"text": text})
        answer = working.result()
        if answer.text.startswith(sent) and answer.text != sent:  # Quotes and notes come whole.
            yield events.event("text", {"text": answer.text.removeprefix(sent)})
        yield events.event("answer", answer.to_json())
    except FootnoteError as error:
        yield events.event("error", {"detail": str(error)})
    finally:
        working.cancel()  # The caller may have hung up.


def _described(given: type[requests.Request], returned: type) -> dict[str, Any]:
    """The body is read by hand, so that the key and the size are checked first."""
    schema = {"$ref": f"#/components/schemas/{given.__name__}"}
    return {
        "response_model": returned,
        "responses": _PROBLEMS,
        "openapi_extra": {
            "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}},
            "security": [{"key": []}],
        },
    }


def _description(routes: APIRouter) -> dict[str, Any]:
    described = get_openapi(title="Footnote", version="1", routes=routes.routes)
    parts = described["components"]
    parts["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for shape in (AskBody, SearchBody):
        schema = shape.model_json_schema(ref_template="#/components/schemas/{model}")
        parts["schemas"] |= {**schema.pop("$defs"), shape.__name__: schema}
    return described
