"""The `channel` command."""

import re
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from bot.admin.commands.context import CommandContext, people
from bot.answer.wording import literal
from bot.app import App
from bot.chat import audience
from bot.chat.audience import Viewer
from bot.chat.platform import Person, Place, Platform
from bot.store import controls
from bot.store.controls import Channel
from knowledge.access import COLLEAGUE
from knowledge.errors import UsageError
from knowledge.settings import nearest

_ID = re.compile(r"#?([CG][A-Z0-9]+|(?:19|a):\S+)")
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


def platform_of(channel: str) -> str:
    return "teams" if ":" in channel else "slack"


def place_of(channel: str) -> Place:
    return Place.at(platform_of(channel), channel)


async def is_for_members(app: App, platform: Platform, channel: str) -> bool:
    room = await platform.room(place_of(channel).message)
    readers = await audience.of_room(app, Viewer(Person(""), COLLEAGUE), room, channel)
    return not audience.has_outsiders(readers)


async def command(call: CommandContext) -> str:
    words = call.argument.split()
    if words and words[0].startswith("#") and not _ID.fullmatch(words[0]):
        raise UsageError("Pick the channel from the list that `#` opens, or give its id.")
    is_own_chat = call.message and call.message.details.get("conversation") == "personal"
    here = call.message.channel if call.message and not is_own_chat else ""
    named = _ID.fullmatch(words.pop(0) if words and _ID.fullmatch(words[0]) else here)
    if not named:
        if words:
            raise UsageError("Name a channel first, or send this from the channel itself.")
        known = await call.app.catalog.read(controls.all_channels)
        return "\n\n".join(_describe(*each) for each in known.items()) or "No channel has settings."
    key = named[1]
    if not words:
        return f"{_describe(key, await call.app.catalog.read(controls.channel, key))}\n\n{_HOW}"
    changes = await _changes(call, words[0].lower(), " ".join(words[1:]))

    warning = await call.unknown(changes.get("experts", []))
    if (
        changes.get("digest")
        and call.platform
        and not await is_for_members(call.app, call.platform, key)
    ):
        raise UsageError("A digest needs a channel that I am in, and that no guest can read.")

    def change(db: Connection) -> Channel:
        controls.set_channel(db, key, changed := replace(controls.channel(db, key), **changes))
        return changed

    return _describe(key, await call.change("channel", " ".join([key, *words]), change)) + warning


async def _changes(call: CommandContext, name: str, value: str) -> dict[str, Any]:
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
        return {name: [call.app.settings.source_names(each)[0] for each in listed]}
    if name == "experts":
        return {name: [await call.someone(each) for each in listed]}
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
            f"- experts: {people(channel.experts)}",
            f"- private (replies go by direct message): {switch(channel.private)}",
            f"- unprompted (answers without a mention, when sure): {switch(channel.unprompted)}",
            f"- workflows (whose forms are answered, when sure): {people(channel.workflows)}",
            f"- digest (the top gaps, weekly): {switch(channel.digest)}",
        ]
    )
