"""The forms in which someone checks a question and its answer, and may edit both."""

from bot.admin import readers
from bot.answer.wording import literal
from bot.chat.actions.press import MAX_TYPED
from bot.chat.platform import Button, Field, Reply
from bot.store.proposals import Proposal
from bot.teaching import telling
from bot.teaching.changes import ALL_STAFF
from knowledge.catalog.verified import VerifiedAnswer


def to_save(proposal: Proposal, corrects: str = "") -> Reply:
    """For an expert. `corrects` is the verified answer that the bot gave in the same thread."""
    key, lines = proposal.id, ["Check the question and the answer. People will see both."]
    buttons = [Button("Save", "save", key)]
    if proposal.readers != ALL_STAFF:
        lines.append(
            f"What it came from is private, so it is for {readers.described(proposal.readers)}."
        )
        buttons = [
            Button("Save for them only", "save", key),
            Button("Save for everyone", "save", f"{key} everyone"),
        ]
    if corrects:
        lines.append(f"The bot gave verified answer {corrects} there.")
        buttons = [
            Button(f"Replace answer {corrects}", "save", f"{key} instead"),
            *(buttons if proposal.readers != ALL_STAFF else [Button("Keep both", "save", key)]),
        ]
    buttons.append(Button("Discard", "discard", key))
    return _form(" ".join(lines), proposal.question, proposal.text, buttons)


def to_replace(proposal: Proposal, old: VerifiedAnswer, pressed: str) -> Reply:
    """Its question has an answer already. `pressed` is the value of the button that was to save."""
    text = (
        f"Verified answer {old.id} has that question already, and says {literal(old.text, 500)}. "
        "To keep both, word your question differently."
    )
    buttons = [
        Button(f"Replace answer {old.id}", "save", f"{pressed} over"),
        Button("Save", "save", pressed),
        Button("Discard", "discard", proposal.id),
    ]
    return _form(text, proposal.question, proposal.text, buttons)


def to_answer(proposal: Proposal) -> Reply:
    """For someone who is no expert, and was asked for the answer to this one question."""
    text = f"What is the answer to {literal(proposal.question, 400)}? It will show your name."
    return Reply(
        text,
        field=Field("Answer", proposal.text[:MAX_TYPED]),
        buttons=(Button("Save", "save", proposal.id),),
    )


def to_suggest(proposal: Proposal, experts: str) -> Reply:
    """For anyone else, where the words are not public."""
    text = f"Only an expert can verify an answer. I can send this to {experts}, with your name."
    buttons = [Button("Send it", "suggest", proposal.id), Button("Discard", "discard", proposal.id)]
    return _form(text, proposal.question, proposal.text, buttons)


def to_review(answer: VerifiedAnswer) -> Reply:
    value = f"answer-{answer.id} {answer.verified_at}"
    buttons = [Button("Confirm", "confirm_answer", value), Button("Remove", "remove_answer", value)]
    text = f"Is verified answer {answer.id} still right? {telling.readers_of(answer)}"
    return _form(text, answer.question, answer.text, buttons)


def opener(key: str, label: str = "Review and save") -> Button:
    """Opens a proposal's form for whoever presses it, if they may see it then."""
    return Button(label, "open_proposal", key)


def reminder(answer: VerifiedAnswer) -> Reply:
    """It holds none of the answer, since a page of that may be restricted later."""
    why = "is due for review"
    if answer.is_disputed:
        why = "was voted down"
    if answer.has_changed_page:
        why = "cites a page that has changed"
    if answer.is_hidden:
        why = "cites a page that was deleted or retired, so nobody sees it until it is confirmed"
    text = f"Verified answer {answer.id}, to {literal(answer.question)}, {why}. Is it still right?"
    return Reply(text, buttons=(Button("Review it", "review_answer", f"answer-{answer.id}"),))


def _form(intro: str, question: str, text: str, buttons: list[Button]) -> Reply:
    """A text that no box can hold is shown above it, and stands if the box is left empty."""
    fits = len(text) <= MAX_TYPED
    return Reply(
        intro if fits else f"{intro}\n\n{text}",
        question_field=Field("Question", question[:MAX_TYPED]),
        field=Field("Answer" if fits else "Another answer, if need be", text if fits else ""),
        buttons=tuple(buttons),
    )
