"""How a feature, such as teaching or requests, takes part in chat."""

from bot.answer.schemas import Intent
from bot.chat.context import ReplyContext
from bot.chat.messages import ButtonPress, ChatQuestion
from bot.chat.platform import Platform, Reply
from bot.people import Viewer


class Feature:
    """A feature overrides what it needs. As they stand, the methods say "not my business"."""

    async def has_dealt_with(self, context: ReplyContext) -> bool:
        """Any message or errand, before the bot looks at it. If True, the feature has closed it."""
        return False

    async def on_intent(
        self, platform: Platform, message: ChatQuestion, asker: Viewer, meant: Intent
    ) -> Reply | None:
        """A message to the bot, before it is taken as a question."""
        return None

    async def on_press(
        self, platform: Platform, press: ButtonPress, presser: Viewer
    ) -> Reply | None:
        """A pressed button. The reply is for the presser alone."""
        return None
