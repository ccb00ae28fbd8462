"""Documents and presentations are read as their programs show them."""

import io
import shutil
import subprocess

import docx
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from ingest.formats import files, isolated
from tests import files as made
from tests.files import read


def run(text, look=""):
    return f'<w:r><w:rPr>{look}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(runs, settings=""):
    return f"<w:p><w:pPr>{settings}</w:pPr>{runs}</w:p>"


def item(text, list_id, level=0):
    place = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list_id}"/></w:numPr>'
    return paragraph(run(text), place)


def level(number, kind, text):
    settings = f'<w:start w:val="1"/><w:numFmt w:val="{kind}"/><w:lvlText w:val="{text}"/>'
    return f'<w:lvl w:ilvl="{number}">{settings}</w:lvl>'


NUMBERING = (
    f'<w:abstractNum w:abstractNumId="0">{level(0, "decimal", "%1.")}'
    f"{level(1, 'decimal', '%1.%2')}{level(2, 'lowerRoman', '(%3)')}</w:abstractNum>"
    '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="0"/>'
    '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>'
)


def test_word_numbers_go_on_after_a_break_and_restart_when_told():
    body = [item("Keys", 1), item("Lost", 1, 1), item("Pay", 1, 2), paragraph(run("Aside"))]
    body += [item("Desks", 1), item("Booking", 1, 1), paragraph(run("Annex")), item("Forms", 2)]
    assert read("a.docx", made.word_from_xml("".join(body), numbering=NUMBERING)) == (
        "1. Keys\n   - 1.1 Lost\n     - (i) Pay\n\nAside\n\n"
        "2. Desks\n   - 2.1 Booking\n\nAnnex\n\n1. Forms"
    )


def test_word_heading_gets_the_number_that_its_style_gives():
    style = (
        '<w:style w:styleId="H"><w:name w:val="Clause"/><w:pPr><w:outlineLvl w:val="1"/>'
        '<w:numPr><w:ilvl w:val="1"/><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    )
    body = item("Keys", 1) + paragraph(run("Lost keys"), '<w:pStyle w:val="H"/>')
    assert "## 1.1 Lost keys" in read(
        "a.docx", made.word_from_xml(body, numbering=NUMBERING, styles=style)
    )


@pytest.mark.parametrize(
    "unseen",
    [
        run("90", "<w:vanish/>"),
        run("90", "<w:dstrike/>"),
        run("90", '<w:rStyle w:val="Child"/>'),
        f"<w:del>{run('90')}</w:del>",
        f"<w:moveFrom>{run('90')}</w:moveFrom>",
        "<w:r><w:instrText>REF 90</w:instrText></w:r>",
    ],
)
def test_word_text_that_is_hidden_struck_or_deleted_is_left_out(unseen):
    styles = (
        '<w:style w:styleId="Child"><w:basedOn w:val="Secret"/></w:style>'
        '<w:style w:styleId="Secret"><w:rPr><w:vanish/></w:rPr></w:style>'
    )
    body = paragraph(run("Pay ") + unseen + run("60", '<w:strike w:val="0"/>'))
    assert read("a.docx", made.word_from_xml(body, styles=styles)) == "Pay 60"


def test_word_footnote_follows_its_paragraph_and_boxes_show_their_ticks():
    box = "<w:r><w:fldChar><w:ffData><w:checkBox>{}</w:checkBox></w:ffData></w:fldChar></w:r>"
    body = [
        paragraph(run("Pay €35") + '<w:r><w:footnoteReference w:id="7"/></w:r>'),
        paragraph(box.format("<w:checked/>") + run("Laptop") + box.format("") + run("Car")),
        paragraph('<w:r><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>' + run(" Phone")),
    ]
    note = f'<w:footnote w:id="7">{paragraph(run("Untaxed."))}</w:footnote>'
    assert read("a.docx", made.word_from_xml("".join(body), footnotes=note)) == (
        "Pay €35 ¹\n\n¹ Untaxed.\n\n[x] Laptop[ ] Car\n\n[x] Phone"
    )


def test_columns_that_are_typed_with_tabs_are_a_table():
    lines = ("Band\tFrom\tTo", "B1\t\t400")
    body = "".join(paragraph("<w:r><w:tab/></w:r>".join(map(run, e.split("\t")))) for e in lines)
    assert read("a.docx", made.word_from_xml(body)).endswith("| B1 |  | 400 |")


def test_cards_on_a_slide_are_read_one_after_the_other():
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[6])
    for n, text in enumerate(["Bus", "Taxi", "4 euros", "30 euros"]):
        slide.shapes.add_textbox(n % 2 * 10**6, n // 2 * 10**6, 10**5, 10**5).text = text
    assert read("a.pptx", made.saved(presentation)).endswith("Bus\n\n4 euros\n\nTaxi\n\n30 euros")


def deck():
    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.shapes.title.text, body = "Plan", slide.placeholders[1].text_frame
    body.text = "Hire\nTrain"
    for each in body.paragraphs:
        settings = each._p.get_or_add_pPr()
        numbering = {"type": "arabicPeriod", "startAt": "3"}
        settings.append(settings.makeelement(settings.tag[:-3] + "buAutoNum", numbering))
    struck = body.paragraphs[0].add_run()
    struck.text = " ninety"
    struck.font._element.set("strike", "sngStrike")
    slide.shapes.add_textbox(-(10**7), 0, 10**6, 10**6).text = "Parked"
    hidden = slide.shapes.add_textbox(0, 0, 10**6, 10**6)
    hidden.text = "Hidden"
    hidden.element.nvSpPr.cNvPr.set("hidden", "1")
    data = CategoryChartData(number_format="0.0%")
    data.categories = ["Lyon", "Graz"]
    data.add_series("Turnover", [0.045, 0.12])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 5 * 10**6, 10**6, 10**6, data)
    return made.saved(presentation)


