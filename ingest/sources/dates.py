"""When a file in a folder was last edited. Its own time often says only when it was copied."""

import hashlib
import os
import shutil
import subprocess
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import structlog

log = structlog.get_logger()

# Nobody edits so many files in so few seconds. A time that came here with its file was set on
# purpose, and it takes more of those to show an export.
_SECONDS, _WRITTEN_AT_ONCE, _EXPORTED_AT_ONCE = 2, 3, 10
_1981 = 11 * 365 * 86400  # Archives and image builders set times before that.
_GIT_TIMEOUT = 120
_GIT = (
    *("git", "-c", "safe.directory=*", "-c", "protocol.allow=never", "log", "--no-show-signature"),
    *("--format=%x01%at %P", "--raw", "--no-abbrev", "--no-renames", "--relative", "-z", "--", "."),
)


@dataclass(frozen=True, slots=True)
class _Commit:
    """The last one that changed a file."""

    blob: str
    made_at: float | None
    """None at the cut of a shallow clone, which stands for all that came before it."""


def repository_of(folder: Path) -> Path | None:
    """The root of the git checkout that the folder is in."""
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110 (this one never raises)


class Dates:
    """The dates of one folder's files. To make it blocks."""

    def __init__(self, folder: Path, modified: Iterable[float]) -> None:
        """`modified` holds the modification time of every file."""
        self._times = sorted(modified)
        self._commits = _last_commits(folder)

    def of(self, name: str, data: bytes, facts: os.stat_result) -> float | None:
        """None if all that is known is when it came here."""
        if (commit := self._commits.get(name)) and _is_as_committed(data, commit.blob):
            return commit.made_at
        times, modified = self._times, facts.st_mtime
        alike = bisect_right(times, modified + _SECONDS) - bisect_left(times, modified - _SECONDS)
        too_many = _WRITTEN_AT_ONCE if facts.st_ctime - modified < 60 else _EXPORTED_AT_ONCE
        return None if alike >= too_many or modified < _1981 else modified


def _last_commits(folder: Path) -> dict[str, _Commit]:
    if not (root := repository_of(folder)) or not shutil.which("git"):
        return {}
    own = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    try:
        history = subprocess.run(
            _GIT, cwd=folder, env=own, capture_output=True, timeout=_GIT_TIMEOUT, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        log.warning(
            "git gave no dates for a folder", folder=str(folder), cause=type(error).__name__
        )
        return {}
    found: dict[str, _Commit] = {}
    is_shallow = (root / ".git/shallow").exists()
    for commit in history.decode(errors="replace").split("\x01")[1:]:
        heading, *changes = commit.split("\0")
        moment, *parents = heading.split()
        for facts, name in zip(changes[::2], changes[1::2], strict=False):
            made_at = None if is_shallow and not parents else float(moment)
            found.setdefault(name, _Commit(facts.split()[3], made_at))
    return found


def _is_as_committed(data: bytes, blob: str) -> bool:
    """To ask git would run any filter that the checkout's settings name."""
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    return any(
        hashlib.new(algorithm, b"blob %d\0" % len(each) + each).hexdigest() == blob
        for each in (data, data.replace(b"\r\n", b"\n"))
    )
