"""The settings that decide who may read what, and the one version of them that is in force.

A running bot records its own in the catalog. Until it stops, every other command and replica goes
by that record, whatever its own file says. Only a reload replaces it.
"""

import asyncio
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import structlog
from pydantic import TypeAdapter
from sqlalchemy import Connection

from bot.directory import Directory
from bot.environment import Environment
from bot.settings import Settings, load, validate
from bot.store import audit, corrections
from ingest.registry import SourceRegistry
from knowledge.catalog import state
from knowledge.document import digest
from knowledge.errors import FootnoteError, SettingsError

log = structlog.get_logger()

KEYS = ("sources", "groups", "admins", "pilot", "access")
"""The settings that a reload takes up. The others wait for the next start."""
_RECORD, _STAMP = "access settings", "access settings stamp"
_DIRECTORY = TypeAdapter(Directory)
_NAMED = 5
_MOST_AUDITED = 100


@dataclass(frozen=True)
class AccessVersion:
    """One version of the access settings: the tables in `KEYS`, and the directory file."""

    settings: Settings
    directory: Directory

    @classmethod
    def load(cls, settings: Settings) -> "AccessVersion":
        file, named = settings.access.directory, settings.named_groups()
        return cls(settings, Directory.load(file, settings.groups, named))

    @classmethod
    def from_json(cls, written: Mapping[str, Any]) -> "AccessVersion":
        # With --docs, a source has its folder's name, which the settings file might not allow.
        sources = {f"s{n}": each for n, each in enumerate(written["sources"].values())}
        given = {key: written[key] for key in KEYS} | {"sources": sources}
        settings = validate(given, Path(written["file"]))
        named = dict(zip(written["sources"], settings.sources.values(), strict=True))
        settings = settings.model_copy(update={"sources": named})
        directory = _DIRECTORY.validate_python(written["directory"])
        if directory.attributes_stamp:  # They grant nothing, so each process may read the file.
            with suppress(SettingsError):
                read = cls.load(settings).directory
                directory.attributes, directory.vocabulary = read.attributes, read.vocabulary
        return cls(settings, directory)

    @cached_property
    def as_json(self) -> dict[str, Any]:
        """The version as the catalog stores it.

        Equal versions give equal JSON. Paths in it are absolute.
        """
        settings = self.settings
        sets = settings.model_dump(mode="json", include={*KEYS} - {"sources"})
        left_out = None if self.directory.attributes_stamp else {"attributes_stamp"}
        sets["directory"] = _DIRECTORY.dump_python(self.directory, mode="json", exclude=left_out)
        sources = {
            name: {**each.model_dump(mode="json", exclude_unset=True), "type": each.type}
            for name, each in settings.sources.items()
        }
        return {**_sorted(sets), "sources": sources, "file": str(settings.file or "")}

    @cached_property
    def stamp(self) -> str:
        return digest(json.dumps({**self.as_json, "file": ""}, sort_keys=True))

    def apply_policies(self, db: Connection) -> None:
        """Give every stored document the rule that this version's sources call for."""
        SourceRegistry(self.settings.sources, {}, self.settings.data_dir).put_in_force(db)

    def over(self, settings: Settings) -> Settings:
        """A copy of `settings`, in which this version replaces the tables in `KEYS`."""
        return settings.model_copy(update={key: getattr(self.settings, key) for key in KEYS})

    def changes_since(self, old: "AccessVersion") -> list[str]:
        """A line for each setting that differs."""

        def comparable(version: AccessVersion) -> dict[str, Any]:
            # The directory's groups include those of [groups].
            whole = {
                **version.as_json,
                "groups": version.as_json["directory"]["groups"],
                "file": "",
            }
            return {**whole, "directory": {**whole["directory"], "groups": {}}}

        return list(_differences("", comparable(old), comparable(self)))


@dataclass(frozen=True)
class FileChanges:
    """How the settings file differs from the settings that are running."""

    for_a_reload: list[str] = field(default_factory=list)
    for_a_restart: list[str] = field(default_factory=list)
    mistake: str = ""
    """Why the file cannot be used, if it cannot."""


