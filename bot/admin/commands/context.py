"""One use of a command, from chat or from the shell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import Connection

from bot.admin.services import AdminServices
from bot.answer.wording import literal
from bot.chat import colleagues
from bot.chat.messages import Command
from bot.chat.platform import Platform
from bot.platforms import ids
from bot.store import audit
from knowledge.access import Audience, Reader, Rule
from knowledge.errors import UsageError

T = TypeVar("T")


@dataclass(frozen=True)
class CommandContext(AdminServices):
    """One use of a command: what followed its name, who sent it, and from where."""

    argument: str
    actor: str
    """Who it is, for the audit log."""
    reader: Reader | None = None
    """None in the shell, where everything can be read anyway."""
    platform: Platform | None = None
    message: Command | None = None

    @property
    def audience(self) -> Audience | None:
        return None if self.reader is None else (self.reader,)

    async def change(
        self, action: str, subject: str, query: Callable[[Connection], T], rule: Rule | None = None
    ) -> T:
        """Make a change and log it, in one transaction."""

        def logged(db: Connection) -> T:
            audit.add(db, self.actor, action, subject, rule)
            return query(db)

        return await self.store.write_with_corpus(logged)

    async def someone(self, word: str) -> str:
        """Turn a mention, an address or a group into the form that the settings use."""
        if word.startswith("@") and self.platform:
            person = await self.platform.person(word[1:], self.message)
            if person.is_known or person.email:  # An address holds on every platform.
                return f"user:{person.email.lower()}" if person.email else person.id
        try:
            return ids.someone(word.removeprefix("@"))
        except ValueError:
            raise UsageError(f"{literal(word)} is not a mention, an address or a group.") from None

    async def unknown(self, names: list[str]) -> str:
        """A warning to add to the reply, if the platform does not know some of the names."""
        platform = self.platform
        if not platform:
            return ""
        lost = [each for each in names if not await colleagues.named(self.people, platform, [each])]
        return f"\n\nI can't find {written(lost)} here, and so can't write to them." if lost else ""

    def number(self, default: int, most: int) -> int:
        digits = self.argument.removesuffix("d") or str(default)
        if not (
            digits.isascii() and digits.isdecimal() and len(digits) < 9 and 0 < int(digits) <= most
        ):
            raise UsageError(f"{literal(self.argument)} is not a number from 1 to {most:,}.")
        return int(digits)


def written(names: Sequence[str]) -> str:
    """People, groups or workflows as a command shows them."""
    return ", ".join(literal(each.removeprefix("user:")) for each in names) or "none"
