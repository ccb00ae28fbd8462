"""Office files, PDFs and pictures, made for the tests."""

import io
import zipfile

import docx
import openpyxl
import pptx
from PIL import Image, ImageDraw, ImageFont

from ingest.chunk import chunk
from ingest.formats import files
from knowledge.document import Document
from knowledge.models import estimate_tokens


def saved(document):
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
    return saved(document)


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
    return saved(deck)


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
    return saved(book)


def picture(*lines, kind="PNG"):
    image = Image.new("RGB", (800, 740), "white")
    for n, line in enumerate(lines):
        ImageDraw.Draw(image).text((30, 40 + 34 * n), line, "black", ImageFont.load_default(24))
    image.save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def zipped(parts):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return buffer.getvalue()


def word_from_xml(body, **parts):
    """`parts` are such as `numbering`, `styles` and `footnotes`, each the XML inside its root."""
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    main = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    spaces = f'xmlns:w="{main}" xmlns:r="{office}"'

    def relationships(targets):
        each = (f'<Relationship Id="{k}" Type="{office}/{k}" Target="{v}"/>' for k, v in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    return zipped(
        {
            "_rels/.rels": relationships([("officeDocument", "word/document.xml")]),
            "word/_rels/document.xml.rels": relationships((each, f"{each}.xml") for each in parts),
            "word/document.xml": f"<w:document {spaces}><w:body>{body}</w:body></w:document>",
            **{f"word/{k}.xml": f"<w:{k} {spaces}>{xml}</w:{k}>" for k, xml in parts.items()},
        }
    )


def open_document(body, styles=""):
    """A file of LibreOffice's."""
    prefixes = ("office", "style", "text", "table", "fo")
    spaces = " ".join(
        f'xmlns:{e}="urn:oasis:names:tc:opendocument:xmlns:{e}:1.0"' for e in prefixes
    )
    inside = f"<office:automatic-styles>{styles}</office:automatic-styles><office:body>{body}"
    xml = f"<office:document-content {spaces}>{inside}</office:body></office:document-content>"
    return zipped({"content.xml": xml})


def read(name, content):
    return files.parse(name, content if isinstance(content, bytes) else content.encode()).markdown


def passages(name, content):
    """By the place of each passage, its text."""
    document = Document("wiki", name, "Page", read(name, content))
    return {each.place: each.text for each in chunk(document, estimate_tokens, 200)}
