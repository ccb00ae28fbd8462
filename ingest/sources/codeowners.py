"""Who owns a file, by the CODEOWNERS of GitHub or GitLab."""

import re
from contextlib import suppress

from wcmatch import glob

PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
"""From a repository's root. The first that exists counts."""

_SECTION = re.compile(r"\^?\[[^\]]+\](?:\[\d+\])?(?=\s|$)(.*)")
_RULE = re.compile(r"((?:\\.|\S)+)(.*)")


class CodeOwners:
    """The last line that matches a file names its owners."""

    def __init__(self, written: bytes = b"") -> None:
        self._rules: list[tuple[glob.WcMatcher[str], str]] = []
        of_section = ""
        for line in written.decode("utf-8-sig", errors="replace").splitlines():
            line = re.sub(r"(?:^|\s)#.*", "", line).strip()
            if section := _SECTION.fullmatch(line):
                of_section = _owners(section[1])
            elif rule := _RULE.fullmatch(line):
                with suppress(Exception):  # Its libraries have several errors for a bad pattern.
                    matcher = glob.compile(_globs(rule[1]), flags=glob.GLOBSTAR | glob.DOTGLOB)
                    self._rules.append((matcher, _owners(rule[2]) or of_section))

    def of(self, path: str) -> str:
        """`path` starts at the repository's root. Empty if nobody owns it."""
        return next((owners for rule, owners in reversed(self._rules) if rule.match(path)), "")


def _owners(written: str) -> str:
    return ", ".join(each for each in written.split() if "@" in each)


def _globs(pattern: str) -> list[str]:
    """As in .gitignore, a pattern holds at any depth unless it has a slash before its end."""
    bare = pattern.strip("/") or "**"
    placed = bare if "/" in pattern.rstrip("/") else f"**/{bare}"
    return [placed] if pattern.endswith("/*") else [placed, f"{placed}/**"]
