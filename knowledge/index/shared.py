"""Let several processes use the embedded index, which admits only one.

A file lock elects the owner. The others send it their calls over a Unix socket in the same
folder, and when it exits one of them takes its place. Edge holds the GIL while it works, and a
command may be suspended with Ctrl-Z. So whatever runs for long leaves the owner's part to a child
in a session of its own: python -m knowledge.index.shared FOLDER
"""

import json
import os
import select
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import pydantic_core
import structlog
from filelock import FileLock, Timeout
from pydantic import validate_call

from knowledge.errors import IndexDamagedError, IndexMissingError, StoreError
from knowledge.index import Index, Point, Probe

_SOCKET = "owner.sock"
_CALLS = ("upsert", "prune", "search", "count", "tidy", "drop")
_PATIENCE = 30
_MAX_SOCKET_PATH = 100
_CANNOT_OPEN = 3  # The child's exit status.


class SharedIndex:
    """`Index` that passes each call to whichever process owns the embedded index."""

    def __init__(self, folder: Path, *, in_a_child: bool = False) -> None:
        self._folder = folder
        self._election = FileLock(folder / "owner.lock", thread_local=False)
        self._electing = threading.Lock()
        self._owner: _Owner | None = None
        self._in_a_child = in_a_child
        self._child: subprocess.Popen[bytes] | None = None
        self._closed = False

    def upsert(self, collection: str, points: Sequence[Point], dimensions: int) -> None:
        self._call("upsert", collection, points, dimensions)

    def prune(
        self, collection: str, source: str, documents: Sequence[str] | None, keep: Sequence[str]
    ) -> None:
        self._call("prune", collection, source, documents, keep)

    def search(self, collection: str, probe: Probe) -> list[tuple[str, float]]:
        return [(key, score) for key, score in self._call("search", collection, probe)]

    def count(self, collection: str, source: str) -> int:
        return int(self._call("count", collection, source))

    def tidy(self, collection: str) -> bool:
        return bool(self._call("tidy", collection))

    def drop(self, collection: str) -> None:
        self._call("drop", collection)

    def close(self) -> None:
        with self._electing:
            self._closed = True
            if self._child:
                try:
                    self._child.communicate(timeout=_PATIENCE)
                finally:
                    self._child.kill()
                    self._child = None
            if self._owner:
                self._step_down(self._owner)

    def _step_down(self, owner: "_Owner") -> None:
        owner.close()
        self._owner = None
        self._election.release()

    def _call(self, name: str, *arguments: object) -> Any:
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            if owner := self._own():
                return getattr(owner.index, name)(*arguments)
            with suppress(OSError, ValueError):  # The owner is starting or leaving.
                return self._forward(name, arguments)
            time.sleep(0.05)
        raise StoreError(f"The process that holds the index in {self._folder} does not answer.")

    def _own(self) -> "_Owner | None":
        with self._electing:
            if self._closed:
                raise StoreError("The index is closed.")
            if self._owner and self._owner.is_cut_off:
                self._step_down(self._owner)
            if self._child and self._child.poll() == _CANNOT_OPEN:
                self._child = None
                raise StoreError(f"The index in {self._folder} cannot open. See the log.")
            if not self._owner and not (self._child and self._child.poll() is None):
                try:
                    self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                    self._election.acquire(blocking=False)
                    if self._in_a_child:
                        self._election.release()
                        command = [sys.executable, "-m", __name__, str(self._folder.absolute())]
                        self._child = subprocess.Popen(
                            command,
                            stdin=subprocess.PIPE,
                            cwd=Path(__file__).parents[2],
                            start_new_session=True,
                        )
                    else:
                        self._owner = _Owner(self._folder)
                except Timeout:
                    return None
                except OSError as error:
                    self._election.release()
                    raise StoreError(
                        f"The index in {self._folder} cannot open ({error.strerror}). That folder "
                        "must be writable for this user, and its disk must have room."
                    ) from error
            return self._owner

    def _forward(self, name: str, arguments: Sequence[object]) -> Any:
        with socket.socket(socket.AF_UNIX) as line, _address(self._folder) as address:
            line.settimeout(_PATIENCE)
            line.connect(address)
            line.sendall(pydantic_core.to_json([name, arguments]) + b"\n")
            with line.makefile("rb") as replies:
                reply = json.loads(replies.readline())
        if "error" in reply:
            kind = IndexDamagedError if reply.get("damaged") else StoreError
            raise IndexMissingError if reply["missing"] else kind(reply["error"])
        return reply["result"]


class _Owner(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 64

    def __init__(self, folder: Path) -> None:
        from knowledge.index.embedded import EmbeddedIndex

        self.index: Index = EmbeddedIndex(folder)
        self.calls = cache(lambda name: validate_call(getattr(self.index, name)))
        self._path = folder / _SOCKET
        self._path.unlink(missing_ok=True)
        with _address(folder) as address:
            super().__init__(address, _Caller)
        self._path.chmod(0o600)
        self._inode = self._path.stat().st_ino
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def is_cut_off(self) -> bool:
        """Its folder has been deleted, and with it the socket and the lock."""
        try:
            return self._path.stat().st_ino != self._inode
        except OSError:
            return True

    def close(self) -> None:
        if not self.is_cut_off:
            self._path.unlink(missing_ok=True)
        self.shutdown()
        self.server_close()
        self.index.close()


class _Caller(socketserver.StreamRequestHandler):
    server: _Owner
    timeout = _PATIENCE

    def handle(self) -> None:
        with suppress(OSError, json.JSONDecodeError):  # The caller was killed.
            name, arguments = json.loads(self.rfile.readline())
            self.wfile.write(json.dumps(self._answer(name, arguments)).encode() + b"\n")

    def _answer(self, name: str, arguments: list[object]) -> dict[str, object]:
        try:
            if name not in _CALLS:
                raise StoreError("Another version of Footnote holds the index. Restart it.")
            return {"result": self.server.calls(name)(*arguments)}
        except StoreError as error:
            return {
                "error": str(error),
                "missing": isinstance(error, IndexMissingError),
                "damaged": isinstance(error, IndexDamagedError),
            }


@contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path must be short, so a deep folder is reached through a link."""
    if len(bytes(folder / _SOCKET)) <= _MAX_SOCKET_PATH:
        yield str(folder / _SOCKET)
        return
    with tempfile.TemporaryDirectory() as short:
        Path(short, "to").symlink_to(folder.resolve())
        yield f"{short}/to/{_SOCKET}"


if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM):  # Its parent needs it for its last answers.
        signal.signal(number, signal.SIG_IGN)
    structlog.configure(
        processors=[structlog.processors.JSONRenderer()],
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    with closing(SharedIndex(Path(sys.argv[1]))) as index:
        try:
            owner = index._own()
        except StoreError as problem:
            structlog.get_logger().error(str(problem))
            sys.exit(_CANNOT_OPEN)
        # Its input ends when the parent does, however that happens.
        while owner and not select.select([sys.stdin], [], [], 0.25)[0]:
            if owner.is_cut_off:
                os._exit(0)  # Closing would write into the folder of its successor.
