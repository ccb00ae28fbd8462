"""Helpful and not helpful, and letting the admins see a private question."""

from bot.chat import buttons
from bot.chat.actions.press import NOT_YOURS, Press
from bot.chat.platform import Button, Field, Reply
from bot.store import Store, answers, feedback

COUNTED = Reply("Thanks. I've counted your vote.")
SENT = Reply("Thanks. The admins and experts will see it, without your name.", closes=True)
SHARED = Reply("The admins and experts will see your question among the gaps, without your name.")


async def helpful(store: Store, press: Press) -> Reply:
    await store.write(feedback.vote, press.stored.id, press.giver, helpful=True)
    return COUNTED


async def unhelpful(store: Store, press: Press) -> Reply:
    """Record a vote against an answer, and offer to take a reason.

    A platform that asks for the reason itself sends it with the vote.
    """
    key, is_private = press.stored.id, press.stored.privacy == "private"
    await store.write(feedback.vote, key, press.giver, helpful=False, reason=press.typed)
    if is_private and not press.is_by_asker:
        return Reply(COUNTED.text, buttons=(buttons.ask_a_person(key),))
    return asking_why(key, is_private=is_private, typed=press.typed)


def asking_why(answer_id: str, *, is_private: bool, typed: str = "") -> Reply:
    offer = "If you like, tell the admins and experts why. They won't see your name."
    if is_private:
        offer = "If you like, send the admins and experts your question and why, without your name."
    return Reply(
        f"{COUNTED.text} {offer}",
        field=Field("What was wrong or missing?", typed),
        buttons=(
            Button("Send to the admins", "reason", answer_id),
            buttons.ask_a_person(answer_id),
        ),
    )


async def reason(store: Store, press: Press) -> Reply:
    key = press.stored.id
    await store.write(feedback.vote, key, press.giver, helpful=False, reason=press.typed)
    if press.is_by_asker:
        await store.write(answers.share, key)
    return SENT


async def share(store: Store, press: Press) -> Reply:
    if not press.is_by_asker:
        return NOT_YOURS
    await store.write(answers.share, press.stored.id)
    return SHARED
