"""Receive Teams' activities: check the token and the tenant, store, and return 200 at once."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

import structlog
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from bot.chat.messages import Incoming
from bot.platforms.teams import activities
from bot.platforms.teams.api import TeamsApi
from bot.platforms.teams.people import JOINED
from bot.platforms.teams.platform import Teams
from bot.platforms.teams.tokens import Tokens
from bot.store import Store
from bot.web import body
from knowledge.errors import ChatError

log = structlog.get_logger()

_MAX_BODY = 2**20
_KEYS_TIMEOUT = 10
_SEE_YOUR_CHAT = "It goes on in your own chat with Footnote."
_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


def listen(
    api: TeamsApi, store: Store, receive: Callable[[Incoming], Awaitable[None]], routes: APIRouter
) -> Teams:
    """Add Teams' endpoint to `routes`, and pass its activities to `receive`."""
    teams = Teams(api, store)

    @routes.post("/api/messages", include_in_schema=False)
    async def messages(request: Request) -> Response:
        try:
            activity: dict[str, Any] = json.loads(await body.read(request, _MAX_BODY))
            service = activity["serviceUrl"]
            await _check_token(api.tokens, request, service)
            if activities.tenant_of(activity) != api.me.tenant:
                raise HTTPException(403, "This bot serves another tenant.")
            await api.learn_service(service)
            conversation = activity["conversation"]
            if not activities.conversation_type(activity):
                conversation["isGroup"] = await teams.people.may_be_a_group(conversation["id"])
            message = activities.read(activity)
            team = ((activity.get("channelData") or {}).get("team") or {}).get("id")
        except _MALFORMED:
            raise HTTPException(400, "The body is not an activity.") from None
        for kind in (JOINED, "membersRemoved"):
            if team and activity["type"] == "conversationUpdate" and activity.get(kind):
                await teams.people.changes.tell(kind, str(team))
        if message:
            await receive(message)
        elif (
            activity["type"] in ("installationUpdate", "conversationUpdate")
            and activities.conversation_type(activity) != "personal"
        ):
            await teams.people.note_conversation(conversation["id"])
        if activity.get("name") == activities.SHORTCUT_INVOKE:  # Teams waits for a dialog.
            return JSONResponse({"task": {"type": "message", "value": _SEE_YOUR_CHAT}})
        return Response()

    return teams


async def _check_token(tokens: Tokens, request: Request, service: str) -> None:
    token = request.headers.get("authorization", "").removeprefix("Bearer ")
    try:
        async with asyncio.timeout(_KEYS_TIMEOUT):
            is_valid = await tokens.is_valid(token, service)
    except (ChatError, TimeoutError) as error:
        log.error("a request from Teams could not be checked", cause=str(error))
        raise HTTPException(503, "Microsoft's keys could not be fetched.") from None
    if not is_valid:
        raise HTTPException(401, "The token is missing or wrong.")
