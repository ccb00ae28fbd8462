"""What sets a sync off inside `serve`, and what the admins then hear."""

import hashlib
import hmac
import shutil

import httpx

from tests.fakes.loopback import until

BODY = b'{"event": "page_updated"}'
SIGNATURE = hmac.new(b"hush", BODY, hashlib.sha256).hexdigest()


def test_signed_burst_causes_one_sync_and_an_unsigned_call_none(company, cohere):
    company.change_settings('path = "pages"', 'path = "pages"\nwebhook_secret_env = "HOOK"')
    company.environment["HOOK"] = "hush"
    with company.serving() as server, httpx.Client(base_url=f"{server.url}/webhooks") as http:
        for headers in ({}, {"X-Hub-Signature": "sha256=00"}, {"X-Gitlab-Token": "guess"}):
            assert http.post("handbook", content=BODY, headers=headers).status_code == 401
        assert http.post("other", content=BODY).status_code == 404
        names = (
            "X-Hub-Signature",
            "X-Hub-Signature-256",
            "X-Notion-Signature",
            "X-Footnote-Signature",
        )
        for n, headers in enumerate(
            [*({name: f"sha256={SIGNATURE}"} for name in names), {"X-Gitlab-Token": "hush"}]
        ):
            company.write({f"{n}.md": f"Page {n}."})
            assert http.post("handbook", content=BODY, headers=headers).status_code == 200
        until(lambda: company.log.count("synced") == 2)
    assert "added=5" in company.log


def test_notions_first_token_goes_to_a_file_and_not_to_the_log(company):
    company.configure(
        f'http.port = 0\n[sources.n]\ntype = "notion"\nroots = ["{"a" * 32}"]\n'
        'url = "http://127.0.0.1:1"\nreaders = []\nwebhook_secret_env = "HOOK"'
    )
    with company.serving() as server:  # It has no NOTION_TOKEN, so it calls nobody.
        assert httpx.post(
            f"{server.url}/webhooks/n", json={"verification_token": "secret_1"}
        ).is_success
    assert (company.folder / ".footnote/n.verification-token").read_text() == "secret_1"
    assert "secret_1" not in company.log


def test_admins_hear_of_held_removals_and_of_three_failures(company, cohere, slack):
    direct = slack.direct(slack.user("ana"))
    company.change_settings('path = "pages"', 'path = "pages"\nevery = "1s"')
    company.write({f"many/{n}.md": "Text." for n in range(21)})
    with company.serving(slack):
        company.page("many").rename(company.folder / "away")
        assert "21 of the 24 documents" in slack.reply(direct)
        shutil.rmtree(company.page(""))
        assert "failed to sync 3 times" in slack.reply(direct, number=2)
