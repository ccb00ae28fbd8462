"""The buttons under an answer."""

from bot.answer.types import Answer
from bot.chat.platform import Button, Reply


def ask_a_person(answer_id: str) -> Button:
    return Button("Ask a person", "person", answer_id)


def reply_for(answer: Answer, *, is_sure: bool, is_private: bool, note: str = "") -> Reply:
    key = answer.id
    offered = {
        Button("Helpful", "helpful", key): bool(answer.quoted),
        Button("Not helpful", "unhelpful", key): answer.status == "answered",
        Button("Dig deeper", "deeper", key): answer.status != "error" and not answer.steps,
        ask_a_person(key): not is_sure,
        Button("Tell the admins", "share", key): answer.status == "declined" and is_private,
        Button("This page is wrong", "wrong", key): answer.status == "answered",
        Button("Why this answer?", "why", key): answer.status != "error",
    }
    buttons = tuple(button for button, is_offered in offered.items() if is_offered)
    return Reply(answer.text, answer, note, buttons=buttons)
