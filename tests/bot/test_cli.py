import json
import os
from urllib.parse import parse_qs, urlsplit

import jsonschema
import pytest
import yaml

from bot import settings
from bot.platforms.slack.manifest import OPTIONAL_SCOPES, REQUIRED_SCOPES, manifest
from knowledge.errors import SettingsError
from tests.company import ROOT, SHARED
from tests.servers import free_port

LEAVE = "How much annual leave do employees get?"


def test_ask_docs_needs_no_settings_and_notices_edits(company):
    company.leave_out_the_settings()
    shown = company.run("ask", LEAVE, "--docs", "pages").stdout
    assert "25 days of annual leave a year. [1]" in shown
    assert f"{company.page('leave.md').as_uri()}#employees" in shown
    company.write({"leave.md": "# Annual leave\n\nEmployees get 27 days."})
    assert "27 days" in company.json("ask", LEAVE, "--docs", "pages")["text"]


def test_batch_answers_every_line_in_order_even_a_bad_one(company):
    company.run("sync")
    lines = [
        json.dumps({"question": "salary band for senior engineers?", "as": "ana@example.com"}),
        "{oops",
        json.dumps({"question": "salary band for senior engineers?"}),
        json.dumps({"question": "x" * 8001}),
        json.dumps(
            {"question": "and contractors? \ud83d", "history": [{"role": "user", "text": LEAVE}]}
        ),
    ]
    printed = company.run("ask", "--batch", "-", stdin="\n".join(lines), status=1).stdout
    answers = [json.loads(line) for line in printed.splitlines()]
    assert [each["status"] for each in answers] == [
        "answered",
        "error",
        "declined",
        "error",
        "answered",
    ]
    assert answers[1]["text"].startswith("Line 2: It is not valid JSON")
    assert set(answers[0]["timings_ms"]) >= {"total", "rewrite", "search", "rerank", "write"}


def test_chat_remembers_the_conversation(company):
    company.run("sync")
    assert "10 unpaid days" in company.run("chat", stdin=f"{LEAVE}\nand for contractors?\n").stdout


def test_restriction_that_matches_nothing_is_reported(company, cohere):
    company.change_settings("hr-only/**", "hr-onyl/**")
    assert "matches no document" in company.run("sync").stderr
    assert "matches no document" in company.run("status").stdout


def test_sync_prints_its_counts_even_when_a_file_fails(company):
    company.write({"broken.md": bytes(range(256))})
    counts = {"added": 3, "changed": 0, "removed": 0, "unchanged": 0, "failed": 1}
    assert company.json("sync", status=1) == {"sources": {"handbook": counts}}
    assert "`broken.md` failed: it holds binary data" in company.run("status").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["ask", LEAVE], 1, "No pages are indexed yet"),
        (["ask", " "], 2, "The question is empty"),
        (["ask", "x" * 8001], 2, "the limit is 8,000"),
        (["ask", LEAVE, "--docs", "nowhere"], 2, "nowhere does not exist"),
        (["ask", LEAVE, "--as", "ana"], 2, "not an e-mail address"),
        (["sync", "handbok"], 2, 'Did you mean "handbook"'),
        (["--config", "other.toml", "status"], 2, "Run `footnote init`"),
    ],
)
def test_bad_input_gets_a_clear_message(company, arguments, status, message):
    assert message in company.run(*arguments, status=status).stderr


def test_model_that_cannot_be_downloaded_is_named(company):
    company.environment["HF_ENDPOINT"] = f"http://127.0.0.1:{free_port()}"
    company.add_settings('[models]\nembedder = "local:nobody/nothing"')
    assert "nobody/nothing could not be downloaded" in company.run("sync", status=1).stderr


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("admins", "admin", 'unknown key "admin". Did you mean "admins"'),
        ("url =", "ulr =", 'sources.handbook: unknown key "ulr". Did you mean "url"'),
        ('readers = ["group', 'reader = ["group', 'Did you mean "readers"'),
        ('"folder"', '"foldr"', 'Did you mean "folder"'),
        ('"group:hr"', '"hr"', '"hr" is not a reader'),
        ('path = "pages"', 'path = "pages"\nevery = "0s"', "is not a duration"),
        (
            'path = "pages"',
            'path = "pages"\ncron = "0 6 * * *"\ntimezone = "Mars"',
            "not a time zone",
        ),
        ("[http]", '[models]\nchat = "openai"\n[http]', "name the server's model"),
        ('"hr-only/**"', '"{1..5000}"', "cannot be used"),
        (
            "[http]",
            '[sources.w]\ntype = "website"\nreaders = []\nurl = "http://a:99999"\n[http]',
            "Port",
        ),
        ("[http]", "[http", "line 3"),
        ('path = "pages"', "", "sources.handbook.path: this setting is required"),
    ],
)
def test_mistake_in_the_settings_is_explained(company, old, new, message):
    company.change_settings(old, new)
    with pytest.raises(SettingsError, match=message):
        settings.load(company.folder / "footnote.toml")


