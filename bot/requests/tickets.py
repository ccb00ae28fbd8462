"""Open a ticket for each request, in Jira or through a webhook, and resolve the request with it."""

import base64
import hashlib
import hmac
import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

import httpx
from fastapi import APIRouter, HTTPException
from fastapi import Request as HttpRequest
from sqlalchemy import Connection

from bot.admin.services import AdminServices
from bot.environment import Environment
from bot.requests import steps
from bot.requests.settings import JiraTickets, WebhookTickets
from bot.store import answers, requests
from bot.store.requests import Request
from bot.web import body
from ingest.sources import webhooks
from ingest.sources.protocols import Webhook
from knowledge.errors import FootnoteError, SettingsError, UsageError
from knowledge.explanation import explanation
from knowledge.network import why_unreachable

_TIMEOUT = 20
_ASK_JIRA_EVERY = 60
_LONGEST_SUMMARY = 250
_NOT_SHOWN = "It was asked in private. `/footnote requests` shows it to its experts."


class TrackerError(FootnoteError):
    """A tracker refused a call, or could not be reached."""

    def __init__(self, message: str, *, may_have_acted: bool = False, status: int = 0) -> None:
        super().__init__(message)
        self.may_have_acted, self.status = may_have_acted, status


@dataclass
class Tickets:
    """Anyone who uses the tracker may read a ticket. So it holds only a public question."""

    services: AdminServices
    environment: Environment
    _asked_jira_at: float = float("-inf")

    async def keep_in_step(self) -> None:
        settings, store = self.services.settings.requests, self.services.store
        if not (settings.jira or settings.webhook):
            return
        unresolved = await store.read(requests.unresolved)
        if settings.jira and time.monotonic() > self._asked_jira_at + _ASK_JIRA_EVERY:
            self._asked_jira_at = time.monotonic()
            for request in unresolved:
                if request.ticket and await self._is_done(settings.jira, request.ticket):
                    with suppress(UsageError):  # Someone has resolved it meanwhile.
                        await store.write(steps.resolve, request.number)
        for request in (each for each in unresolved if each.ticket is None):
            stored = await store.read(answers.load, request.answer)
            question = stored.question if stored and request.privacy == "public" else None
            if settings.jira:
                await self._open_an_issue(settings.jira, request, question)
            elif settings.webhook:
                await self._call_the_webhook(settings.webhook, request, question)

    def routes(self) -> APIRouter:
        """Where a tracker says that a ticket is resolved."""
        routes, webhook = APIRouter(), self.services.settings.requests.webhook

        async def resolved(call: HttpRequest) -> dict[str, str]:
            secret = self.environment.get(webhook.secret_env) if webhook else None
            given = Webhook(call.headers, await body.read(call, 2**16), secret)
            if not webhooks.is_signed(given):
                raise HTTPException(401, "The signature is missing or wrong.")
            try:
                said = json.loads(given.body)
                number, status = int(said["number"]), said["status"]
            except (LookupError, OverflowError, TypeError, ValueError):
                raise HTTPException(400, 'Send {"number": N, "status": "resolved"}.') from None
            if status != "resolved" or not 0 < number < 2**31:
                return {"status": "ignored"}
            try:
                await self.services.store.write(steps.resolve, number)
            except UsageError:
                return {"status": "ignored"}
            return {"status": "resolved"}

        if webhook:
            routes.post("/tickets", include_in_schema=False)(resolved)
        return routes

    async def _open_an_issue(
        self, jira: JiraTickets, request: Request, question: str | None
    ) -> None:
        """Jira cannot tell a repeated call, so one that may have worked is never repeated."""
        store, title = self.services.store, f"Request {request.number}"
        summary = " ".join(f"{title}: {question}".split()) if question else title
        text = (question or _NOT_SHOWN).replace("{noformat", "{ noformat")
        fields = {
            "project": {"key": jira.project},
            "issuetype": {"name": jira.issue_type},
            "summary": summary[:_LONGEST_SUMMARY],
            "description": f"{{noformat}}{text}{{noformat}}",
        }
        headers = self._for_jira(jira)
        await store.write(_set_ticket, request.number, "")
        try:
            url = f"{jira.url.rstrip('/')}/rest/api/2/issue"
            made = await self._call("POST", url, headers, json.dumps({"fields": fields}).encode())
        except TrackerError as error:
            if not error.may_have_acted:
                await store.write(_set_ticket, request.number, None)
            raise
        await store.write(_set_ticket, request.number, str(made.get("key") or ""))

    async def _is_done(self, jira: JiraTickets, key: str) -> bool:
        url = f"{jira.url.rstrip('/')}/rest/api/2/issue/{quote(key, safe='')}?fields=status"
        try:
            issue = await self._call("GET", url, self._for_jira(jira))
        except TrackerError as error:
            if error.status != 404:
                raise
            return False  # Someone has deleted it, which says nothing of the request.
        status = (issue.get("fields") or {}).get("status") or {}
        return bool((status.get("statusCategory") or {}).get("key") == "done")

    def _for_jira(self, jira: JiraTickets) -> dict[str, str]:
        token = self._secret(jira.token_env)
        basic = base64.b64encode(f"{jira.user}:{token}".encode()).decode()
        return {"Authorization": f"Basic {basic}" if jira.user else f"Bearer {token}"}

    async def _call_the_webhook(
        self, webhook: WebhookTickets, request: Request, question: str | None
    ) -> None:
        experts = [each.removeprefix("user:") for each in request.experts]
        told = {
            "number": request.number,
            "status": "open",
            "question": question,
            "experts": experts,
        }
        content = json.dumps(told).encode()
        signed = hmac.new(self._secret(webhook.secret_env).encode(), content, hashlib.sha256)
        headers = {"X-Footnote-Signature": f"sha256={signed.hexdigest()}"}
        await self._call("POST", webhook.url, headers, content)
        await self.services.store.write(_set_ticket, request.number, "")

    def _secret(self, variable: str) -> str:
        if not (secret := self.environment.get(variable)):
            raise SettingsError(f"Tickets need {variable}, which is not set.")
        return secret

    async def _call(
        self, method: str, url: str, headers: dict[str, str], content: bytes | None = None
    ) -> dict[str, Any]:
        """The JSON object of the reply, if it has one."""
        headers = {"Content-Type": "application/json", "Accept": "application/json", **headers}
        try:
            async with self.environment.network.httpx_client(_TIMEOUT) as http:
                reply = await http.request(method, url, headers=headers, content=content)
        except httpx.HTTPError as error:
            was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            cause = f"The tracker could not be reached ({why_unreachable(error)})."
            raise TrackerError(cause, may_have_acted=was_sent) from None
        if not reply.is_success:
            said = explanation(reply.content, sent=json.loads(content or b"{}"))
            status = reply.status_code
            cause = f"The tracker answered {status}.{said}"
            raise TrackerError(cause, may_have_acted=status in (500, 502, 504), status=status)
        with suppress(ValueError):
            if isinstance(found := reply.json(), dict):
                return found
        return {}


def _set_ticket(db: Connection, number: int, ticket: str | None) -> None:
    if request := requests.load(db, number):
        requests.save(db, replace(request, ticket=ticket))
