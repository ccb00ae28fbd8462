"""The buttons with which someone says which case is theirs, such as their country."""

from dataclasses import replace

from bot.answer.log import AnswerLog
from bot.chat.actions.press import NOT_YOURS, Press
from bot.chat.messages import ChatQuestion, Command, Incoming
from bot.chat.platform import Reply
from bot.store import choices, inbox

_LONGEST = 130


async def choose(log: AnswerLog, queue_limit: int, press: Press) -> Reply | None:
    """Remember it, and put the question through the inbox again for a reply in private."""
    kind, _, name = press.argument.partition(": ")
    if not name or len(press.argument) > _LONGEST:
        return NOT_YOURS
    await log.store.write(choices.save, press.giver, kind, name)
    stored, sent, own = press.stored, press.sent, press.message
    # Its query stands alone, but may hold words of the pages that were shown before it.
    may_reuse = await log.may_see(stored.pages("context"), (press.presser.reader,))
    question = stored.trace.query if may_reuse else stored.question
    again: Incoming
    if isinstance(sent.message, ChatQuestion) and not sent.message.in_channel:
        again = ChatQuestion(**sent.message.envelope, addressing="direct")
        again = replace(again, message_id=own.message_id, text=question, first_asked_at=None)
    else:
        again = replace(Command(**own.envelope, reply_url=own.reply_url), text=f"ask {question}")
    await log.store.write(inbox.receive, again, queue_limit)
    return None
