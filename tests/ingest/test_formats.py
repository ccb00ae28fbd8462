import io
import zipfile

import pytest

from ingest.chunk import chunk
from ingest.formats import allowance, files, isolated, notion_blocks, storage
from ingest.formats.package import MAX_UNPACKED_BYTES
from knowledge.document import Document
from knowledge.errors import DocumentError
from knowledge.models import estimate_tokens
from tests import files as made
from tests.company import SHARED, ask, changes
from tests.files import read

TABLE = "| City | Limit |\n| --- | --- |\n| Köln | 1,5 |\n| Oslo | 190 |"


@pytest.mark.parametrize(
    "saved",
    [
        b'City,Limit\nK\xc3\xb6ln,"1,5"\nOslo,190\n',
        "City;Limit\r\nKöln;1,5\r\nOslo;190\r\n".encode("cp1252"),
        "City\tLimit\r\nKöln\t1,5\r\nOslo\t190".encode("utf-16"),
        "sep=;\nCity;Limit;;\n\nKöln;1,5;;\n;;;\nCity;Limit;;\nOslo;190;;\n".encode("utf-8-sig"),
    ],
)
def test_csv_reads_the_same_however_it_was_saved(saved):
    assert read("LIMITS.CSV", saved) == TABLE


@pytest.mark.parametrize("above", ["Hotel limits\n", "Hotel limits;\n;\n", "Hotel limits\n\n"])
def test_title_above_the_header_is_not_the_header(above):
    assert read("a.csv", f"{above}City;Limit\nKöln;1,5\nOslo;190") == f"Hotel limits\n\n{TABLE}"


def test_notes_above_and_a_header_of_two_rows_leave_each_figure_under_its_name():
    saved = "# Exported\nOwner,Ana\nPlace,,Euros\nCity,Land,Hotel\nOslo,Norway,190\nLima,Peru,90"
    assert read("a.csv", saved).startswith(
        "Exported\n\nOwner; Ana\n\n| Place City | Place Land | Euros Hotel |"
    )


def test_workbook_keeps_tables_apart_fills_merged_cells_and_skips_hidden_sheets():
    rows = [
        ["Hotels"],
        [],
        ["Land", "Limit"],
        ["Norway", 190.0],
        [None, 0.1 + 0.2],
        [],
        ["Meal", "Euros"],
        ["Lunch", 15],
    ]
    assert read("a.xlsx", made.workbook(rows, ["A4:A5"])) == (
        "## Limits\n\nHotels\n\n| Land | Limit |\n| --- | --- |\n| Norway | 190 |\n| Norway | 0.3 |"
        "\n\n| Meal | Euros |\n| --- | --- |\n| Lunch | 15 |"
    )


def test_row_too_wide_for_a_passage_keeps_each_cell_with_its_header():
    text = read(
        "a.csv", "\n".join(",".join(f"{kind}{n}" for n in range(60)) for kind in ("head", "cell"))
    )
    passages = chunk(Document("s", "a", "A", text), estimate_tokens, 80)
    assert all(each.text.startswith("- head0: cell0; ") for each in passages)
    assert all(f"head{n}: cell{n}" in " ".join(each.text for each in passages) for n in range(60))


def test_word_file_keeps_its_title_headings_and_tables():
    page = files.parse("a.docx", made.word())
    assert page.title == "Travel policy"
    assert page.markdown.endswith("# Hotels\n\n| City | Limit |\n| --- | --- |\n| Oslo | 190 |")


def test_html_loses_its_navigation_and_keeps_anchors_spans_and_code():
    page = files.parse(
        "a.html",
        b"""<title>Leave - Intranet</title><nav>Home</nav><script>x()</script>
        <h1>Leave<a class="headerlink" href="#">#</a></h1><h2 id="Per_Year">Days</h2>
        <table><tr><th rowspan=2>Land</th><th colspan=2>Days</th></tr>
        <tr><th>New</th><th>Old</th></tr>
        <tr><td rowspan=2>Peru</td><td colspan=2>30</td></tr>
        <tr><td>a|b</td><td><p>1</p><p>2</p></td></tr></table>
        <pre><code class="language-sh">a  &lt; b</code></pre><footer>Imprint</footer>""",
    )
    assert (page.title, page.markdown) == (
        "Leave",
        "# Leave\n\n## Days {#Per_Year}\n\n| Land | Days New | Days Old |\n| --- | --- | --- |\n"
        "| Peru | 30 | 30 |\n| Peru | a\\|b | 1 2 |\n\n```sh\na  < b\n```",
    )


