"""Office files and PDFs, made for the tests."""

import io

import docx
import openpyxl
import pptx


def _saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def pdf(*pages):
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for n, text in enumerate(pages):
        drawing = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources{font}"
            f"/Contents {4 + 2 * n} 0 R>>"
        )
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def word():
    document = docx.Document()
    document.add_heading("Travel policy", 0)
    document.add_heading("Hotels", 1)
    table = document.add_table(2, 2)
    for cell, text in zip(
        [*table.rows[0].cells, *table.rows[1].cells], ["City", "Limit", "Oslo", "190"], strict=True
    ):
        cell.text = text
    return _saved(document)


def slides():
    deck = pptx.Presentation()
    for title, text in (
        ("Kick-off", "Welcome"),
        ("Secret", "Not shown"),
        ("Budget", "It is 5,000"),
    ):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, text
    deck.slides[1].element.set("show", "0")
    deck.slides[2].notes_slide.notes_text_frame.text = "Per team."
    return _saved(deck)


def workbook(rows, merged=()):
    book = openpyxl.Workbook()
    book.active.title = "Limits"
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    hidden = book.create_sheet("Hidden")
    hidden.append(["not", "shown"])
    hidden.sheet_state = "hidden"
    return _saved(book)
