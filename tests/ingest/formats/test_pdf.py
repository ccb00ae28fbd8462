"""A PDF's structure is worked out from where its letters stand."""

import io
import textwrap

import pytest
from PIL import Image
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

from ingest.formats import files
from knowledge.errors import FormatError
from tests import files as made
from tests.company import ask, changes
from tests.files import read

STYLES = getSampleStyleSheet()
RULES = {
    "boxes": [("GRID", (0, 0), (-1, -1), 0.5, "black")],
    "lines across": [("LINEBELOW", (0, 0), (-1, -1), 0.5, "black")],
    "centred": [
        ("LINEBELOW", (0, 0), (-1, -1), 0.5, "black"),
        ("VALIGN", (0, 0), (-1, -1), "MIDDLE"),
    ],
    "none": [("ALIGN", (2, 1), (2, -1), "RIGHT")],
}


def text(words, style="Normal"):
    return Paragraph(words, STYLES[style])


def typeset(*parts):
    def margins(canvas, document):
        canvas.drawString(72, 800, "Staff guide, internal")
        canvas.drawString(280, 40, f"Edition 7, page {document.page}")

    SimpleDocTemplate(buffer := io.BytesIO()).build(list(parts), margins, margins)
    return buffer.getvalue()


def drawn(draw):
    draw(canvas := Canvas(buffer := io.BytesIO()))
    canvas.save()
    return buffer.getvalue()


@pytest.mark.parametrize("rules", RULES.values(), ids=RULES)
def test_table_keeps_its_rows_and_its_header_on_every_page(rules):
    rows = [
        [f"Site {n}", text("Open on weekdays and by appointment"), f"{n * 7}"] for n in range(40)
    ]
    table = Table(
        [["Place", "Hours", "Desks"], *rows],
        [90, 120, 90],
        style=[("VALIGN", (0, 0), (-1, -1), "TOP"), *rules],
    )
    lines = read("a.pdf", typeset(text("Our sites are these."), table)).split("\n")
    expected = [f"| Site {n} | Open on weekdays and by appointment | {n * 7} |" for n in range(40)]
    assert [each for each in lines if each.startswith("| Site")] == expected
    assert lines.count("| Place | Hours | Desks |") == 2


def test_sentence_crosses_a_page_whole_and_the_margins_go():
    sentences = [
        f"Whoever borrows bicycle {n} must bring it back by noon on day {n}." for n in range(150)
    ]
    page = files.parse("guide.pdf", typeset(text(" ".join(sentences))))
    assert "#page=2" in page.markdown and all(each in page.markdown for each in sentences)
    assert "Staff guide" not in page.markdown and "Edition" not in page.markdown
    assert (page.title, page.author) == ("Guide", "")


def test_headings_come_from_the_size_of_type_and_go_on_over_a_page():
    parts = [text("Bicycles", "Title"), text("Repairs", "Heading2"), text("Ask at the desk. " * 9)]
    page = files.parse("a.pdf", typeset(*parts, PageBreak(), text("Parts are free.")))
    assert page.title == "Bicycles"
    headings = [each for each in page.markdown.split("\n") if each.startswith("#")]
    assert headings == ["# Bicycles {#page=1}", "## Repairs {#page=1}", "## Repairs {#page=2}"]


def test_outline_names_a_heading_that_is_set_like_the_text():
    def draw(canvas):
        canvas.drawString(72, 700, "4 Repairs")
        canvas.drawString(72, 660, "Ask at the desk.")
        canvas.bookmarkPage("here")
        canvas.addOutlineEntry("Repairs", "here")

    assert read("a.pdf", drawn(draw)) == "## 4 Repairs {#page=1}\n\nAsk at the desk."


def test_struck_white_covered_and_slanting_text_is_left_out_and_a_mark_stays_apart():
    def draw(canvas):
        line = text(
            'Pay <strike>90</strike> <font color="white">80</font> <u>60</u><super>2</super>'
        )
        line.wrapOn(canvas, 400, 50)
        line.drawOn(canvas, 72, 700)
        canvas.drawString(72, 600, "Blacked out")
        canvas.rect(70, 595, 90, 18, fill=1)
        canvas.drawString(-300, 500, "Off the page")
        canvas.rotate(45)
        canvas.drawString(300, 0, "DRAFT")

    assert read("a.pdf", drawn(draw)) == "## Page 1 {#page=1}\n\nPay 60 ²"


