"""Signed webhooks, which ask for a sync. Their bodies are never believed, only their signatures."""

import asyncio
import hashlib
import hmac
import json
from collections.abc import Mapping
from contextlib import suppress

from fastapi import APIRouter, HTTPException, Request

from bot.app import App
from bot.web.body import read
from knowledge.catalog import sources

MAX_BODY = 25 * 2**20  # GitHub's own limit.

# GitHub, Confluence Data Center and Bitbucket, Notion, Gitea, and anything else.
_SIGNATURES = (
    "X-Hub-Signature-256",
    "X-Hub-Signature",
    "X-Notion-Signature",
    "X-Gitea-Signature",
    "X-Footnote-Signature",
)


def webhook_routes(app: App) -> APIRouter:
    routes = APIRouter()

    @routes.post("/webhooks/{name}")
    async def webhook(name: str, request: Request) -> dict[str, str]:
        source = app.settings.sources.get(name)
        if not source or not source.webhook_secret_env:
            raise HTTPException(404, "No source of this name has `webhook_secret_env`.")
        body = await read(request, MAX_BODY)
        secret = app.environment.get(source.webhook_secret_env)
        if (
            not secret
            and source.type == "notion"
            and await asyncio.to_thread(_keep_token, app, name, body)
        ):
            return {"status": "token stored"}
        if not secret or not await asyncio.to_thread(
            _is_signed, body, request.headers, secret.encode()
        ):
            raise HTTPException(401, "The signature is missing or wrong.")
        await app.catalog.write(sources.request_sync, [name])
        return {"status": "sync requested"}

    return routes


def _is_signed(body: bytes, headers: Mapping[str, str], secret: bytes) -> bool:
    expected = hmac.new(secret, body, hashlib.sha256).hexdigest().encode()
    given = (headers.get(name, "").lower().removeprefix("sha256=").encode() for name in _SIGNATURES)
    token = headers.get("X-Gitlab-Token", "").encode()  # GitLab sends the secret itself.
    return any(hmac.compare_digest(each, expected) for each in given) or hmac.compare_digest(
        token, secret
    )


def _keep_token(app: App, name: str, body: bytes) -> bool:
    """Notion sends its secret once, unsigned. It goes to a file, and not to the log."""
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        token = str(json.loads(body)["verification_token"])[:200]
        file = app.settings.data_dir / f"{name}.verification-token"
        file.touch(0o600)
        file.write_text(token)
        return True
    return False
