"""A web page is read as a browser shows it."""

import pytest

from ingest.formats import files, isolated
from knowledge.errors import FormatError
from knowledge.text import keywords
from knowledge.text.markup import figures
from tests.files import passages, read


@pytest.mark.parametrize(
    "page",
    [
        "Pay <del>90</del><ins>60</ins>",
        'Pay <span style="TEXT-DECORATION: underline line-through">90</span> 60',
        "<style>.c3{text-decoration-line:line-through}</style>Pay <span class=c3>90</span> 60",
        "<style>p .x{display:none} .x{display:inline}</style><p>Pay <i class=x>90</i> 60",
        "<style>.x{display:none} #y{display:inline}</style>Pay <i class=x id=y>60</i>",
        "<style>@media print{.x{display:none}}</style>Pay <i class=x>60</i>",
        "<style>body{display:none}</style>Pay 60",
        'Pay <span style="visibility:hidden">90</span><span style="font-size:0">80</span> 60',
        '<p hidden>90<p class="sr-only">80<p class="hidden md:block">Pay 60<dialog>70</dialog>',
        "<template>90</template><!-- 80 -->Pay 60<script>70</script>",
        "<head><title>Rates</title><body>Pay 60",
        '<button aria-controls=more hidden></button><p id=more style="display:none">Pay 60',
    ],
)
def test_only_what_is_shown_and_not_struck_out_is_read(page):
    assert read("a.html", page) == "Pay 60"


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("£35<sup>4</sup> a day", "£35 ⁴ a day"),
        ('£10<sup><a href="#n">[2]</a></sup>', "£10 ²"),
        ('7<span style="vertical-align:super">3</span> days', "7 ³ days"),
        ("12 m<sup>2</sup> of CO<sub>2</sub>, or 10<sup>6</sup>", "12 m² of CO₂, or 10⁶"),
        ('£35<i style="position:relative;top:-.4em;font-size:70%">4</i>', "£35 ⁴"),
        (
            '<i style="display:block">Hall 3</i><i style="display:block">12 desks</i>',
            "Hall 3\n\n12 desks",
        ),
        ('<p style="display:flex"><i>Hall 3</i><i>12 desks</i>', "Hall 3 12 desks"),
        ("the 1<sup>st</sup> of 40<sup>b</sup>", "the 1st of 40^b"),
    ],
)
def test_figure_never_runs_into_its_neighbour(written, seen):
    assert read("a.html", written) == seen


def test_typed_footnote_mark_changes_no_figure_and_no_keyword():
    assert "35" in figures("£35⁴") and "354" not in figures("£35⁴")
    assert "allowance" in keywords.words("allowance¹")


@pytest.mark.parametrize(
    ("rows", "table"),
    [
        (
            "<tr><th>Site<th>Desks<tr><td>Graz<td>14",
            "| Site | Desks |\n| --- | --- |\n| Graz | 14 |",
        ),
        (
            "<tr><td>Taxi<td>€30<tr><td>Bus<td>€4",
            "|  |  |\n| --- | --- |\n| Taxi | €30 |\n| Bus | €4 |",
        ),
        (
            "<tr><th>A<th>B<th>C<tr><td>x<td><s>1</s><td>2",
            "| A | B | C |\n| --- | --- | --- |\n| x |  | 2 |",
        ),
        (
            "<tr><th>Site<th>Rates<tr><td>Graz<td><table><tr><th>Day<th>Week<tr><td>9<td>40</table>",
            "| Site | Rates |\n| --- | --- |\n| Graz | Day: 9, Week: 40 |",
        ),
    ],
)
def test_each_value_stays_under_its_own_name(rows, table):
    assert read("a.html", f"<table>{rows}</table>") == table


def test_list_keeps_the_numbers_that_it_shows():
    page = "<ol start=4><li>Pack<li><s>Wait</s><li>Go<ol type=a><li>By bus</ol></ol>"
    assert read("a.html", page) == "4. Pack\n6. Go\n   - a. By bus"


def test_text_that_looks_like_markup_stays_text():
    page = "<p># 2*3*4 in `a`</p><p>&lt;!-- open</p><h2>Next</h2><p>More"
    assert passages("a.html", page) == {
        "Page": "\\# 2\\*3\\*4 in \\`a\\`\n\n\\<!-- open",
        "Page > Next": "More",
    }


def test_hidden_tab_is_read_under_its_label_and_what_follows_is_not():
    page = """<ul role=tablist><li role=tab>Lyon<li role=tab>Graz</ul>
        <div><div role=tabpanel>Bus 4.</div><div role=tabpanel hidden>Tram 9.</div></div>
        <p>Keep it."""
    assert passages("a.html", page) == {
        "Page > Lyon": "Bus 4.",
        "Page > Graz": "Tram 9.",
        "Page": "Keep it.",
    }


@pytest.mark.parametrize("span", ["colspan=9", "rowspan=3", "colspan=999 rowspan=999"])
async def test_small_page_of_nested_tables_gives_a_small_text_or_is_refused(span):
    page = f"<table><tr><td {span}>x" * 40 + "<td>a<tr><td>b<tr><td>c</table>" * 40
    try:
        assert len((await isolated.parse("a.html", page.encode())).markdown) < 200_000
    except FormatError as error:
        assert "nested tables" in str(error)


@pytest.mark.parametrize("body", ["<main>25 days</main>", "<p>25 days"])
def test_header_with_the_pages_only_heading_is_read_without_its_links(body):
    page = f"<header><nav>Home</nav><h1>Leave</h1>From May</header>{body}"
    assert read("a.html", page) == "# Leave\n\nFrom May\n\n25 days"


@pytest.mark.parametrize(
    "body", ["<h1>Portal</h1><app-root></app-root>", "<div id=x>Wird geladen …</div>"]
)
def test_page_that_only_a_script_fills_has_no_text_and_says_why(body):
    page = files.parse("a.html", f"{body}<script src=a.js></script>".encode())
    assert (page.markdown, page.unread) == ("", ("what its scripts would show",))
    assert (
        read("a.html", "<div id=app>Parking is free.</div><script></script>") == "Parking is free."
    )


@pytest.mark.parametrize(
    "code",
    [
        "<table><tr><td class=linenos><pre>1\n2</pre><td><pre>make\nmake test</pre></table>",
        "<pre><span class=linenos>1</span>make\n<span class=linenos>2</span>make test</pre>",
        "<pre class=chroma><span class=ln>1</span>make\n<span class=ln>2</span>make test</pre>",
    ],
)
def test_code_loses_its_line_numbers(code):
    assert read("a.html", code) == "```\nmake\nmake test\n```"


def test_mkdocs_and_sphinx_keep_their_hints_icons_titled_code_and_notes():
    page = """<div role=main><div class="admonition warning"><p class=admonition-title>Interns</p>
        <p>Ask first.</p></div>
        <p>Allowed: <span class=twemoji><svg><path d="M21 7 9 19l-5.5-5.5z"/></svg></span></p>
        <table class=highlighttable><tr><th colspan=2>a.sh<tr><td class=linenos>1<td><pre>a\nb</pre>
        </table><aside class=footnote>Not on holidays.</aside></div><aside>Other pages</aside>"""
    assert read("a.html", page).split("\n\n") == [
        "**Interns:** Ask first.",
        "Allowed: ✓",
        "a.sh",
        "```\na\nb\n```",
        "Not on holidays.",
    ]
