"""Feed a reader mangled files, and report any that is slow, grows vast, or trips our own code.

Usage: python -m bench.fuzz SECONDS FILE...

The files are the seeds, and must be of one format. A zip file is mangled in its XML. Each finding
is saved in the temporary folder. A library that refuses a mangled file is no finding.
"""

import io
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import zipfile
from pathlib import Path

from lxml import etree

from ingest.chunk import chunk
from ingest.formats import files
from knowledge.document import Document
from knowledge.errors import DocumentError
from knowledge.models import estimate_tokens
from tests.files import zipped

_SLOW_SECONDS = 5
_LARGEST = 100_000
_NUMBERS = (b"0", b"1", b"-1", b"9", b"999", b"70000", b"999999999", b"")


class TooSlow(BaseException):
    """No reader catches it."""


def mangled(data: bytes, seeds: list[bytes], chance: random.Random) -> bytes:
    for _ in range(chance.randint(1, 5)):
        at, size = chance.randrange(len(data) + 1), chance.choice((1, 2, 3, 8, 30, 200))
        numbers = list(re.finditer(rb"\d+", data[at : at + 999]))
        match chance.randrange(5):
            case 0:
                data = data[:at] + data[at + size :]
            case 1:
                start = chance.randrange(len(other := chance.choice(seeds)))
                data = data[:at] + other[start : start + size] + data[at:]
            case 2 if numbers:
                start, end = (at + each for each in chance.choice(numbers).span())
                data = data[:start] + chance.choice(_NUMBERS) + data[end:]
            case 3:  # Repeats find whatever takes more than linear time.
                times = chance.choice(
                    (2, 9, 99, _LARGEST // size) if len(data) < _LARGEST else (2,)
                )
                data = data[:at] + data[at : at + size] * times + data[at:]
            case _:
                data = data[:at] + bytes([chance.randrange(9, 127)]) + data[at + 1 :]
    return data


def mangled_xml(xml: bytes, chance: random.Random) -> bytes:
    """It stays well-formed, or the XML parser would refuse nearly all."""
    root = etree.fromstring(xml)
    elements = list(root.iter("{*}*"))[1:]
    for _ in range(chance.randint(1, 6) if elements else 0):
        one, other = chance.choice(elements), chance.choice(elements)
        action = chance.randrange(4)
        if action == 0 and one.getparent() is not None:
            one.getparent().remove(one)
        elif action == 1 and len(copy := etree.tostring(other, with_tail=False)) < 5000:
            one.extend(etree.fromstring(copy) for _ in range(chance.choice((1, 1, 50))))
        elif one.attrib:
            one.set(chance.choice(list(one.attrib)), chance.choice(_NUMBERS).decode())
    return etree.tostring(root)


def variant(seeds: list[bytes], chance: random.Random) -> bytes:
    seed = chance.choice(seeds)
    if not seed.startswith(b"PK"):
        return mangled(seed, seeds, chance)
    with zipfile.ZipFile(io.BytesIO(seed)) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    read = r"(content|styles|document|numbering|footnotes|workbook|(sheet|slide|chart)\d+)\.xml$"
    name = chance.choice([each for each in parts if re.search(read, each)])
    return zipped(parts | {name: mangled_xml(parts[name], chance)})


def fault_in(name: str, data: bytes) -> str:
    signal.setitimer(signal.ITIMER_VIRTUAL, _SLOW_SECONDS)
    try:
        markdown = files.parse(name, data).markdown
        chunk(Document("fuzz", name, "Fuzz", markdown[:_LARGEST]), estimate_tokens, 200)
        return "vast" if len(markdown) > 200_000 + 50 * len(data) else ""
    except TooSlow as error:
        return f"slow in {_our_last_frame(error)}"
    except DocumentError as error:
        cause = error.__cause__
        is_ours = cause and "/ingest/" in traceback.extract_tb(cause.__traceback__)[-1].filename
        return f"{type(cause).__name__} in {_our_last_frame(cause)}" if cause and is_ours else ""
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _our_last_frame(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = [each for each in frames if re.search("/(ingest|knowledge)/", each.filename)]
    return f"{'/'.join(Path(ours[-1].filename).parts[-2:])}:{ours[-1].lineno}"


def _interrupt(*_: object) -> None:
    raise TooSlow


def main(seconds: float, paths: list[Path]) -> None:
    signal.signal(signal.SIGVTALRM, _interrupt)
    seeds, name, chance = [each.read_bytes() for each in paths], paths[0].name, random.Random(0)
    folder, found, count = Path(tempfile.mkdtemp(prefix="fuzz-")), set(), 0
    ends = time.monotonic() + seconds
    while time.monotonic() < ends:
        count += 1
        if (fault := fault_in(name, data := variant(seeds, chance))) and fault not in found:
            found.add(fault)
            (file := folder / f"{count}{paths[0].suffix}").write_bytes(data)
            print(f"{fault}: {file}", flush=True)
    print(f"{paths[0].suffix}: {count:,} files, and {len(found)} kinds of finding.")


if __name__ == "__main__":
    main(float(sys.argv[1]), [Path(each) for each in sys.argv[2:]])
