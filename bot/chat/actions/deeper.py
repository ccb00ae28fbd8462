"""The "Dig deeper" button."""

from dataclasses import replace

from bot.chat.actions.press import Press
from bot.chat.platform import Reply
from bot.store import inbox


async def dig(press: Press) -> Reply | None:
    """The question goes through the inbox again, as the presser's, and gets a second reply."""
    sent, question = press.sent, press.stored.question
    first = sent.message
    details = {**first.details, "deep": True, "asked_at": sent.received_at}
    details.pop("workflow", None)
    again = replace(
        first,
        message_id=f"{first.origin}+deep",
        asker=press.message.asker,
        text=question,
        details=details,
    )
    if first.kind == "command":
        url = {"response_url": press.message.details.get("response_url")}
        again = replace(again, text=f"ask {question}", details=details | url)
    elif sent.in_channel:
        again = replace(again, kind="mention")
    elif first.in_channel:
        again = replace(again, kind="direct", channel=sent.channel, thread=sent.thread)
    if await press.app.catalog.write(inbox.receive, again, press.app.settings.limits.queue):
        return None
    return Reply("I've dug deeper into that already.")
