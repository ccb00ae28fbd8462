"""Find the answer whose button was pressed, check the presser, and hand over."""

import time
from collections.abc import Awaitable, Callable

from bot.chat.actions import deeper, handover, review, votes, why
from bot.chat.actions.press import NOT_YOURS, Press
from bot.chat.audience import Viewer
from bot.chat.context import ReplyContext
from bot.chat.platform import Reply
from bot.store import answers, inbox
from knowledge.errors import ChatError

Handler = Callable[[Press], Awaitable[Reply | None]]

_FOR_READERS: dict[str, Handler] = {
    "helpful": votes.helpful,
    "unhelpful": votes.unhelpful,
    "reason": votes.reason,
    "share": votes.share,
    "why": why.why,
    "deeper": deeper.dig,
    "person": handover.ask_a_person,
    "person_agreed": handover.share_with_experts,
    "wrong": handover.what_is_wrong,
    "wrong_note": handover.tell_the_owner,
}
_FOR_DRAFTS: dict[str, Handler] = {
    "consent": review.consent,
    "approve": review.approve,
    "reject": review.reject,
}
_RECORDED_WITHIN = 30  # A reply is on screen a moment before the inbox says where it went.


async def handle(errand: ReplyContext, presser: Viewer) -> Reply | None:
    app, message = errand.app, errand.message
    action, (key, _, argument) = message.details["action"], message.details["value"].partition(" ")
    if not key:  # A platform's own button names only the reply.
        key = await app.catalog.read(
            inbox.answer_in, message.platform, message.details.get("reply", "?")
        )
    stored = await app.catalog.read(answers.load, key)
    sent = await app.catalog.read(inbox.sent, key)
    if stored and not sent and time.time() - stored.created_at < _RECORDED_WITHIN:
        raise ChatError("A button was pressed before its reply was recorded.")
    if not stored or not sent or sent.message.platform != message.platform:
        return Reply("I no longer have that answer. Please ask again.")
    press = Press(app, errand.platform, message, presser, stored, sent, argument)
    if action in _FOR_DRAFTS:
        return await _FOR_DRAFTS[action](press)
    is_allowed = stored.review in answers.RELEASED or action.startswith("person")
    if action not in _FOR_READERS or not is_allowed or not await press.is_by_a_reader():
        return NOT_YOURS
    return await _FOR_READERS[action](press)