def test_env_file_is_read_and_the_real_environment_wins(company, monkeypatch):
    (company.folder / ".env").write_text(
        "CO_API_KEY=from-file\nSLACK_BOT_TOKEN=from-file\nREDIS_URL=\n"
    )
    monkeypatch.setattr(os, "environ", {"SLACK_BOT_TOKEN": "from-process"})
    _, environment = settings.load(company.folder / "footnote.toml")
    assert environment.items() >= {("CO_API_KEY", "from-file"), ("SLACK_BOT_TOKEN", "from-process")}
    assert "REDIS_URL" not in environment


def test_init_writes_working_settings_and_never_overwrites(company):
    (file := company.folder / "footnote.toml").unlink()
    printed = company.run("init", "--docs", "pages").stdout
    link = next(word for word in printed.split() if "manifest_json" in word)
    assert json.loads(parse_qs(urlsplit(link).query)["manifest_json"][0]) == manifest()
    assert settings.load(file)[0].sources["handbook"].path == company.page("")
    company.add_settings('[groups]\nhr = ["ana@example.com"]')  # As docs/security.md begins.
    assert "hr" in settings.load(file)[0].groups
    file.write_text("# mine")
    company.run("init")
    assert file.read_text() == "# mine"


def test_doctor_says_what_to_fix(company, cohere, slack):
    company.environment |= slack.environment()
    company.run("sync")
    assert "No experts are named" in company.run("doctor").stdout
    company.change_settings('path = "pages"', 'path = "pages"\nexperts = ["eli@example.com"]')
    assert {line.split()[0] for line in company.run("doctor").stdout.splitlines()} == {"ok"}
    slack.scopes.remove("users:read.email")
    company.environment |= {"CO_API_KEY": "wrong", "REDIS_URL": f"redis://127.0.0.1:{free_port()}"}
    company.change_settings("hr-only/**", "hr-onyl/**")
    printed = company.run("doctor", status=1).stdout
    for advice in ("lacks users:read.email", "Check CO_API_KEY", "Check REDIS_URL", "hr-onyl"):
        assert advice in printed


def test_manifest_in_deploy_is_current_and_each_scope_is_explained():
    assert yaml.safe_load((ROOT / "deploy/slack-manifest.yaml").read_text()) == manifest()
    explained = (ROOT / "docs/slack.md").read_text()
    assert [
        scope for scope in REQUIRED_SCOPES | OPTIONAL_SCOPES if f"`{scope}`" not in explained
    ] == []


@pytest.mark.skipif(not SHARED.exists(), reason="needs Slack's schema")
def test_manifest_is_valid():
    schema = json.loads((SHARED / "contracts/slack/manifest.schema.json").read_text())
    jsonschema.validate(manifest(), schema)
    jsonschema.validate(manifest(channel_history=False), schema)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('path = "pages"', 'path = "pages"\nexclude = ["**"]', "gives no document"),
        ('path = "pages"', 'path = "pages"\nreaders = ["group:nobody"]', "nobody may read any"),
        (
            'path = "pages"',
            'path = "pages"\nexclude = ["**/*.md"]',
            "none that was tried gives text",
        ),
    ],
)
def test_doctor_does_not_call_a_useless_source_ok(company, cohere, old, new, said):
    company.write({"broken.docx": b"not a Word file"})
    company.change_settings(old, new)
    lines = [
        e for e in company.run("doctor", status=1).stdout.splitlines() if "source handbook" in e
    ]
    assert lines[0].startswith("failed") and said in lines[0]
    assert not any(each.startswith("ok") for each in lines)
