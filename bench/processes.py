"""Measure a child process."""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.company import Company

Row = tuple[str, float, float]
"""A measure's name, its value and its upper limit."""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    """Peak resident memory."""
    output: str


def finish(process: subprocess.Popen[str], started: float) -> Run:
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{process.args!r} exited with {process.returncode}")
    unit = 1 if sys.platform == "darwin" else 1024
    return Run(time.perf_counter() - started, usage.ru_maxrss * unit / 1e6, output)


def megabytes(pid: int, kind: str) -> float:
    """One line of Linux's account of a living process, summed with its children's."""
    own = int(re.search(rf"{kind}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1000
    return own + sum(megabytes(child, kind) for child in children(pid))


def processor_seconds(pid: int) -> float:
    """The processor time that a living process and its children have used."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    own = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(processor_seconds, children(pid)))


def children(pid: int) -> list[int]:
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
    return list(map(int, listed.split())) if pid != os.getpid() else []


def footnote(company: Company, *arguments: str) -> Run:
    started = time.perf_counter()
    process = company.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    return finish(process, started)


def report(rows: list[Row]) -> None:
    """Print each measure beside its upper limit. Exit with 1 if any is over."""
    for name, value, limit in rows:
        print(f"{name:58}{value:10.2f}   {'ok' if value <= limit else 'OVER'} (limit {limit:g})")
    sys.exit(any(value > limit for _, value, limit in rows))
