"""The `me` command, with which anyone sees and changes what their answers go by."""

from bot import attributes
from bot.admin.commands.context import CommandContext
from bot.answer.wording import literal
from bot.chat import audience
from bot.store import choices
from knowledge.errors import UsageError
from knowledge.text.cases import Case

_HOW = "To change it, write for example `me Spain` or `me contractor`. `me clear` undoes that."


async def command(context: CommandContext) -> str:
    """In chat it is for the sender. In the shell, an address comes first."""
    people, person, words = context.people, context.actor, context.argument
    if not context.platform:
        person, _, words = context.argument.replace("'", "").partition(" ")
        if "@" not in (person := person.lower()):
            raise UsageError("Write `me` and an address.")
    if words.lower() == "clear":
        await context.store.write(choices.clear, person)
    elif words:
        for case in _cases_in(words, context):
            await context.store.write(choices.save, person, case.kind, case.name)
    platform, message, viewer = context.platform, context.message, context.viewer
    if platform and message and viewer:
        situation = await audience.situation(people, platform, message, viewer, in_channel=False)
    else:
        situation = await people.situation(person)
    lines = [f"- {literal(name)}: {literal(each)}" for name, each in situation.attributes.items()]
    if not lines:
        return f"I know of no country, office, team or contract to go by. {_HOW}"
    return "\n".join(["Where pages differ by case, I go by this:", "", *lines, "", _HOW])


def _cases_in(words: str, context: CommandContext) -> list[Case]:
    """A case that neither the directory nor Footnote knows needs its kind in front."""
    label, _, rest = words.partition(" ")
    if named := context.people.directory.vocabulary.named_in(words):
        return named
    if rest and (kind := attributes.name_for(label.rstrip(":"))) in attributes.STANDARD:
        return [Case(kind, (value,)) for value in attributes.cleaned({kind: rest}).values()]
    raise UsageError(
        f"I don't know {literal(words)}. Write what it is too, as in `me team Platform`."
    )
