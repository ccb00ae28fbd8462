"""Secrets and addresses, which come from the environment or `.env` and never from the file."""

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
_IN_QUOTES = re.compile(r"""(?:"([^"]*)"|'([^']*)')\s*(?:#.*)?""")
_COMMENT = re.compile(r"\s#.*")
_COMMENT_AFTER_A_PASSWORD = re.compile(r"\s#\s.*|\s\s#.*")  # It may itself be "number #1".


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
            given[name] = value if value == in_the_file else _as_meant(name, value)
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


def _as_meant(name: str, value: str) -> str:
    """`docker run --env-file` and `kubectl` pass on a line's quotes and its comment."""
    if quoted := _IN_QUOTES.fullmatch(value.strip()):
        return quoted[1] or quoted[2] or ""
    is_a_password = "PASSWORD" in name or "SECRET" in name
    return (_COMMENT_AFTER_A_PASSWORD if is_a_password else _COMMENT).sub("", value)
