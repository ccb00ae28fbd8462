"""The files in DokuWiki's `conf` folder, and the settings that its PHP files hold."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from knowledge.errors import SourceError

_SETTINGS_FILES = ("dokuwiki.php", "local.php", "local.protected.php")  # The later one counts.
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|/\*.*?\*/|(?://|#)[^\n]*", re.S)
_ASSIGNMENT = re.compile(rf"""\$conf\[['"](\w+)['"]\]\s*(\.?=)\s*(?:({_STRING})\s*;)?""", re.S)


@dataclass(frozen=True)
class Conf:
    """The wiki's settings, as far as they bear on who is shown a page."""

    authtype: str
    superusers: str
    hidden_pages: re.Pattern[str] | None
    """Matches ":" and the id of a page that search leaves out. None if it is not understood."""

    @classmethod
    def read(cls, folder: Path) -> "Conf":
        """This blocks."""
        settings: dict[str, str | None] = {}
        for file in filter(os.path.lexists, (folder / each for each in _SETTINGS_FILES)):
            code = _STRING_OR_COMMENT.sub(lambda each: each[1] or "", text_of(file))
            for name, operator, written in _ASSIGNMENT.findall(code):
                settings[name] = _value(written) if written and operator == "=" else None
        return cls(
            settings.get("authtype", "authplain") or "a way that is not understood",
            settings.get("superuser") or "",
            _pattern(settings.get("hidepages", "")),
        )


def text_of(file: Path) -> str:
    try:
        return file.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        advice = "Check `conf`."
        if file.is_symlink():  # As in Debian's package.
            advice = f"It is a link, so mount {file.resolve().parent} too, under that very name."
        raise SourceError(f"{file} cannot be read ({error.strerror}). {advice}") from None


def _value(written: str) -> str | None:
    """That of a PHP string. None if it holds a variable."""
    quote, inside = written[0], written[1:-1]
    if quote == "'":
        return re.sub(r"\\([\\'])", r"\1", inside)
    return None if re.search(r"\$[\w{]", inside) else re.sub(r'\\([\\"$])', r"\1", inside)


def _pattern(written: str | None) -> re.Pattern[str] | None:
    """Python refuses most of what only PHP's patterns have, but would misread [[:digit:]]."""
    if written is None or re.search(r"\[:\^?[a-z]+:\]", written):
        return None
    try:
        return re.compile(written or "(?!)", re.I)  # With no pattern, no page is hidden.
    except re.error:
        return None
