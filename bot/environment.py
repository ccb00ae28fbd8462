"""Secrets and addresses, which come from the environment or `.env` and never from the file."""

import io
import os
import re
from pathlib import Path

from dotenv import dotenv_values

from knowledge.errors import SettingsError
from knowledge.network import Network

_WEB_ADDRESSES = (
    "SLACK_API_URL",
    "TEAMS_LOGIN_URL",
    "TEAMS_KEYS_URL",
    "TEAMS_GRAPH_URL",
    "CO_API_URL",
    "CO_CHAT_URL",
    "CO_EMBEDDER_URL",
    "CO_RERANKER_URL",
    "QDRANT_URL",
    "OPENAI_BASE_URL",
    "FOOTNOTE_CHAT_URL",
    "FOOTNOTE_EMBEDDER_URL",
)
# A value in quotes, or before a comment. A "#" with no space around it may be part of a password.
_AS_WRITTEN_IN_A_FILE = re.compile(r"""(["']).*\1(\s+#.*)?|\S*(\s+#\s|\s\s+#).*""")


class Environment(dict[str, str]):
    """The variables that are set and not empty."""

    unread: tuple[Path, ...] = ()
    """The `.env` files that this user may not read, as in a container that mounts one."""

    @classmethod
    def beside(cls, settings_file: Path | None) -> "Environment":
        return cls.load(Path.cwd(), *([settings_file.parent] if settings_file else []))

    @classmethod
    def load(cls, *folders: Path) -> "Environment":
        """The process's own variables win over each folder's `.env`, and later folders win."""
        given: dict[str, str | None] = {}
        unread = []
        for file in dict.fromkeys(folder / ".env" for folder in folders):
            try:
                given |= dotenv_values(file, encoding="utf-8-sig", interpolate=False)
            except PermissionError:
                unread.append(file)
            except (OSError, UnicodeError) as error:
                raise SettingsError(f"{file} cannot be read as UTF-8 text.") from error
        for name, value in os.environ.items():
            in_the_file = given.pop(name, None)  # So that it also wins over another spelling.
            given[name] = value if value == in_the_file else _as_meant(value)
        found = cls(
            {name: value.strip() for name, value in given.items() if value and value.strip()}
        )
        for name in found.keys() & _WEB_ADDRESSES:
            if not re.match(r"https?://[^\s/]+\S*$", found[name]):
                raise SettingsError(
                    f"{name} must be an address that starts with http:// or https://"
                )
        found.unread = tuple(unread)
        return found

    @property
    def network(self) -> Network:
        return Network(self)

    @property
    def cohere_key(self) -> str | None:
        return self.get("CO_API_KEY") or self.get("COHERE_API_KEY")

    def notices(self) -> list[str]:
        """What an admin should know about the `.env` files."""
        return [
            f"{file} is left out, because this user may not read it. That does no harm if its "
            "variables are set in another way, as by `docker run --env-file`."
            for file in self.unread
        ]

    def __repr__(self) -> str:
        return "Environment(…)"


def _as_meant(value: str) -> str | None:
    """`docker run --env-file` and `kubectl` pass on a line's quotes and its comment."""
    if not _AS_WRITTEN_IN_A_FILE.fullmatch(value):
        return value
    if value.lstrip().startswith("#"):
        return None
    return dotenv_values(stream=io.StringIO(f"_={value}"), interpolate=False).get("_", value)
