"""A folder for work in progress. If its process is killed, the next one clears it away."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".footnote-scratch-"


@contextmanager
def folder(parent: Path | None = None) -> Iterator[Path]:
    """By default it is among the system's temporary files."""
    for left in (parent or Path(tempfile.gettempdir())).glob(f"{_PREFIX}*"):
        if left.is_symlink():
            continue
        # The system lifts a lock when its holder dies, so only a folder that is in use stays.
        with suppress(OSError), FileLock(left / "lock", timeout=0):
            shutil.rmtree(left)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as own, FileLock(f"{own}/lock"):
        yield Path(own)
