"""The "Dig deeper" button."""

from dataclasses import replace

from bot.chat.actions.press import Press
from bot.chat.messages import Addressing, ChatQuestion, Command, Incoming
from bot.chat.platform import Reply
from bot.store import Store, inbox


async def dig(store: Store, queue_limit: int, press: Press) -> Reply | None:
    """Put the question through the inbox again, as the presser's, to get a second reply."""
    sent, question = press.sent, press.stored.question
    first = sent.message
    envelope = first.envelope
    envelope.update(asker=press.message.asker, text=question, first_asked_at=sent.received_at)
    again: Incoming
    if isinstance(first, ChatQuestion):
        addressing: Addressing = "mention" if sent.in_channel else "direct"
        again = ChatQuestion(**envelope, addressing=addressing, has_files=first.has_files)
        if first.in_channel and not sent.in_channel:
            again = replace(again, channel=sent.channel, thread=sent.thread)
    else:
        envelope["text"] = f"ask {question}"
        again = Command(**envelope, reply_url=press.message.reply_url)
    if await store.write(inbox.receive, again, queue_limit):
        return None
    return Reply("I've dug deeper into that already.")
