"""Receive Teams' activities: check the token and the tenant, store, and return 200 at once."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import Any

import jwt
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from microsoft_teams.api.auth.cloud_environment import PUBLIC
from microsoft_teams.apps.auth.token_validator import JwtValidationOptions, TokenValidator

from bot.chat.messages import Incoming
from bot.platforms.teams import activities
from bot.platforms.teams.api import connect
from bot.platforms.teams.platform import Teams
from bot.platforms.teams.registration import Registration
from bot.store import Store
from bot.web import body

_MAX_BODY = 2**20
_KEYS_TIMEOUT = 10
_SEE_YOUR_CHAT = "It goes on in your own chat with Footnote."
_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)


@asynccontextmanager
async def listen(
    me: Registration,
    store: Store,
    receive: Callable[[Incoming], Awaitable[None]],
    routes: APIRouter,
) -> AsyncIterator[Teams]:
    """Add Teams' endpoint to `routes`, and pass its activities to `receive`."""
    logging.getLogger("microsoft_teams").setLevel(logging.CRITICAL)  # It logs every bad token.
    validator = TokenValidator(
        JwtValidationOptions([PUBLIC.token_issuer], [me.app_id], me.keys_url)
    )
    threads = ThreadPoolExecutor(4, thread_name_prefix="teams-tokens")

    async def check_token(request: Request, service: str) -> None:
        """The SDK fetches Microsoft's keys with a call that blocks."""
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        try:
            async with asyncio.timeout(_KEYS_TIMEOUT):
                await asyncio.get_running_loop().run_in_executor(
                    threads, lambda: asyncio.run(validator.validate_token(token, service))
                )
        except (jwt.PyJWKClientConnectionError, TimeoutError):
            raise HTTPException(503, "Microsoft's keys could not be fetched.") from None
        except jwt.PyJWTError:
            raise HTTPException(401, "The token is missing or wrong.") from None

    async with connect(me, store) as api:
        teams = Teams(api, store)

        @routes.post("/api/messages", include_in_schema=False)
        async def messages(request: Request) -> Response:
            try:
                activity: dict[str, Any] = json.loads(await body.read(request, _MAX_BODY))
                # The SDK skips its check of an address that is empty.
                service = activity["serviceUrl"].strip() or "none"
                await check_token(request, service)
                if activities.tenant_of(activity) != me.tenant:  # The SDK does not check it.
                    raise HTTPException(403, "This bot serves another tenant.")
                await api.learn_service(service)
                conversation = activity["conversation"]
                if not activities.conversation_type(activity):
                    conversation["isGroup"] = await teams.people.may_be_a_group(conversation["id"])
                message = activities.read(activity)
            except _MALFORMED:
                raise HTTPException(400, "The body is not an activity.") from None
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

        try:
            yield teams
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
