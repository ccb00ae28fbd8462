"""A row that only names a section stays with each figure under it, in every format."""

import docx
import pytest
from reportlab.platypus import Table

from tests import files as made
from tests.company import ask, changes
from tests.files import read
from tests.ingest.formats.test_pdf import typeset

HEADER = ["Item", "Price", "Stock"]
NORTH = [["Desk", "210", "4"], ["Chair", "95", "12"]]
SOUTH = [["Lamp", "30", "7"], ["Shelf", "60", "2"]]
ROWS = [HEADER, ["Leeds"], *NORTH, ["Bath"], *SOUTH]
LAYOUTS = {
    "under one header": ROWS,
    "each under the header again": [HEADER, ["Leeds"], *NORTH, HEADER, ["Bath"], *SOUTH],
    "each above its own header": [["Leeds"], HEADER, *NORTH, ["Bath"], HEADER, *SOUTH],
}
EXPECTED = [
    "| Section | Item | Price | Stock |",
    "| --- | --- | --- | --- |",
    "| Leeds | Desk | 210 | 4 |",
    "| Leeds | Chair | 95 | 12 |",
    "| Bath | Lamp | 30 | 7 |",
    "| Bath | Shelf | 60 | 2 |",
]


def table_of(name, content):
    return [line for line in read(name, content).split("\n") if line.startswith("|")]


def padded(rows):
    return [[*row, *[""] * (3 - len(row))] for row in rows]


def as_csv(rows):
    return "\n".join(map(",".join, padded(rows)))


def as_html(rows, tag="td"):
    def cells(row):
        if len(row) == 1:
            return f"<{tag} colspan=3>{row[0]}</{tag}>"
        return "".join(f"<{'th' if row is HEADER else 'td'}>{cell}" for cell in row)

    return "<table>" + "".join(f"<tr>{cells(row)}" for row in rows) + "</table>"


def as_word(rows):
    table = (document := docx.Document()).add_table(len(rows), 3)
    for row, texts in zip(table.rows, rows, strict=True):
        cells = [row.cells[0].merge(row.cells[2])] if len(texts) == 1 else row.cells
        for cell, text in zip(cells, texts, strict=True):
            cell.text = text
    return made.saved(document)


def as_excel(rows):
    return made.workbook(rows, [f"A{n}:C{n}" for n, row in enumerate(rows, 1) if len(row) == 1])


def as_pdf(rows):
    spans = [("SPAN", (0, at), (-1, at)) for at, row in enumerate(rows) if len(row) == 1]
    return typeset(Table(padded(rows), 90, style=[("GRID", (0, 0), (-1, -1), 1, "black"), *spans]))


WRITERS = {
    "a.csv": as_csv,
    "a.html": as_html,
    "headers.html": lambda rows: as_html(rows, "th"),
    "a.docx": as_word,
    "a.xlsx": as_excel,
    "a.pdf": as_pdf,
}


@pytest.mark.parametrize("rows", LAYOUTS.values(), ids=LAYOUTS)
@pytest.mark.parametrize("name", WRITERS)
def test_each_row_takes_the_name_of_its_section(name, rows):
    assert table_of(name, WRITERS[name](rows)) == EXPECTED


def test_so_it_does_in_markdown_in_an_unruled_pdf_and_after_an_empty_row():
    lines = ["|".join(["", *row, ""]) for row in padded([HEADER, ["---"] * 3, *ROWS[1:]])]
    assert table_of("a.md", "\n".join(lines)) == EXPECTED
    assert table_of("a.pdf", typeset(Table(padded(ROWS), 90))) == EXPECTED
    assert table_of("a.csv", as_csv([*ROWS[:4], [], *ROWS[4:]])) == EXPECTED
    titled = [["Leeds"], HEADER, *NORTH, [], ["Bath"], HEADER, *SOUTH]
    assert table_of("a.csv", as_csv(titled)) == EXPECTED


def test_names_may_stand_in_any_one_column():
    rows = [row[::-1] for row in padded(ROWS)]
    assert table_of("a.csv", as_csv(rows))[-1] == "| Bath | 2 | 60 | Shelf |"


async def test_reply_shows_the_figure_of_the_section_that_was_asked_for(company, cohere):
    company.write({"furniture.csv": as_csv([*ROWS, ["Desk", "185", "1"]])})
    company.add_settings('[models]\nchat = "none"')
    async with company.open() as app:
        await changes(app)
        reply = (await ask(app, "What is the price of a desk in Bath?")).text
    assert "| Bath | Desk | 185 | 1 |" in reply
    assert "210" not in reply


def test_sections_nest_and_a_last_total_or_a_remark_belongs_to_none():
    rows = [HEADER, ["UK"], *ROWS[1:], ["Spain"], ["Vigo"], NORTH[0], ["Total", "605", "29"]]
    assert table_of("a.html", as_html(rows))[-3:] == [
        "| UK, Bath | Shelf | 60 | 2 |",
        "| Spain, Vigo | Desk | 210 | 4 |",
        "|  | Total | 605 | 29 |",
    ]
    remark = [HEADER, NORTH[0], ["All prices are without tax."], NORTH[1]]
    assert table_of("a.html", as_html(remark))[-1] == "| Chair | 95 | 12 |"


@pytest.mark.parametrize(
    "text",
    [
        "Name,Note\nAda,\nBo,away\nCy,new\nDi,\nEd,away\nFay,new",
        "Name,Room,Phone\nAda,1,201\nBo,,\nCy,2,202\nDi,3,203\nEd,,\nFay,4,204\nGus,5,205",
        "Name,Room,Phone\nAda Low,,\nBo Lin,1,20\nCy Day,2,21\nDi Moe,,\nEd Poe,3,22\nFay Wu,4,23",
        "Name,Owner\nAWS,\nMail,Ada\nChat,Bo\nSAP,\nWiki,Cy",
        "Name,Rate\nFrance,5\nUSA,\nSpain,6\nUK,\nItaly,7",
        "Name,Room,Phone\nAda,,\nBo,1,201\nCy,2,202",
    ],
)
def test_record_with_empty_cells_names_no_section(text):
    assert table_of("a.csv", text)[0].startswith("| Name |")


@pytest.mark.parametrize(
    ("rows", "last"),
    [
        ("**A**||\nBed|1|x\n**B**||from May\nBed|2|x", "| B | Bed | 2 | x |"),
        ("**A**||\nBed|1|x\n**B**|**2**|x\nBed|2|x", "| B | Bed | 2 | x |"),
        (
            "**A**||\nBed|1|x\n**Canada and the U.S.**||\nCot|2|x",
            "| Canada and the U.S. | Cot | 2 | x |",
        ),
        ("**A**||\n**B**||\nBed|1|x\n**C**||\nBed|2|x", "| C | Bed | 2 | x |"),
        ("Bed|1|x\n**Lunch break**||\nCot|2|x", "| Cot | 2 | x |"),
        ("A||\nBed|1|\nCot|2|\nB||\nRug|3|\nMat|4|", "| B | Mat | 4 |  |"),
    ],
)
def test_row_never_takes_the_name_of_another_section(rows, last):
    assert table_of("a.md", f"Item|EUR|Note\n-|-|-\n{rows}")[-1] == last


def test_section_with_a_header_of_its_own_keeps_it():
    rows = [["Leeds"], HEADER, NORTH[0], ["Oslo"], ["Item", "Kroner", "Stock"], SOUTH[0]]
    assert table_of("a.html", as_html(rows))[-3::2] == [
        "| Section | Item | Kroner | Stock |",
        "| Oslo | Lamp | 30 | 7 |",
    ]
