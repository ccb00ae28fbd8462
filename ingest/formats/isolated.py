"""Parse a file in a process of its own, so that no file can stall or exhaust the bot."""

import asyncio
import json
import os
import re
import signal
import sys
from contextlib import suppress
from dataclasses import asdict

from ingest.formats import Page, allowance, files
from knowledge.errors import DocumentError, FormatError

# A process costs 0.2 s, and such text cannot do harm. A browser's parser may make a number of
# elements that grows with the square of the tags, and brackets are slow, so both are counted too.
_SMALL_TEXT = 128 * 2**10
_FEW_TAGS = 1000
_HARMLESS = re.compile(r"\.(md|markdown|mdx|txt|text|html?|csv|tsv|vtt)")


async def parse(name: str, data: bytes, url: str = "") -> Page:
    """Read a file of any known format, which `name` gives by its extension.

    Anything but a small text is parsed in a child process, with limits on its time and memory.
    `url` is what an HTML page's links are relative to.
    """
    files.check_size(len(data))
    tags = data.count(b"<") - data.count(b"</") + data.count(b"[")
    is_small = len(data) <= _SMALL_TEXT and tags <= _FEW_TAGS
    if not files.is_supported(name) or (is_small and _HARMLESS.fullmatch(files.suffix(name))):
        return await asyncio.to_thread(files.parse, name, data, url)
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, name, url),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=_without_secrets(),
        start_new_session=True,
    )
    try:
        result = json.loads(await _output_of(child, data))
    except TimeoutError:
        # Not a FormatError: the machine may only have been busy, so the next sync tries again.
        seconds = allowance.SECONDS
        raise DocumentError(f"reading it took longer than the limit of {seconds} s") from None
    except (ConnectionError, ValueError):
        raise FormatError("it crashed its parser, or needs more memory than the limit") from None
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)  # With any LibreOffice that it started.
        await child.wait()
    if "error" in result:
        raise (FormatError if result["lasts"] else DocumentError)(result["error"])
    return Page(**{key: tuple(v) if isinstance(v, list) else v for key, v in result.items()})  # type: ignore[arg-type]


def _without_secrets() -> dict[str, str]:
    return {
        **{key: os.environ[key] for key in ("PATH", "TMPDIR") if key in os.environ},
        "PYTHONPATH": os.pathsep.join(sys.path),
        "PYTHONUTF8": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"),
    }


async def _output_of(child: asyncio.subprocess.Process, data: bytes) -> bytes:
    """Whenever it writes, its time starts anew."""
    assert child.stdin and child.stdout
    parts = []
    async with asyncio.timeout(allowance.SECONDS) as limit:
        child.stdin.write(data)
        await child.stdin.drain()
        child.stdin.close()
        while part := await child.stdout.read(2**20):
            parts.append(part)
            limit.reschedule(asyncio.get_running_loop().time() + allowance.SECONDS)
    return b"".join(parts)


def _child(name: str, url: str) -> None:
    allowance.impose()
    try:
        result = asdict(files.parse(name, sys.stdin.buffer.read(), url))
    except DocumentError as error:
        result = {"error": str(error), "lasts": isinstance(error, FormatError)}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    _child(*sys.argv[1:])