async def test_pdf_is_cited_by_page_and_a_deck_by_slide(company, app):
    company.write(
        {
            "Fleet.PDF": made.pdf("About cars.", "Winter tyres are fitted in October."),
            "deck.pptx": made.slides(),
        }
    )
    await changes(app)
    assert (
        (await ask(app, "When are winter tyres fitted?"))
        .citations[0]
        .hit.url.endswith("Fleet.PDF#page=2")
    )
    cited = (await ask(app, "What is the kick-off budget?")).citations[0].hit
    assert (cited.passage.section, cited.passage.text) == (
        "Slide 3: Budget",
        "It is 5,000\n\nPer team.",
    )
    assert "Not shown" not in read("a.pptx", made.slides())


def bomb():
    with zipfile.ZipFile(
        buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as package:
        package.writestr("word/document.xml", bytes(MAX_UNPACKED_BYTES + 1))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("scan.pdf", lambda: made.pdf(""), "holds no text"),
        ("cut.pdf", lambda: b"%PDF-1.4 and no more", "damaged"),
        ("cut.docx", lambda: made.word()[:500], "damaged"),
        ("locked.xlsx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "locked with a password"),
        ("bomb.docx", bomb, "unpacks to more than"),
        ("huge.txt", lambda: bytes(files.MAX_BYTES + 1), "limit of 50 MB"),
        ("long.txt", lambda: b"word " * 1_000_001, "5,000,000 characters"),
        ("deep.html", lambda: b"<div>" * 5000 + b"x", "nested more than 512 deep"),
        (
            "vast.xlsx",
            lambda: made.workbook([{n: "a"} for n in range(1, 2300)]),
            "5,000,000 cells",
        ),
    ],
)
async def test_bad_file_fails_with_its_cause(name, make, cause):
    with pytest.raises(DocumentError, match=cause):
        await isolated.parse(name, make())


async def test_parser_that_takes_too_long_is_ended(monkeypatch):
    monkeypatch.setattr(allowance, "SECONDS", 0.001)
    with pytest.raises(DocumentError, match="took longer"):
        await isolated.parse("a.docx", made.word())


@pytest.mark.skipif(not SHARED.exists(), reason="needs the sample files")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pdf/libreoffice-writer-password.pdf", "locked with a password"),
        (
            "tables/movie-theater-booking-2024.pdf",
            "| December 2024 | 48 | $12,500.00 |",
        ),
        ("tables/REPAIR-2022-INV-001_multipage.pdf", "| **Body Labor** | 2 | 150 | 300 |"),
        ("pdf/multicolumn.pdf", "| Belgium | 11.5 | 30,689 | Brussels | Dutch, French, German |"),
        ("office/pptx_chart.pptx", "| 2021 | 150 | 110 |"),
        ("office/docx_checkboxes.docx", "[x] Coffee\n\n[ ] Milk"),
        ("office/docx_list_resumed_numbering.docx", "3. Third ordered item"),
        ("pdf/multicolumn.pdf", "{#page=3}"),
        (
            "office/xlsx_05_table_with_title.xlsx",
            "| Year | Freshwater Ducks |\n| --- | --- |\n| 2019 | 120 |",
        ),
        ("tables/test_mskanji.csv", "| 名前 |"),
    ],
)
def test_real_files(name, expected):
    try:
        text = read(name, (SHARED / "samples" / name).read_bytes())
    except DocumentError as error:
        text = str(error)
    assert expected in text


def macro(name, body="", **parameters):
    given = "".join(
        f'<ac:parameter ac:name="{key}">{value}</ac:parameter>' for key, value in parameters.items()
    )
    return f'<ac:structured-macro ac:name="{name}">{given}{body}</ac:structured-macro>'


