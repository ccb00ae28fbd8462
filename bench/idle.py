"""What a `serve` that nobody asks anything does to its catalog and its disk.

Usage: python -m bench.idle [--beside CHECKOUT]. It waits four minutes, and then counts for four.
"""

import argparse
import re
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from bench import load
from bench.processes import Row, children, processor_seconds, report
from tests.company import Company

_SETTLING, _COUNTED = 240, 240
# Python runs it at every start. SQLite itself names each statement, whatever has sent it.
_COUNTER = """
import mmap, os, sqlite3.dbapi2 as sqlite
with open(os.path.join(os.path.dirname(__file__), "count"), "r+b") as file:
    count = memoryview(mmap.mmap(file.fileno(), 8)).cast("Q")
def connect(*given, plain=sqlite.connect, **named):
    def see(statement):
        count[0] += statement.startswith("BEGIN") or not db.in_transaction
    db = plain(*given, **named)
    db.set_trace_callback(see)
    return db
sqlite.connect = connect
"""


def bytes_written(pid: int) -> int:
    own = re.search(r"^write_bytes: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.M)
    return int(own[1]) + sum(map(bytes_written, children(pid)))


def start(company: Company, memory: Path, stack: ExitStack) -> tuple[int, Path]:
    """Its process's id, and the file that counts its transactions."""
    slack, cohere = stack.enter_context(load.fakes())
    memory.mkdir()
    (memory / "sitecustomize.py").write_text(_COUNTER)
    (memory / "count").write_bytes(bytes(8))
    company.environment |= cohere.environment | {"PYTHONPATH": f"{memory}:{company.checkout}"}
    return stack.enter_context(company.serving(slack)).pid, memory / "count"


def measure(bots: list[tuple[int, Path]]) -> list[Row]:
    def totals() -> list[tuple[float, ...]]:
        return [
            (
                int.from_bytes(count.read_bytes(), "little"),
                bytes_written(pid),
                processor_seconds(pid),
            )
            for pid, count in bots
        ]

    time.sleep(_SETTLING)
    before = totals()
    time.sleep(_COUNTED)
    rates = [
        [(end - begin) / _COUNTED for begin, end in zip(*pair, strict=True)]
        for pair in zip(before, totals(), strict=True)
    ]
    for transactions, written, processor in rates:
        print(
            f"{transactions:.2f} transactions a second, {written * 86400 / 1e6:.0f} MB written a "
            f"day, {processor:.1%} of a core"
        )
    names = "Transactions, as a share of the other's", "Bytes written, likewise"
    return [
        (name, rates[0][n] / other[n], 0.05) for other in rates[1:] for n, name in enumerate(names)
    ]


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--beside", type=Path, help="another checkout, to compare with")
    with ExitStack() as stack:
        memory = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        bots = []
        for folder, checkout in load.checkouts(arguments.parse_args().beside, stack).items():
            folder.mkdir()
            bots.append(start(Company(folder, checkout=checkout), memory / folder.name, stack))
        rows = measure(bots)
    report(rows)
