"""The HTTP API and MCP."""

import json
import sys

import httpx
import pytest
from mcp import Client, StdioServerParameters

from bot.answer import schemas
from tests.company import ROOT

LEAVE = "How much annual leave do employees get?"
PAY = "What is the salary band for senior engineers?"
ENVIRONMENT = {"FOOTNOTE_API_KEY": "plain", "PORTAL_KEY": "trusted"}
PAGES = {"../inside/mergers.md": "# Mergers\n\nThe merger closes in March.\n"}
SETTINGS = """
[api.keys.portal]
key_env = "PORTAL_KEY"
allow_as = true
[sources.inside]
type = "folder"
path = "inside"
external_models = false
"""


def post(office, route, body, key="plain"):
    content = body if isinstance(body, bytes) else json.dumps(body)
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.post(f"{office.server.url}/v1/{route}", content=content, headers=headers)


def events(text):
    pairs = (each.split("\ndata: ") for each in text.strip().split("\n\n"))
    return [(name.removeprefix("event: "), json.loads(data)) for name, data in pairs]


def test_replies_are_as_the_description_says(office):
    answer = schemas.Answer.model_validate(post(office, "ask", {"question": LEAVE}).json())
    assert "25 days" in answer.text and answer.citations[0].document == "leave.md"
    found = schemas.Search.model_validate(
        post(office, "search", {"query": LEAVE, "limit": 2}).json()
    )
    assert len(found.results) == 2 and "25 days" in found.results[0].text
    described = httpx.get(f"{office.server.url}/openapi.json").json()
    assert list(described["paths"]) == ["/v1/ask", "/v1/search"]
    assert "as" in described["components"]["schemas"]["AskBody"]["properties"]
    assert "POST /v1/search" in httpx.get(f"{office.server.url}/docs").text
    assert "1 question" in office.admin("stats")


@pytest.mark.parametrize("route", ["ask", "search"])
def test_key_reads_as_everyone_unless_it_may_ask_as_a_person(office, route):
    as_ana = {"question": PAY, "as": "Ana@example.com"}
    assert post(office, route, {"question": PAY}, "wrong").status_code == 401
    assert post(office, route, as_ana).status_code == 403
    assert "88,000" in post(office, route, as_ana, "trusted").text
    for key in ("plain", "trusted"):
        assert "pay.md" not in post(office, route, {"question": PAY}, key).text


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"question": "x" * 8001}, 422, "8,000"),
        ({"question": " "}, 422, "empty"),
        ({}, 422, "question"),
        ({"question": 1}, 422, "question"),
        ({"question": "?", "history": [{"role": "system", "text": ""}]}, 422, "history.0.role"),
        ({"question": "?", "as": "\ud800@"}, 422, "address"),
        ([], 422, "question"),
        (b"{", 422, "not valid JSON"),
        (b"\xff\xfe\xfd", 422, "not valid JSON"),
        pytest.param(b"[" * 99_999, 422, "not valid JSON", id="deep"),
        pytest.param(b" " * (2**20 + 1), 413, "1 MB", id="large"),
    ],
)
def test_bad_body_gets_a_4xx_that_names_the_cause(office, body, status, cause):
    reply = post(office, "ask", body, "trusted")
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_stop_and_sensitive_subjects_hold_for_programs_too(office):
    office.admin("stop")
    assert {
        post(office, route, {"question": LEAVE}).status_code for route in ("ask", "search")
    } == {503}
    assert post(office, "ask", {"question": LEAVE, "stream": True}).status_code == 503
    office.admin("start")
    office.admin("sensitive leave eli@example.com")
    streamed = post(office, "ask", {"question": LEAVE, "stream": True}).text
    office.admin("sensitive leave off")
    assert "25 days" not in streamed and events(streamed)[-1][1]["closest"]
    assert "annual leave" not in office.admin("gaps")


def test_prose_is_streamed_and_the_api_is_off_without_a_key(company, cohere):
    with company.serving() as server:
        assert httpx.post(f"{server.url}/v1/ask").status_code == 404
    company.environment["FOOTNOTE_API_KEY"] = "key"
    company.add_settings("[api]\nallow_as = true\n[limits]\nquestions_per_minute = 1")
    cohere.script.append(["Employees get 25 days. ", "That is annual leave. ", "It is for a year."])
    with company.serving() as server:
        headers = {"Authorization": "Bearer key", "Accept": "text/event-stream"}
        reply = httpx.post(f"{server.url}/v1/ask", json={"question": LEAVE}, headers=headers)
        as_bo = {"question": LEAVE, "as": "bo@example.com"}
        twice = [httpx.post(reply.url, json=as_bo, headers=headers).status_code for _ in range(2)]
    assert twice == [200, 429]
    *texts, (last, answer) = events(reply.text)
    assert last == "answer" and len(texts) > 1
    assert "".join(data["text"] for _, data in texts) == answer["text"]


@pytest.mark.parametrize("email", [None, "ana@example.com"])
async def test_mcp_offers_search_and_ask_under_the_same_rules(office, email):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "bot", "mcp", *(["--as", email] if email else [])],
        cwd=office.company.folder,
        env={"PYTHONPATH": str(ROOT)},
    )
    async with Client(command, read_timeout_seconds=60) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["search", "ask"]
        answer = (await client.call_tool("ask", {"question": LEAVE})).structured_content
        assert "25 days" in answer["text"] and answer["citations"][0]["url"]
        found = await client.call_tool("search", {"query": PAY, "as": "ana@example.com"})
        assert ("88,000" in str(found)) is bool(email)
        assert "March" not in str(await client.call_tool("search", {"query": "merger closes"}))
        refused = await client.call_tool("ask", {"question": "x" * 9000})
        assert refused.is_error and "8,000" in refused.content[0].text
