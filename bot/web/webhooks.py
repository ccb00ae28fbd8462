"""Signed webhooks, which ask for a sync. Their bodies are never believed, only their signatures."""

import asyncio
import hashlib
import hmac
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request

from bot.web.body import read
from ingest.registry import SourceRegistry
from knowledge.catalog import Catalog, sources

MAX_BODY = 25 * 2**20  # GitHub's own limit.

# GitHub, Confluence Data Center and Bitbucket, Notion, Gitea, and anything else.
_SIGNATURES = (
    "X-Hub-Signature-256",
    "X-Hub-Signature",
    "X-Notion-Signature",
    "X-Gitea-Signature",
    "X-Footnote-Signature",
)


def webhook_routes(catalog: Catalog, registry: SourceRegistry, data_dir: Path) -> APIRouter:
    routes = APIRouter()

    @routes.post("/webhooks/{name}")
    async def webhook(name: str, request: Request) -> dict[str, str]:
        source = registry[name].settings if name in registry else None
        if not source or not source.webhook_secret_env:
            raise HTTPException(404, "No source of this name has `webhook_secret_env`.")
        body = await read(request, MAX_BODY)
        secret = registry[name].context.environment.get(source.webhook_secret_env)
        if (
            not secret
            and source.type == "notion"
            and await asyncio.to_thread(_keep_token, data_dir, name, body)
        ):
            return {"status": "token stored"}
        if not secret or not await asyncio.to_thread(
            _is_signed, body, request.headers, secret.encode()
        ):
            raise HTTPException(401, "The signature is missing or wrong.")
        await catalog.write(sources.request_sync, [name])
        return {"status": "sync requested"}

    return routes


def _is_signed(body: bytes, headers: Mapping[str, str], secret: bytes) -> bool:
    expected = hmac.new(secret, body, hashlib.sha256).hexdigest().encode()
    given = (headers.get(name, "").lower().removeprefix("sha256=").encode() for name in _SIGNATURES)
    token = headers.get("X-Gitlab-Token", "").encode()  # GitLab sends the secret itself.
    return any(hmac.compare_digest(each, expected) for each in given) or hmac.compare_digest(
        token, secret
    )


def _keep_token(data_dir: Path, name: str, body: bytes) -> bool:
    """Notion sends its secret once, unsigned. It goes to a file, and not to the log."""
    with suppress(LookupError, TypeError, ValueError, RecursionError):
        token = str(json.loads(body)["verification_token"])[:200]
        file = data_dir / f"{name}.verification-token"
        file.touch(0o600)
        file.write_text(token)
        return True
    return False
