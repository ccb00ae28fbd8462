"""A spreadsheet's cells are read as they are displayed."""

import datetime
import io

import openpyxl
import pytest
import xlsxwriter
import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from ingest.formats import files, sheets
from ingest.formats.sheets import number_formats
from knowledge.errors import FormatError
from tests import files as made
from tests.files import read

SEEN = "## Rates\n\n| Site | Share |\n| --- | --- |\n| Graz | 2.5% |\n| Lyon |  |"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.0725, "0.0%", "7.3%"),
        (2.675, "0.00", "2.68"),
        (4100, "[$£-809]#,##0", "£4,100"),
        (-4100.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(4,100.50)"),
        (0, '#,##0;[Red]-#,##0;"free"', "free"),
        (-12, "#,##0.00\\ [$€-407]", "-12.00 €"),
        (2_350_000, '0.0,,"m"', "2.4m"),
        (31, "00000", "00031"),
        (5550177, "[<=9999999]###-####;(###) ###-####", "555-0177"),
        (1.5, "# ?/?", "1 1/2"),
        (12345, "0.00E+00", "1.23E+04"),
        (20, 'General" days"', "20 days"),
        (1 / 3, "General", "0.3333333333"),
        (46023, "dddd, d mmmm yyyy", "Thursday, 1 January 2026"),
        (46056.5625, "dd/mm/yy h:mm AM/PM", "03/02/26 1:30 PM"),
        (1.5625, "[h]:mm", "37:30"),
        (99, ";;;", ""),
    ],
)
def test_number_is_shown_in_its_format(value, code, shown):
    assert number_formats.shown(value, code) == shown


def xlsx():
    book = openpyxl.Workbook()
    (sheet := book.active).title = "Rates"
    graz = CellRichText(TextBlock(InlineFont(strike=True), "Linz"), "Graz")
    for row in (["Site", "Pay", "Share"], [graz, 90, 0.025], ["Bern", 80, 1], ["Lyon", 70, 0.5]):
        sheet.append(row)
    sheet["C2"].number_format, sheet["C4"].font = "0.0%", Font(strike=True)
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[3].hidden = True
    return made.saved(book)


def xls():
    sheet = (book := xlwt.Workbook()).add_sheet("Rates")
    styles = {0.025: xlwt.easyxf(num_format_str="0.0%"), 0.5: xlwt.easyxf("font: struck_out on")}
    rows = (["Site", "Pay", "Share"], ["Graz", 90, 0.025], ["Bern", 80, 1], ["Lyon", 70, 0.5])
    for at, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(at, column, value, styles.get(value, xlwt.Style.default_style))
    sheet.col(1).hidden = sheet.row(2).hidden = True
    (hidden := book.add_sheet("Old")).visibility = 1
    hidden.write(0, 0, "Draft")
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def ods():
    def row(*cells, more=""):
        own = "".join(f"<table:table-cell><text:p>{e}</text:p></table:table-cell>" for e in cells)
        rest = '<table:table-cell table:number-columns-repeated="16000"/>'
        return f"<table:table-row {more}>{own}{rest}</table:table-row>"

    hidden = 'table:visibility="collapse"'
    rows = [row("Site", "Pay", "Share"), row("Graz", 90, "2.5%"), row("Bern", 80, 1, more=hidden)]
    rows += [row("Lyon", 70, ""), row(more='table:number-rows-repeated="1048000"')]
    columns = f"<table:table-column/><table:table-column {hidden}/>"
    table = f'<table:table table:name="Rates">{columns}{"".join(rows)}</table:table>'
    return made.open_document(f"<office:spreadsheet>{table}</office:spreadsheet>")


@pytest.mark.parametrize(("name", "make"), [("a.xlsx", xlsx), ("a.xls", xls), ("a.ods", ods)])
def test_hidden_rows_and_columns_and_struck_cells_are_left_out(name, make):
    assert read(name, make()) == SEEN


def test_small_file_of_endlessly_repeated_cells_is_refused():
    cell = "<table:table-cell><text:p>word</text:p></table:table-cell>"
    row = f'<table:table-row table:number-rows-repeated="999999">{cell}</table:table-row>'
    book = f"<office:spreadsheet><table:table>{row}</table:table></office:spreadsheet>"
    with pytest.raises(FormatError, match="repeated cells"):
        read("a.ods", made.open_document(book))


