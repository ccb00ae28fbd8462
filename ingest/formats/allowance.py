"""The time and memory that the reader of one file may use, in its own process."""

import resource
import sys
import time
from contextlib import suppress

SECONDS = 60
MEMORY_BYTES = 2 * 2**30

_is_in_force = False


def impose() -> None:
    global _is_in_force
    _is_in_force = True
    with suppress(ValueError, OSError):  # macOS refuses it.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    renew()


def renew() -> None:
    """Start the time anew, as for each page of a scan. The parent takes any output as the sign."""
    if _is_in_force:
        # This limit ends the process even if the bot was killed meanwhile.
        _, most = resource.getrlimit(resource.RLIMIT_CPU)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + SECONDS + 5, most))
        sys.stdout.write("\n")
        sys.stdout.flush()
