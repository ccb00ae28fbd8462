"""Whatever a page or a model writes, it becomes only harmless HTML."""

from hypothesis import given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from bot.web import markdown

TAGS = {
    *("p", "a", "em", "strong", "s", "code", "pre", "mark", "br", "hr", "h4", "blockquote"),
    *("ul", "ol", "li", "div", "table", "thead", "tbody", "tr", "th", "td"),
}
PIECES = [
    *("<script>", "</p>", "<img src=x onerror=a>", "<table>", "<pre>", "&lt;b&gt;", '"', "\\"),
    *("[1]", "[a](", "![a](", "javascript:a", "https://e.example/", "//e.example", ")", "<", ">"),
    *("`", "```", "**", "# ", "- ", "1. ", "\n", "\n\n", " ", "word. ", "a|b\n:-|-:\n", "|"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@settings(max_examples=150)
@given(texts, texts)
def test_only_known_tags_and_safe_links_come_out(text, quote):
    for html in (
        markdown.answer(text, {1: 'https://wiki.example/"><b>'}),
        markdown.passage(text, markdown.outside, quote),
        markdown.passage(text, markdown.outside, text),
        markdown.with_code(text),
    ):
        for node in LexborHTMLParser(f"<p>{html}</p>").css("body *"):
            assert node.tag in TAGS and {*node.attrs} <= {"href", "class", "tabindex", "start"}
            assert node.attrs.get("href", "https://").startswith("https://")


def test_quoted_sentences_and_rows_are_marked():
    table = "| City | Limit |\n|-|-|\n| Oslo | 200 |\n| Rome | 150 |"
    text = f"Fly **economy**. Trains are fine.\n\n{table}"
    html = markdown.passage(text, markdown.outside, "Fly **economy**.\n\n| Rome | 150 |")
    marked = "".join(each.text() for each in LexborHTMLParser(html).css("mark"))
    assert marked.replace(" ", "") == "Flyeconomy.Rome150"
