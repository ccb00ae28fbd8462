"""Read each format at a usual size and at ten times that, and time a text PDF.

Usage: python -m bench.formats [EXTENSION...]

Each file is read in a fresh process, on one core. The cost of starting that process and of
importing the reader is left out.
"""

import io
import json
import os
import random
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable

from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

from bench import synthetic
from bench.processes import megabytes, report
from ingest.formats import files
from tests import files as made

SECTIONS = 100
"""The usual size. A section is a heading, a paragraph of 120 words, and a table of six rows."""

Section = tuple[str, str, list[list[str]]]


def sections(count: int) -> list[Section]:
    chance = random.Random(0)

    def row() -> list[str]:
        return [synthetic.words(chance, 2), str(chance.randrange(999)), str(chance.randrange(99))]

    header = ["Name", "Amount", "Days"]
    return [
        (f"Topic {n}", f"{synthetic.words(chance, 120)}.", [header, *(row() for _ in range(5))])
        for n in range(count)
    ]


def marked_up(section: str, row: str, cell: str) -> Callable[[list[Section]], str]:
    def write(parts: list[Section]) -> str:
        return "".join(
            section.format(
                title, text, "".join(row.format("".join(map(cell.format, r))) for r in rows)
            )
            for title, text, rows in parts
        )

    return write


def pdf(parts: list[Section]) -> bytes:
    styles = getSampleStyleSheet()
    story = [
        each
        for title, text, rows in parts
        for each in (Paragraph(title, styles["Heading2"]), Paragraph(text), Table(rows))
    ]
    SimpleDocTemplate(buffer := io.BytesIO()).build(story)
    return buffer.getvalue()


def rows_of(parts: list[Section]) -> list[list[str]]:
    return [parts[0][2][0], *(row for _, _, rows in parts for row in rows[1:] * 4)]


_WORD = "<w:p><w:r><w:t>{}</w:t></w:r></w:p>"
_OPEN_CELL = "<table:table-cell><text:p>{}</text:p></table:table-cell>"
_OPEN_ROW = "<table:table-row>{}</table:table-row>"
_docx = marked_up(_WORD * 2 + "<w:tbl>{}</w:tbl>", "<w:tr>{}</w:tr>", f"<w:tc>{_WORD}</w:tc>")
_odt = marked_up(
    "<text:h>{}</text:h><text:p>{}</text:p><table:table>{}</table:table>", _OPEN_ROW, _OPEN_CELL
)
_ods = marked_up("{2}", _OPEN_ROW, _OPEN_CELL)
_rtf = marked_up("\\pard {}\\par {}\\par {}", "\\trowd\\intbl {}\\row ", "{}\\cell ")
MAKERS: dict[str, Callable[[list[Section]], str | bytes]] = {
    ".md": marked_up("## {}\n\n{}\n\n| a | b | c |\n|-|-|-|\n{}\n", "|{}\n", " {} |"),
    ".html": marked_up("<h2>{}</h2><p>{}<table>{}</table>", "<tr>{}", "<td>{}"),
    ".adoc": marked_up("== {}\n\n{}\n\n|===\n{}|===\n\n", "{}\n", "|{} "),
    ".rst": marked_up("{}\n==========\n\n{}\n\n.. csv-table::\n\n{}\n", "   {}\n", "{},"),
    ".rtf": lambda parts: f"{{\\rtf1 {_rtf(parts)}}}",
    ".docx": lambda parts: made.word_from_xml(_docx(parts)),
    ".odt": lambda parts: made.open_document(f"<office:text>{_odt(parts)}</office:text>"),
    ".ods": lambda parts: made.open_document(
        f"<office:spreadsheet><table:table>{_ods(parts)}</table:table></office:spreadsheet>"
    ),
    ".csv": lambda parts: "\n".join(map(",".join, rows_of(parts))),
    ".xlsx": lambda parts: made.workbook(rows_of(parts)),
    ".pdf": pdf,
}


def make(extension: str, count: int) -> bytes:
    content = MAKERS[extension](sections(count))
    return content if isinstance(content, bytes) else content.encode()


def _read_in_this_process(extension: str) -> None:
    data = sys.stdin.buffer.read()
    files.parse(f"a{extension}", make(extension, 1))
    started = time.process_time()
    markdown = files.parse(f"a{extension}", data).markdown
    seconds = time.process_time() - started
    peak = megabytes(os.getpid(), "VmHWM")
    # The process's peak hides a small file's share, so growth is taken from Python's own count.
    tracemalloc.start()
    files.parse(f"a{extension}", data)
    pages = int(markdown.rpartition("#page=")[2].partition("}")[0]) if extension == ".pdf" else 0
    print(json.dumps([seconds, tracemalloc.get_traced_memory()[1], peak, pages]))


def measure(extension: str, count: int) -> list[float]:
    command = [sys.executable, "-m", __spec__.name, "--child", extension]
    done = subprocess.run(command, input=make(extension, count), capture_output=True, check=True)
    return json.loads(done.stdout)


def main(extensions: list[str]) -> None:
    rows = []
    for extension in extensions or MAKERS:
        usual, large = (measure(extension, count) for count in (SECTIONS, SECTIONS * 10))
        print(f"{extension}: {usual[0]:.2f} s, and {large[0]:.2f} s in {large[2]:.0f} MB.")
        rows.append((f"{extension} at ten times the size: time (ratio)", large[0] / usual[0], 15))
        rows.append((f"{extension} at ten times the size: memory (ratio)", large[1] / usual[1], 15))
        if pages := large[3]:
            print(f"That is {pages} pages, at {pages / large[0]:.0f} a second.")
            rows.append(("A page of a text PDF (ms)", large[0] / pages * 1000, 100))
    report(rows)


if __name__ == "__main__":
    _read_in_this_process(sys.argv[2]) if sys.argv[1:2] == ["--child"] else main(sys.argv[1:])
