"""The buttons under an answer on the Ask page. They do what the same buttons do in chat."""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.admin.services import AdminServices
from bot.answer.wording import literal
from bot.chat.actions import votes
from bot.chat.actions.dispatch import Handler
from bot.chat.actions.press import MAX_TYPED, Press
from bot.chat.messages import ButtonPress
from bot.chat.platform import Button, Field, Platform, Reply
from bot.store import answers, feedback, sessions
from bot.store.answers import StoredAnswer
from bot.store.replies import SentReply
from bot.web.pages.visit import Notice, Visitor
from knowledge.errors import UsageError

_NO_CHAT = "I can write to people only if I know you from Slack or Teams."


@dataclass(frozen=True)
class Actions:
    """Does what a button stands for. The caller has made sure that the answer is the visitor's."""

    services: AdminServices
    through_chat: Mapping[str, Handler]
    """By action, those that write to a colleague."""

    def offers(self, action: str, stored: StoredAnswer) -> bool:
        """The page explains every answer by itself. A sensitive one must be asked for in chat."""
        return action != "why" and (stored.is_released or action.startswith("person"))

    async def press(
        self, visitor: Visitor, stored: StoredAnswer, pressed: str, note: str = ""
    ) -> Notice:
        """`pressed` is the action, and after a space whatever else it needs."""
        action, _, argument = pressed.partition(" ")
        if len(note) > MAX_TYPED:
            raise UsageError(
                f"The note has {len(note):,} characters, and the limit is {MAX_TYPED:,}."
            )
        reply = None
        if self.offers(action, stored):
            reply = await self._vote(visitor, stored, action, note)
            if not reply and visitor.platform and action in self.through_chat:
                press = _press(visitor, visitor.platform, stored, argument, note)
                reply = await self.through_chat[action](press)
            elif not reply:
                reply = self._without_chat(action, stored)
        if not reply:
            raise UsageError("That answer has no such button.")
        return Notice.of(reply, stored.id)

    async def _vote(
        self, visitor: Visitor, stored: StoredAnswer, action: str, note: str
    ) -> Reply | None:
        store, key = self.services.store, stored.id
        if action in ("helpful", "unhelpful", "reason"):
            giver, is_helpful = visitor.person or visitor.asker, action == "helpful"
            await store.write(feedback.vote, key, giver, helpful=is_helpful, reason=note)
        if action in ("reason", "share"):
            await store.write(answers.share, key)
        if action == "unhelpful":
            return votes.asking_why(key, is_private=stored.privacy == "private")
        return {"helpful": votes.COUNTED, "reason": votes.SENT, "share": votes.SHARED}.get(action)

    def _without_chat(self, action: str, stored: StoredAnswer) -> Reply | None:
        """A link from the shell does not prove who holds it, so nothing is sent in their name."""
        if action == "wrong":
            return Reply(
                "The admins and experts get your note and your question, without your name.",
                field=Field("What is wrong with it?"),
                buttons=(Button("Send to the admins", "reason", stored.id),),
            )
        if action != "person":
            return None
        experts = self.services.sources.experts
        near = {source for source, _ in stored.pages("cited", "closest", "nearest")}
        named = [each for name in near for each in experts.get(name, ())]
        named = named or [each for names in experts.values() for each in names]
        whom = ", ".join(literal(each.removeprefix("user:")) for each in dict.fromkeys(named))
        if whom := whom or self.services.settings.answer.help_contact.rstrip("."):
            return Reply(f"You can ask {whom}. {_NO_CHAT}")
        return Reply(
            "No experts are named for this. The settings can give each source its `experts`."
        )


def _press(
    visitor: Visitor, platform: Platform, stored: StoredAnswer, argument: str, note: str
) -> Press:
    """As if the answer stood in a direct message."""
    asker = stored.asker.partition(":")[2]
    message = ButtonPress(
        platform=sessions.WEB, channel="", asker=asker, text=note, action="", value=stored.id
    )
    sent = SentReply(message, stored.created_at, "", "", "")
    return Press(platform, message, visitor.viewer, stored, sent, argument)
