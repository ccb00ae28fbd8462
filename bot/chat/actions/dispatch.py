"""Find the answer whose button was pressed, check the presser, and hand over."""

import time
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from bot.answer.log import AnswerLog
from bot.chat.actions import deeper, own_case, votes, why
from bot.chat.actions.press import NOT_YOURS, Press
from bot.chat.actions.review import Reviews
from bot.chat.messages import ButtonPress
from bot.chat.platform import Platform, Reply
from bot.people import Viewer
from bot.store import Store, replies
from knowledge.errors import ChatError

_RECORDED_WITHIN = 30  # A reply is on screen a moment before the catalog says where it went.

Handler = Callable[[Press], Awaitable[Reply | None]]


class Actions:
    """Does what a button stands for, if whoever pressed it may."""

    def __init__(
        self,
        store: Store,
        log: AnswerLog,
        through_chat: Mapping[str, Handler],
        reviews: Reviews,
        queue_limit: int,
    ) -> None:
        """`through_chat` has the handlers of the buttons that write to a colleague."""
        self._store = store
        self._log = log
        self._for_readers: dict[str, Handler] = {
            "helpful": partial(votes.helpful, store),
            "unhelpful": partial(votes.unhelpful, store),
            "reason": partial(votes.reason, store),
            "share": partial(votes.share, store),
            "why": partial(why.why, log),
            "deeper": partial(deeper.dig, store, queue_limit),
            "case": partial(own_case.choose, log, queue_limit),
            **through_chat,
        }
        self._for_drafts: dict[str, Handler] = {
            "consent": reviews.consent,
            "approve": reviews.approve,
            "reject": reviews.reject,
        }

    async def handle(
        self, platform: Platform, message: ButtonPress, presser: Viewer
    ) -> Reply | None:
        """Return what the presser alone is told, if anything."""
        action, (key, _, argument) = message.action, message.value.partition(" ")
        if not key and message.pressed_in:  # A platform's own button names only the reply.
            key = await self._store.read(replies.answer_in, message.platform, message.pressed_in)
        stored, sent = await self._log.load(key), await self._log.sent(key)
        if stored and not sent and time.time() - stored.created_at < _RECORDED_WITHIN:
            raise ChatError("A button was pressed before its reply was recorded.")
        if not stored or not sent or sent.message.platform != message.platform:
            return Reply("I no longer have that answer. Please ask again.")
        press = Press(platform, message, presser, stored, sent, argument)
        if action in self._for_drafts:
            return await self._for_drafts[action](press)
        is_allowed = stored.is_released or action.startswith("person")
        if action not in self._for_readers or not is_allowed or not await press.is_by_a_reader():
            return NOT_YOURS
        return await self._for_readers[action](press)