def test_slide_has_its_numbers_and_chart_data_and_nothing_that_is_not_shown():
    assert read("a.pptx", deck()) == (
        "## Slide 1: Plan {#slide=1}\n\n3. Hire\n4. Train\n\nChart:\n\n"
        "|  | Turnover |\n| --- | --- |\n| Lyon | 4.5% |\n| Graz | 12.0% |"
    )


def test_libreoffice_text_has_its_numbers_and_notes_and_nothing_hidden():
    styles = (
        '<style:style style:name="S"><style:text-properties style:text-line-through-type="single"/>'
        '</style:style><text:list-style style:name="L">'
        '<text:list-level-style-number text:level="1" '
        'style:num-format="1" style:num-suffix="."/></text:list-style>'
    )
    body = """<office:text><text:h text:outline-level="2">Fares</text:h>
        <text:list text:style-name="L">
        <text:list-item><text:p>Book</text:p></text:list-item></text:list>
        <text:p>Pay <text:span text:style-name="S">90</text:span> 60<text:note>
        <text:note-citation>1</text:note-citation>
        <text:note-body><text:p>Net</text:p></text:note-body>
        </text:note><office:annotation><text:p>Too low</text:p></office:annotation></text:p>
        <text:section text:display="none"><text:p>Draft</text:p></text:section>
        <text:list text:style-name="L" text:continue-numbering="true">
        <text:list-item><text:p>Claim</text:p></text:list-item></text:list></office:text>"""
    assert read("a.odt", made.open_document(body, styles)) == (
        "## Fares\n\n1. Book\n\nPay 60 ¹\n\n¹ Net\n\n2. Claim"
    )


def test_rich_text_has_its_table_and_accents_and_nothing_hidden():
    written = rb"""{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}{\f1\fcharset204 Arial;}}
        {\*\generator Writer}{\header Draft}\pard\outlinelevel0 Caf\'e9 {\f1\'e4\'e0}\par
        \pard Pay {\strike 90}{\v 80} \u8364?60{\super 2}\par
        \pard{\listtext 3.\tab}Claim\par
        \trowd\cellx1\cellx2\pard\intbl Site\cell Desks\cell\row
        \trowd\cellx1\cellx2\pard\intbl Graz\cell 14\cell\row\pard End}"""
    assert read("a.rtf", written) == (
        "# Café да\n\nPay €60 ²\n\n3. Claim\n\n"
        "| Site | Desks |\n| --- | --- |\n| Graz | 14 |\n\nEnd"
    )


def test_rich_text_cell_that_spans_columns_moves_no_other():
    written = rb"""{\rtf1\trowd\cellx900\cellx1800\cellx2700\intbl A\cell B\cell C\cell\row
        \trowd\cellx1800\cellx2700\intbl Free\cell Paid\cell\row}"""
    assert read("a.rtf", written).endswith("| Free | Free | Paid |")


def word_with_a_table():
    document = docx.Document(io.BytesIO(made.word()))
    document.add_paragraph("Word itself never ends a document on a table.")
    return made.saved(document)


@pytest.mark.skipif(
    not shutil.which("soffice"), reason="needs libreoffice-writer and libreoffice-impress"
)
@pytest.mark.parametrize(
    ("new", "old", "make", "expected"),
    [
        ("docx", "doc", word_with_a_table, "| Oslo | 190 |"),
        ("pptx", "ppt", made.slides, "It is 5,000"),
    ],
)
async def test_old_office_file_is_read_through_libreoffice(tmp_path, new, old, make, expected):
    (tmp_path / f"a.{new}").write_bytes(make())
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", old, f"a.{new}"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)  # noqa: ASYNC221
    page = await isolated.parse(f"a.{old}", (tmp_path / f"a.{old}").read_bytes())
    assert expected in page.markdown and "Not shown" not in page.markdown


def test_old_office_file_is_skipped_without_libreoffice(monkeypatch):
    monkeypatch.setattr(files, "has_libreoffice", lambda: False)
    assert not files.is_supported("a.DOC") and files.what_it_needs(".doc") == "LibreOffice"
