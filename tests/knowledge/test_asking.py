"""What a message asks, where it is no plain question."""

import pytest

from knowledge.text.asking import as_a_question, deed_in, own_words

QUOTE = "\n\nOn Monday, Bo <bo@example.com> wrote:\n> Is the printer still jammed?"


@pytest.mark.parametrize(
    ("message", "asked"),
    [
        (
            f"Hi Bo,\nOne more thing: when is the pension paid?\n\nBest,\nAna{QUOTE}",
            "when is the pension paid?",
        ),
        (
            "When is the pension paid?\n-----Original Message-----\nPrinter",
            "When is the pension paid?",
        ),
        (f"What does this mean?{QUOTE}", None),
        (f"Thanks.{QUOTE}", None),
    ],
)
def test_quoted_exchange_is_left_out_if_a_whole_question_stands_above_it(message, asked):
    assert own_words(message) == (asked or message)


@pytest.mark.parametrize(
    ("message", "question"),
    [
        ("Unlock my account", "How do I unlock my account?"),
        ("could you order a chair please?", "How do I order a chair?"),
        ("book a desk for me", "How do I book a desk?"),
    ],
)
def test_order_is_searched_for_as_a_question_on_how(message, question):
    assert deed_in(message) and as_a_question(message) == question


@pytest.mark.parametrize(
    "message",
    ["order form", "reset password", "give me the wifi name", "can you tell me how to book?"],
)
def test_keywords_and_requests_for_words_are_no_orders(message):
    assert as_a_question(message) == message
