import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest.formats.files import parse
from ingest.formats.text import decode
from knowledge.errors import DocumentError
from knowledge.text import markup

PAGE = "---\ntitle: Café – hours\n---\n\nIt costs €5, “at most”.\n"


def body(markdown):
    return parse("page.md", markdown.encode()).markdown.strip()


@pytest.mark.parametrize(
    ("name", "text", "title"),
    [
        ("a.md", "---\ntitle: 'From front matter'\n---\n# Heading", "From front matter"),
        ("a.md", "---\ntitle: Leave: the rules\n---\nText", "Leave: the rules"),
        ("a.md", '+++\ntitle = "In TOML"\n+++\nText', "In TOML"),
        ("a.MD", "```\n# code\n```\n\n## First **heading**\n", "First heading"),
        ("a.md", "Underlined\n==========\n", "Underlined"),
        ("wifi_set-up.txt", "Just text.", "Wifi set up"),
        ("travel/index.md", "Just text.", "Travel"),
    ],
)
def test_title(name, text, title):
    assert parse(name, text.encode()).title == title


def test_front_matter_gives_date_and_owner_and_is_not_text():
    page = parse("a.md", b"---\nupdated: 2026-01-02\nowner: Ana\ntags: [pto, leave]\n---\nText")
    assert (page.markdown, page.author) == ("Text", "Ana")
    assert page.updated_at == 1767312000


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_file_reads_the_same_however_it_was_saved(encoding, line_end):
    assert parse("a.md", PAGE.replace("\n", line_end).encode(encoding)) == parse(
        "a.md", PAGE.encode()
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["Meals: €50 a day", "It’s £20 – “fine”", "Köln;1,5", "Zoë, ½ day", "naïve résumé"]
)
@pytest.mark.parametrize("before", [0, 30_000])
def test_one_odd_character_is_right_in_a_short_or_a_long_file(encoding, text, before):
    whole = "Plain words. " * before + text
    assert decode(whole.encode(encoding)) == whole


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Отпуск составляет двадцать восемь дней в году."),
        ("cp932", "年次有給休暇は二十日です。申請は二週間前までに提出してください。"),
    ],
)
def test_code_page_of_another_script_is_recognised(encoding, text):
    assert decode(text.encode(encoding)) == text


def test_colours_of_a_terminal_are_left_out():
    assert decode(b"\x1b[1;31mfailed\x1b[0m after 3 tries") == "failed after 3 tries"


def test_binary_file_is_refused():
    with pytest.raises(DocumentError, match="binary"):
        parse("a.md", bytes(range(256)) * 20)


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("{% alert %}Mind {{ site.name }}the gap{% endalert %}", "Mind the gap"),
        ('See [the guide]({% page "/guide/" %}).', "See the guide."),
        ('Ask in {% slack_channel "help" %}.', "Ask in #help."),
        ('{% include "footer" %}{{< note >}}Text{{< /note >}}', "**Note:** Text"),
        ("A{% comment %}\n```\nhidden\n```\n{% endcomment %}B<!-- `hidden` -->C", "ABC"),
        (
            '<div class="x">Use <a href="https://a.example">this</a></div>',
            "Use [this](https://a.example)",
        ),
        ("See [the form][1].\n\n[1]: https://a.example/f", "See [the form](https://a.example/f)."),
        ("<table><tr><th>A</th></tr><tr><td>1</td></tr></table>", "| A |\n| --- |\n| 1 |"),
    ],
)
def test_markup_that_readers_never_see_is_left_out(written, read):
    assert body(written) == read


@pytest.mark.parametrize(
    "written",
    [
        "```yaml\nkey: {{ secret }} <b> <!-- note --> &amp;\n```",
        "Write `{{ name }}` or `<!-- x -->` or `<br>`.",
        "Run it with <your-name> if a < b.",
    ],
)
def test_code_and_placeholders_stay_as_written(written):
    assert body(written) == written


def test_prose_between_two_rules_is_no_front_matter():
    assert body("---\nNo front matter here\n---\nText") == "## No front matter here\n\nText"


def test_threads_may_share_a_parser_from_its_first_use():
    start = threading.Barrier(4, timeout=20)

    def parse(text):
        start.wait()
        return [each.kind for each in markup.blocks(text)] == ["list", "paragraph"]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            for _ in range(1000):
                markup._parser.cache_clear()
                markup._parser()
                assert all(threads.map(parse, ["- a\n\nb"] * 4))
    finally:
        sys.setswitchinterval(interval)
