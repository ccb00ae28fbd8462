"""Signed webhooks, which ask for a sync. Their bodies are never believed, only their signatures."""

import asyncio
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request

from bot.web.body import read
from ingest.registry import SourceRegistry
from ingest.sources import webhooks
from ingest.sources.protocols import OfferedSecret, Webhook
from knowledge.catalog import Catalog, sources

MAX_BODY = 25 * 2**20  # GitHub's own limit.

# GitHub, Confluence Data Center and Bitbucket, Notion, Gitea, and anything else.


def webhook_routes(catalog: Catalog, registry: SourceRegistry, data_dir: Path) -> APIRouter:
    routes = APIRouter()

    @routes.post("/webhooks/{name}")
    async def webhook(name: str, request: Request) -> dict[str, str]:
        source = registry.get(name)
        if not source or not source.settings.webhook_secret_env:
            raise HTTPException(404, "No source of this name has `webhook_secret_env`.")
        secret = source.context.environment.get(source.settings.webhook_secret_env)
        given = Webhook(request.headers, await read(request, MAX_BODY), secret)
        verdict = await asyncio.to_thread(webhooks.check, source.settings, given)
        if isinstance(verdict, OfferedSecret):
            await asyncio.to_thread(_keep, verdict, data_dir / f"{name}.verification-token")
            return {"status": "token stored"}
        if not verdict:
            raise HTTPException(401, "The signature is missing or wrong.")
        await catalog.write(sources.request_sync, [name])
        return {"status": "sync requested"}

    return routes


def _keep(secret: OfferedSecret, file: Path) -> None:
    """It goes to a file that only its owner can read, and not to the log."""
    file.touch(0o600)
    file.write_text(secret.value, errors="replace")