BODY = "<ac:rich-text-body><p>Mind&nbsp;it</p></ac:rich-text-body>"
PAGE_LINK = '<ac:link><ri:page ri:content-title="Pay (2026)" ri:space-key="FIN"/></ac:link>'


@pytest.mark.parametrize(
    ("written", "markdown"),
    [
        (
            macro(
                "code",
                "<ac:plain-text-body><![CDATA[a[b[0]]]]>"
                "<![CDATA[> <c> &amp;]]></ac:plain-text-body>",
                language="py",
            ),
            "```py\na[b[0]]> <c> &amp;\n```",
        ),
        (macro("warning", BODY, icon="true"), "**Warning:** Mind it"),
        (
            macro(
                "expand",
                macro("panel", BODY).join(("<ac:rich-text-body>", "</ac:rich-text-body>")),
                title="More",
            ),
            "**More**\n\nMind it",
        ),
        (
            f"<p>It is {macro('status', title='DONE', colour='Green')} by "
            "<time datetime='2026-03-01'/></p>",
            "It is DONE by 2026-03-01",
        ),
        (
            "<ac:task-list><ac:task><ac:task-id>7</ac:task-id><ac:task-status>complete</ac:task-status>"
            '<ac:task-body>Ask <ac:link><ri:user ri:account-id="u1"/></ac:link>'
            "</ac:task-body></ac:task></ac:task-list>",
            "- [x] Ask Ana",
        ),
        (
            macro("include", page=PAGE_LINK),
            "See [Pay (2026)](https://w/display/FIN/Pay+%282026%29).",
        ),
        (
            "<ac:adf-extension><ac:adf-node><ac:adf-attribute>x</ac:adf-attribute><ac:adf-content>Once"
            "</ac:adf-content></ac:adf-node><ac:adf-fallback>Once</ac:adf-fallback></ac:adf-extension>",
            "Once",
        ),
        (
            '<p>Pay <span style="text-decoration: line-through;">90</span> 60<sup>2</sup></p>',
            "Pay 60 ²",
        ),
        (macro("excerpt", BODY, hidden="true") + macro("show-if", BODY, group="hr"), ""),
        (f"<p>Open {macro('hide', BODY)}late</p>", "Open late"),
        (f"<table>{macro('hide', '<tr><td>Pay</td></tr>')}</table>", ""),
        (macro("ui-tab", BODY, title="Lyon") + "<p>All</p>", "**Lyon**\n\nMind it\n\n---\n\nAll"),
        ('<p>Car <ac:emoticon ac:name="cross"/></p>', "Car ✗"),
        (macro("toc", maxLevel="2") + "<ac:placeholder>Type here</ac:placeholder>", ""),
        (
            "<h2>Q&amp;A: Pay</h2><h2>Q&amp;A: Pay</h2>",
            "## Q&A: Pay {#Q%26A%3A-Pay}\n\n## Q&A: Pay {#Q%26A%3A-Pay.1}",
        ),
    ],
)
def test_confluence_storage_format(written, markdown):
    setting = storage.Setting("https://w", "HR", "Page", "1", True, {"u1": "Ana"})
    assert storage.to_markdown(written, setting) == markdown


def test_notion_keeps_numbers_and_labels_and_nothing_that_is_struck_out():
    def block(kind, *pieces, **more):
        return {"type": kind, kind: {"rich_text": list(pieces)}, **more}

    struck = {"plain_text": "90", "annotations": {"strikethrough": True}}
    mark = {"type": "equation", "plain_text": "^{2}"}
    blocks = [
        block(
            "toggle", {"plain_text": "Lyon"}, children=[block("paragraph", {"plain_text": "2*3*4"})]
        ),
        block("numbered_list_item", {"plain_text": "Pay "}, struck, {"plain_text": "60"}, mark),
        block("numbered_list_item", {"plain_text": "Go"}),
    ]
    assert notion_blocks.to_markdown(blocks) == "**Lyon**\n\n2\\*3\\*4\n\n---\n\n1. Pay 60 ²\n2. Go"
