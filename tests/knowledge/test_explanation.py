import pytest

from knowledge.explanation import explanation


@pytest.mark.parametrize(
    "reply",
    [
        b'{"message": "Quota used up"}',
        {"error": {"message": "Quota used up", "code": 7}},
        {"errors": [{"title": "Quota used up"}]},
        "Quota\nused up",
    ],
)
def test_message_is_found_in_each_shape(reply):
    assert explanation(reply) == ' It said: "Quota used up".'


@pytest.mark.parametrize("reply", [b"", b"<html><body>Pay bands</body></html>", {"data": [1]}])
def test_reply_without_a_reason_adds_nothing(reply):
    assert explanation(reply) == ""


@pytest.mark.parametrize(
    "secret", ["own-key", "Bearer abcdefghijklmnop", "sk-proj-abc123def", "https://me:pw@host/"]
)
def test_secrets_are_left_out(secret):
    said = explanation(f"Refused {secret} today", secrets=["own-key"])
    assert "Refused" in said and not any(part in said for part in ("own-key", "abc", "pw"))


def test_echo_of_what_was_sent_is_left_out():
    sent = {"model": "big", "input": ["Pay\nThe band is 88,000 euros."]}
    said = explanation("big cannot take 'Pay\\nThe band is 88,0", sent=sent)
    assert "big cannot take" in said and "band" not in said and "88" not in said
