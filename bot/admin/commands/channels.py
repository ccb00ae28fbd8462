"""The `channel` command."""

from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot.admin.commands.context import CommandContext, written
from bot.answer.wording import literal
from bot.chat import audience
from bot.chat.platform import Place, Platform
from bot.people import People, Person, Viewer
from bot.platforms import ids
from bot.store import controls
from bot.store.controls import Channel
from knowledge.access import COLLEAGUE
from knowledge.errors import UsageError
from knowledge.settings import nearest

_SWITCH = {"on": True, "yes": True, "off": False, "no": False}
_SETTINGS = {
    "sources": "NAMES | all",
    "experts": "PEOPLE | none",
    "private": "on | off",
    "unprompted": "on | off",
    "workflows": "NAME, NAME | none",
    "digest": "on | off",
}
_HOW = (
    "To change one: "
    + ", ".join(f"`{name} {how}`" for name, how in _SETTINGS.items())
    + ", or `reset`."
)


async def is_for_members(people: People, platform: Platform, place: Place) -> bool:
    room = await platform.room(place.message)
    readers = await audience.of_room(people, Viewer(Person(""), COLLEAGUE), room, place.channel)
    return not audience.has_outsiders(readers)


async def command(context: CommandContext) -> str:
    words = context.argument.split()
    key = context.message.channel if context.message and not context.message.is_own_chat else ""
    if words and ids.platform_of(words[0].removeprefix("#")):
        key = words.pop(0).removeprefix("#")
    elif words and words[0].startswith("#"):
        raise UsageError("Pick the channel from the list that `#` opens, or give its id.")
    if not (platform_name := ids.platform_of(key)):
        if words:
            raise UsageError("Name a channel first, or send this from the channel itself.")
        known = await context.store.read(controls.all_channels)
        return "\n\n".join(_describe(*each) for each in known.items()) or "No channel has settings."
    if not words:
        return f"{_describe(key, await context.store.read(controls.channel, key))}\n\n{_HOW}"
    changes = await _changes(context, words[0].lower(), " ".join(words[1:]))

    warning = await context.unknown(changes.get("experts", []))
    if (
        changes.get("digest")
        and context.platform
        and not await is_for_members(context.people, context.platform, Place.at(platform_name, key))
    ):
        raise UsageError("A digest needs a channel that I am in, and that no guest can read.")

    def change(db: Connection) -> Channel:
        controls.set_channel(db, key, changed := replace(controls.channel(db, key), **changes))
        return changed

    return (
        _describe(key, await context.change("channel", " ".join([key, *words]), change)) + warning
    )


async def _changes(context: CommandContext, name: str, value: str) -> dict[str, Any]:
    if name == "reset":
        return vars(Channel())
    if name not in _SETTINGS:
        meant = nearest(name, [*_SETTINGS, "reset"])
        raise UsageError(f"A channel has no setting {literal(name)}. Did you mean `{meant}`?")
    listed = value.replace(",", " ").split()
    if not listed or (_SETTINGS[name] == "on | off" and value.lower() not in _SWITCH):
        raise UsageError(f"Write `{name} {_SETTINGS[name]}`.")
    if value.lower() in _SETTINGS[name].split(" | ")[1:] and value.lower() in ("all", "none"):
        return {name: getattr(Channel(), name)}
    if name == "sources":
        return {name: [context.sources.choose(each)[0] for each in listed]}
    if name == "experts":
        return {name: [await context.someone(each) for each in listed]}
    if name == "workflows":
        return {name: [each.strip(' "“”') for each in value.split(",") if each.strip()]}
    return {name: _SWITCH[value.lower()]}


def _describe(key: str, channel: Channel) -> str:
    def switch(is_on: bool) -> str:
        return "on" if is_on else "off"

    return "\n".join(
        [
            f"**Channel `{key}`**",
            f"- sources: {', '.join(channel.sources or ['all'])}",
            f"- experts: {written(channel.experts)}",
            f"- private (replies go by direct message): {switch(channel.private)}",
            f"- unprompted (answers without a mention, when sure): {switch(channel.unprompted)}",
            f"- workflows (whose forms are answered, when sure): {written(channel.workflows)}",
            f"- digest (the top gaps, weekly): {switch(channel.digest)}",
        ]
    )