@dataclass
class LiveSettings:
    """The settings that this process goes by. A reload replaces a part of them while it runs."""

    settings: Settings
    access: AccessVersion
    environment: Environment
    set_aside: AccessVersion | None = None
    """This process's own version, while it follows another."""
    on_change: list[Callable[[], None]] = field(default_factory=list)

    def take_up(self, version: AccessVersion, environment: Environment) -> None:
        """Go by this version from now on. The catalog must hold its policies already."""
        self.settings, self.access = version.over(self.settings), version
        self.environment, self.set_aside = environment, None
        for tell in self.on_change:
            tell()

    async def changes_in_the_file(self) -> FileChanges:
        """How the settings file has been edited since it was taken up."""

        def compare(file: Path) -> FileChanges:
            try:
                written = load(file)[0]
                version = AccessVersion.load(written)
            except FootnoteError as error:
                return FileChanges(mistake=str(error))
            changes = version.changes_since(self.access)[:_MOST_AUDITED]
            return FileChanges(changes, self.needing_a_restart(written))

        file = None if self.set_aside else self.settings.file  # Then `follow` has said so.
        return await asyncio.to_thread(compare, file) if file else FileChanges()

    async def file_differs(self) -> bool:
        """True if a reload would change something, or be refused."""
        found = await self.changes_in_the_file()
        return bool(found.for_a_reload or found.mistake)

    def needing_a_restart(self, written: Settings) -> list[str]:
        """The keys in which these settings differ, and which no reload takes up."""
        return [k for k, value in written if k not in KEYS and value != getattr(self.settings, k)]

    def follow(self, running: AccessVersion, *, is_quiet: bool = False) -> None:
        """Go by the running bot's version, and say so if that is not this process's own."""
        if running.stamp != self.access.stamp:
            if not is_quiet:
                log.warning(difference(self.access, running))
            own = self.access
            self.take_up(running, self.environment)
            self.set_aside = own


def difference(own: AccessVersion, running: AccessVersion) -> str:
    """The notice that a command shows when it uses the running bot's settings and not its own."""
    keys = dict.fromkeys(change.partition(":")[0] for change in own.changes_since(running))
    own_file, their_file = own.settings.file or "this program", running.settings.file
    what = f" (in {_shown(list(keys))})" if keys else ""
    if own_file == their_file:
        advice = "Run `footnote reload` to have the bot take up the file."
    else:
        advice = f"To change those, edit {their_file} and run `footnote reload`."
    return (
        f"The settings of {own_file} differ from those that the running bot has loaded{what}. "
        f"The bot's own sources, groups, admins and pilot hold here too. {advice}"
    )


def recorded(db: Connection) -> AccessVersion | None:
    """The access settings of the running bot, or else of the last one that ran."""
    written = state.value(db, _RECORD)
    return AccessVersion.from_json(written) if written else None


def recorded_stamp(db: Connection) -> str:
    return state.value(db, _STAMP) or ""


def put_in_force(db: Connection, new: AccessVersion, actor: str, action: str) -> list[str]:
    """Apply and record them, and audit what changed. Return those changes."""
    old = recorded(db)
    changes = new.changes_since(old) if old else []
    if len(changes) > _MOST_AUDITED:
        changes[_MOST_AUDITED:] = [f"and {len(changes) - _MOST_AUDITED:,} more changes"]
    for change in changes:
        audit.add(db, actor, action, change)
    new.apply_policies(db)
    for name in old.settings.sources.keys() - new.settings.sources.keys() if old else ():
        corrections.mark_source(db, name)
    state.put(db, _RECORD, new.as_json)
    state.put(db, _STAMP, new.stamp)
    return changes


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sorted(each) for key, each in value.items()}
    return sorted(value) if isinstance(value, list) else value


def _differences(name: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from _differences(f"{name}.{key}".lstrip("."), old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list):
        before, after = ({str(each): each for each in these} for these in (old, new))
        added = [each for key, each in after.items() if key not in before]
        removed = [each for key, each in before.items() if key not in after]
        parts = [
            f"{how} {_shown(these)}"
            for how, these in (("added", added), ("removed", removed))
            if these
        ]
        if parts:
            yield f"{name}: {'; '.join(parts)}"
    elif old is None and new is not None:
        yield f"{name}: set to {_shown(new)}"
    elif old != new:
        yield f"{name}: removed" if new is None else f"{name}: {_shown(old)} → {_shown(new)}"


def _shown(value: Any) -> str:
    if isinstance(value, list):
        more = f" and {len(value) - _NAMED:,} more" if len(value) > _NAMED else ""
        return (", ".join(map(_shown, value[:_NAMED])) or "nobody") + more
    if isinstance(value, dict):
        return "(" + "; ".join(f"{key} {_shown(each)}" for key, each in value.items()) + ")"
    return str(value)
