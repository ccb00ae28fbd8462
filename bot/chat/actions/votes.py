"""Helpful and not helpful, and letting the admins see a private question."""

from bot.chat import buttons
from bot.chat.actions.press import NOT_YOURS, Press
from bot.chat.platform import Button, Field, Reply
from bot.store import Store, answers, feedback


async def helpful(store: Store, press: Press) -> Reply:
    await store.write(feedback.vote, press.stored.id, press.giver, helpful=True)
    return Reply("Thanks. I've counted your vote.")


async def unhelpful(store: Store, press: Press) -> Reply:
    """Record a vote against an answer, and offer to take a reason.

    A platform that asks for the reason itself sends it with the vote.
    """
    key = press.stored.id
    await store.write(feedback.vote, key, press.giver, helpful=False, reason=press.typed)
    if press.stored.privacy != "private":
        offer = "If you like, tell the admins why. They won't see your name."
    elif press.is_by_asker:
        offer = "If you like, send the admins your question and a reason, without your name."
    else:
        return Reply("Thanks. I've counted your vote.", buttons=(buttons.ask_a_person(key),))
    return Reply(
        f"Thanks. I've counted your vote. {offer}",
        field=Field("What was wrong or missing?", press.typed),
        buttons=(Button("Send to the admins", "reason", key), buttons.ask_a_person(key)),
    )


async def reason(store: Store, press: Press) -> Reply:
    key = press.stored.id
    await store.write(feedback.vote, key, press.giver, helpful=False, reason=press.typed)
    if press.is_by_asker:
        await store.write(answers.share, key)
    return Reply("Thanks. The admins will see it, without your name.", closes=True)


async def share(store: Store, press: Press) -> Reply:
    if not press.is_by_asker:
        return NOT_YOURS
    await store.write(answers.share, press.stored.id)
    return Reply("The admins will see your question among the wiki's gaps, without your name.")
