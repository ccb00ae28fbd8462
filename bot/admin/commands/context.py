"""One use of a command, from chat, the shell or a web page."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from sqlalchemy import Connection

from bot.admin.commands import arguments
from bot.admin.commands.arguments import Arguments
from bot.admin.commands.table import CommandSpec
from bot.admin.pages import PageNames
from bot.admin.services import AdminServices
from bot.answer.wording import literal
from bot.chat import colleagues
from bot.chat.messages import Command
from bot.chat.platform import Platform
from bot.people import Viewer
from bot.platforms import ids
from bot.store import audit
from ingest.formats import files
from knowledge.access import Audience, Reader, Rule
from knowledge.catalog import documents
from knowledge.document import PageKey
from knowledge.errors import DocumentError, UsageError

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
    viewer: Viewer | None = None
    shell_words: Sequence[str] | None = None
    """The argument as the shell has cut it up."""
    own: str = ""
    """On a web page, the admin's id as an asker. Their own private questions count as gaps."""
    commands: Mapping[str, CommandSpec] = field(default_factory=dict)
    """All that there are. Empty on a web page, which runs none by its name."""

    @property
    def verb(self) -> str:
        """For a command that does several things, the word that says which."""
        return "".join(self.argument.lower().split()[:1])

    def arguments(self, *options: str) -> Arguments:
        """What follows the verb."""
        words = arguments.split(self.argument) if self.shell_words is None else self.shell_words
        return Arguments.of(words[1:], options)

    async def table(self, *options: str) -> tuple[bytes, dict[str, str]]:
        """For `import`, a CSV file and the options. From chat it is pasted, and no file is read."""
        if self.shell_words is None:
            return self.argument[len(self.verb) :].strip(" `\n").encode(), {}
        given = self.arguments(*options)
        if len(given.words) != 1:
            raise UsageError("Name one CSV file.")

        def read(file: Path) -> bytes:
            files.check_size(file.stat().st_size)
            return file.read_bytes()

        try:
            return await asyncio.to_thread(read, Path(given.words[0])), given.options
        except (DocumentError, OSError) as error:
            cause = getattr(error, "strerror", error)
            raise UsageError(f"{given.words[0]} cannot be read: {cause}.") from None

    async def readable_page(self, name: str) -> PageKey:
        """The page of that name. From chat, one that may not be read does not exist."""
        names, catalog = self.sources.names, self.store.catalog
        named = set((await PageNames.of(catalog, names)).every(name))
        found = await catalog.read(documents.summaries, named, self.audience, names)
        return PageNames((e.source, e.id, e.title, e.url) for e in found.values()).one(name)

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
