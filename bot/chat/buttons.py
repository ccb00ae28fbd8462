"""The buttons under an answer."""

from bot.answer.types import Answer
from bot.chat.platform import Button, Reply

_WITH_A_QUESTION = ("question", "contact", "wrong", "person")
_MOST_CASES = 8
_WHICH = "Which is yours? I'll remember it, until you change it with /footnote me."


def ask_a_person(answer_id: str) -> Button:
    return Button("Ask a person", "person", answer_id)


def reply_for(answer: Answer, *, is_sure: bool, is_private: bool, note: str = "") -> Reply:
    key = answer.id
    is_from_pages = answer.status == "answered" and bool(answer.citations)
    is_searched = answer.status != "error" and answer.intent == "question"
    offered = {
        Button("Helpful", "helpful", key): bool(answer.quoted),
        Button("Not helpful", "unhelpful", key): bool(answer.quoted),
        Button("Dig deeper", "deeper", key): is_searched and not answer.steps,
        ask_a_person(key): not is_sure and answer.intent in _WITH_A_QUESTION,
        Button("Tell the admins", "share", key): answer.status == "declined"
        and is_private
        and is_searched,
        Button("This page is wrong", "wrong", key): is_from_pages,
        Button("Why this answer?", "why", key): is_searched,
    }
    buttons = tuple(button for button, is_offered in offered.items() if is_offered)
    cases = [
        Button(_capitalised(each.name), "case", f"{key} {each.kind}: {each.name}")
        for each in answer.open_cases[:_MOST_CASES]
    ]
    note = f"{note} {_WHICH}".strip() if cases else note
    return Reply(answer.text, answer, note, buttons=(*cases, *buttons))


def _capitalised(name: str) -> str:
    return name[:1].upper() + name[1:]
