"""Parse a file in a process of its own, so that no file can stall or exhaust the bot."""

import asyncio
import json
import os
import resource
import sys
from contextlib import suppress
from dataclasses import asdict

from ingest.formats import Page, files
from knowledge.errors import DocumentError, FormatError

SECONDS = 60
MEMORY_BYTES = 2 * 2**30

_SMALL_TEXT = 256 * 2**10  # Text of this size cannot do harm, and a process costs 0.2 s.


async def parse(name: str, data: bytes, url: str = "") -> Page:
    """Read a file of any known format, which `name` gives by its extension.

    Anything but a small text is parsed in a child process, with limits on its time and memory.
    `url` is what an HTML page's links are relative to.
    """
    files.check_size(len(data))
    if files.is_text(name) and len(data) <= _SMALL_TEXT:
        return await asyncio.to_thread(files.parse, name, data, url)
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, name, url),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        # It gets none of the bot's secrets.
        env={
            "PYTHONPATH": os.pathsep.join(sys.path),
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONUTF8": "1",
        },
    )
    try:
        async with asyncio.timeout(SECONDS):
            result = json.loads((await child.communicate(data))[0])
    except TimeoutError:
        # Not a FormatError: the machine may only have been busy, so the next sync tries again.
        raise DocumentError(f"reading it took longer than the limit of {SECONDS} s") from None
    except ValueError:
        raise FormatError("it crashed its parser, or needs more memory than the limit") from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if "error" in result:
        raise FormatError(result["error"])
    return Page(**{**result, "links": tuple(result["links"]), "labels": tuple(result["labels"])})


def _child(name: str, url: str) -> None:
    # The CPU limit ends it even if the bot was killed meanwhile. macOS refuses the other one.
    for limit, value in ((resource.RLIMIT_CPU, SECONDS + 5), (resource.RLIMIT_AS, MEMORY_BYTES)):
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (value, value))
    try:
        result = asdict(files.parse(name, sys.stdin.buffer.read(), url))
    except FormatError as error:
        result = {"error": str(error)}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    _child(*sys.argv[1:])
