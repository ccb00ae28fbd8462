"""Who may verify answers: the admins, and whoever is named as an expert."""

from dataclasses import dataclass

from bot.admin.commands.context import CommandContext
from bot.people import People, Viewer
from bot.store import Store, controls
from knowledge import access
from knowledge.access import Reader, Rule
from knowledge.errors import UsageError


@dataclass(frozen=True)
class Teacher:
    """Someone who wants to save or change a verified answer, with what they may do."""

    actor: str
    """For the audit log."""
    email: str = ""
    """Empty in the shell, and for someone whose platform hides their address."""
    reader: Reader | None = None
    """None in the shell, where everything may be read."""
    is_admin: bool = False
    is_expert: bool = False
    """True for admins too."""
    subjects: tuple[str, ...] = ()
    """The sensitive subjects on which their word counts."""

    def may_read(self, rule: Rule) -> bool:
        return self.reader is None or access.allows(rule, (self.reader,))

    @property
    def own_address(self) -> str:
        if not self.email and self.reader is None:
            raise UsageError("Say who verifies it: --by EMAIL")
        if not self.email:
            raise UsageError("I can't see your e-mail address, which a verified answer must show.")
        return self.email


@dataclass(frozen=True)
class Teachers:
    """Works out what someone may teach, from the settings and commands in force."""

    store: Store
    people: People

    async def of(self, someone: Viewer, sender: str, channel: str) -> Teacher:
        """A channel's experts count for what is said in that channel."""
        is_admin = self.people.is_admin(someone)
        subjects = tuple(
            each.name
            for each in await self.store.read(controls.subjects)
            if is_admin or (someone.is_member and someone.is_among(frozenset(each.experts)))
        )
        named = frozenset(name for names in await self.named(channel) for name in names)
        is_expert = bool(subjects) or (someone.is_member and someone.is_among(named))
        email = someone.email or ""
        return Teacher(email or sender, email, someone.reader, is_admin, is_expert, subjects)

    async def named(self, channel: str) -> list[list[str]]:
        """The channel's experts, those of the sources and the subjects, and the admins."""
        own = await self.store.read(controls.channel, channel)
        return [own.experts, await self.people.experts(), sorted(self.people.admins)]


async def teacher_of(context: CommandContext) -> Teacher:
    """Whoever gave a command, or sent a web page's form."""
    viewer, message = context.viewer, context.message
    if viewer and (viewer.person.id or viewer.email):
        teachers = Teachers(context.store, context.people)
        return await teachers.of(viewer, context.actor, message.channel if message else "")
    # They have a shell, or a link from one that names nobody.
    subjects = tuple(each.name for each in await context.store.read(controls.subjects))
    return Teacher(
        context.actor, "", context.reader, is_admin=True, is_expert=True, subjects=subjects
    )