def test_numbered_clauses_are_no_table():
    def draw(canvas):
        for n, (mark, words) in enumerate([("1", "Keys"), ("1.1", "Lost keys"), ("2", "Desks")]):
            canvas.drawString(72, 700 - 20 * n, mark)
            canvas.drawString(110, 700 - 20 * n, words)

    assert "1.1 Lost keys" in read("a.pdf", drawn(draw))


def test_two_columns_are_read_one_after_the_other():
    def draw(canvas):
        for n in range(40):
            canvas.drawString(
                60 + n // 20 * 260,
                700 - n % 20 * 14,
                f"and then comes line {n:02} of the long story",
            )

    assert " ".join(f"and then comes line {n:02} of the long story" for n in range(40)) in read(
        "a.pdf", drawn(draw)
    )


LEFT = "Guests leave their coats at the gate and are given a numbered token for them in return."
RIGHT = "Lost keys are kept in the safe for two weeks, after which the locks are changed."


@pytest.mark.parametrize("is_drawn_across", [False, True])
@pytest.mark.parametrize("width", [22, 34, 48])
def test_short_columns_of_prose_are_no_table(width, is_drawn_across):
    left = f"{LEFT} Nobody may take a coat away without one."

    def draw(canvas):
        lines = [
            (72 + 260 * column, 700 - 14 * row, line)
            for column, words in enumerate((left, RIGHT))
            for row, line in enumerate(textwrap.wrap(words, width))
        ]
        for each in sorted(lines, key=lambda line: -line[1]) if is_drawn_across else lines:
            canvas.drawString(*each)

    paragraphs = read("a.pdf", drawn(draw)).split("\n\n")[1:]
    assert [each.replace("\n", " ") for each in paragraphs] == [left, RIGHT]


def test_wide_gaps_in_justified_columns_are_no_cells():
    def draw(canvas):
        for column, words in enumerate((LEFT, RIGHT)):
            for row, line in enumerate(textwrap.wrap(words, 24)):
                canvas.drawString(72 + 260 * column, 700 - 14 * row, line, wordSpace=9 * (row < 2))

    assert read("a.pdf", drawn(draw)).endswith(f"{LEFT}\n\n{RIGHT}")


def test_table_whose_cells_hold_sentences_is_no_prose():
    rows = [[text("Case"), text("Rule")], [text(LEFT), text(RIGHT)], [text(RIGHT), text(LEFT)]]
    found = read("a.pdf", typeset(Table(rows, 230, style=[("VALIGN", (0, 0), (-1, -1), "TOP")])))
    assert f"| {LEFT} | {RIGHT} |\n| {RIGHT} | {LEFT} |" in found


def partly_scanned():
    def draw(canvas):
        canvas.drawString(72, 700, "The canteen opens at noon.")
        canvas.showPage()
        scan = made.picture("The boiler is serviced every 18 months.")
        canvas.drawImage(ImageReader(Image.open(io.BytesIO(scan))), 0, 0, 200, 185)

    return drawn(draw)


def test_without_ocr_a_scan_is_named(monkeypatch):
    monkeypatch.setattr(files, "has_ocr", lambda: False)
    assert files.parse("a.pdf", partly_scanned()).unread == (
        "the scanned page 2 (these need the extra `ocr`)",
    )
    with pytest.raises(FormatError, match="extra `ocr`"):
        read("a.pdf", made.picture("Words", kind="PDF"))
    assert not files.is_supported("a.png")


async def test_answer_from_a_scan_says_so(company, cohere, app):
    company.write({"building.pdf": partly_scanned()})
    await changes(app)
    answer = await ask(app, "How often is the boiler serviced?")
    assert "18 months" in answer.text and "read from a scan" in answer.text
    assert answer.citations[0].hit.url.endswith("#page=2")
    assert "scan" not in (await ask(app, "When does the canteen open?")).text