def test_tables_side_by_side_keep_their_own_headers():
    rows = [["Site", "Desks", None, "Meal", "Euros"], ["Graz", 14, None, "Lunch", 9], ["Lyon", 30]]
    assert read("a.xlsx", made.workbook(rows)) == (
        "## Limits\n\n| Site | Desks |\n| --- | --- |\n| Graz | 14 |\n| Lyon | 30 |\n\n"
        "| Meal | Euros |\n| --- | --- |\n| Lunch | 9 |"
    )


def test_table_beside_another_may_start_lower():
    rows = [["Site", "Desks"], ["Graz", 14, None, "Band", "Car"], ["Lyon", 30, None, "B1", 300]]
    assert read("a.xlsx", made.workbook(rows)).endswith(
        "| Band | Car |\n| --- | --- |\n| B1 | 300 |"
    )


def test_merged_names_of_groups_join_the_header():
    rows = [["Site", "Bus", None, "Taxi"], [None, 2025, 2026, 2025, 2026], ["Graz", 1, 2, 8, 9]]
    text = read("a.xlsx", made.workbook(rows, ["A1:A2", "B1:C1", "D1:E1"]))
    assert "| Site | Bus 2025 | Bus 2026 | Taxi 2025 | Taxi 2026 |" in text


def test_after_an_empty_row_only_a_bold_row_starts_another_table():
    book = openpyxl.Workbook()
    rows = [["Site", "Desks"], ["Graz", 14], [], ["Bern", "none"], [], ["Band", 2026], ["B1", 300]]
    for row in rows:
        book.active.append(row)
    for cell in (*book.active[1], *book.active[6]):
        cell.font = Font(bold=True)
    assert read("a.xlsx", made.saved(book)).endswith(
        "| Graz | 14 |\n| Bern | none |\n\n| Band | 2026 |\n| --- | --- |\n| B1 | 300 |"
    )


def test_empty_column_inside_one_table_does_not_part_it():
    rows = [
        ["Site", "Land", None, "Q1", "Q2"],
        ["Graz", "AT", None, 1, 2],
        ["Lyon", "FR", None, 3, 4],
    ]
    assert "| Lyon | FR | 3 | 4 |" in read("a.xlsx", made.workbook(rows))


def test_date_is_a_date_and_a_formula_with_no_result_is_named():
    page = files.parse(
        "a.xlsx", made.workbook([["Due", "Sum"], [datetime.date(2026, 3, 4), "=1+1"]])
    )
    assert "| 2026-03-04 |" in page.markdown and "formulas" in page.unread[0]


@pytest.mark.parametrize(
    "rows",
    [
        'Screen,"24 inch,200\nLamp,small,20\n',
        'Screen,"24 inch,200\nLamp,small,20\nPanel,"32 inch,400\n',
        'Screen,"24 inch,200\nLamp,small,20\nPanel,32",400\n',
    ],
)
def test_stray_quote_in_a_csv_is_refused_with_its_line(rows):
    with pytest.raises(FormatError, match="line 2 opens a quote"):
        read("a.csv", f"item,size,price\n{rows}")


def test_zero_that_stands_in_for_a_result_is_not_read():
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        book.add_worksheet().write_row(0, 0, ["Total", "=40+2"])
    page = files.parse("a.xlsx", buffer.getvalue())
    assert "0" not in page.markdown and page.unread


def test_quoted_line_end_and_a_bare_inch_sign_are_read():
    text = read("a.csv", 'item,size,price\n"Screen,\nwide",24",200\nLamp,small,20\n')
    assert text.endswith('| Screen, wide | 24" | 200 |\n| Lamp | small | 20 |')


def test_sheet_with_too_many_cells_is_refused_before_any_is_read(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_CELLS", 8)
    monkeypatch.setattr(sheets.Sheet, "put", None)
    for name, content in (("a.xlsx", made.workbook([[1, 2, 3]] * 3)), ("a.csv", "1,2,3\n" * 3)):
        with pytest.raises(FormatError, match="cells"):
            read(name, content)
