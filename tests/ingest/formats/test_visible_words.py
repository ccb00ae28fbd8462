"""On any generated page, each word that shows is read, in its order, and no other word is."""

import itertools
import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ingest.chunk import chunk
from knowledge.document import Document
from knowledge.models import estimate_tokens
from tests.files import read

# In a page, W stands for a word. Each form is a template, and whether it shows what is inside it.
HTML_INLINE = [
    *((f"<{tag}>@</{tag}>", True) for tag in ("b", "em", "span", "u", "sup", "mark", "ins")),
    *((f"<{tag}>@</{tag}>", False) for tag in ("s", "del", "strike")),
    ('<span style="display:none">@</span>', False),
    ('<span style="text-decoration:line-through">@</span>', False),
    ("<span hidden>@</span>", False),
    ("@<br>W", True),
]
HTML_BLOCKS = [
    *((f"<{tag}>@</{tag}>", True) for tag in ("div", "blockquote", "section")),
    ("<ul><li>W<li>@</ul>", True),
    ("<ol><li>@</li></ol>", True),
    ("<table><tr><th>A<th>B<tr><td>W<td>@</table>", True),
    ("<table><tr><td>@<td>W</table>", True),
    ("<details><summary>More</summary>@</details>", True),
    ("<dl><dt>W<dd>@</dl>", True),
    ("<div class=gone>@</div>", False),
    ("<template>@</template>", False),
]
MARKDOWN_BLOCKS = [
    ("W\n\n@", True),
    ("- W\n\n  @", True),
    ("1. W\n\n   @", True),
    ('=== "Tab"\n\n    @', True),
    ("!!! note\n\n    @", True),
    (":::tip\n\n@\n\n:::", True),
    ('{% hint style="info" %}\n\n@\n\n{% endhint %}', True),
    ('<TabItem label="Tab">\n\n@\n\n</TabItem>', True),
    ("<div hidden>\n\n@\n\n</div>", False),
]
WORDS = ["W", "W W", "W, &lt;W&gt;", "<!-- H -->W", "<code>W</code>", '<a href="/x">W</a>']
MARKDOWN_WORDS = [
    "`W`",
    "<W>",
    "<script-W>",
    "W ~~H~~",
    "W %%H%%",
    "[W](H)",
    "![H](a.png) W",
    "*W*",
]


def wrapped(form, parts):
    template, shows = form
    indent = re.search(" *(?=@)", template)[0] if "\n" in template else ""
    inside = textwrap.indent(parts, indent).lstrip(" ")
    return template.replace("@", inside if shows else inside.replace("W", "H"))


def nested(leaves, forms, gap):
    def grow(inner):
        parts = st.lists(inner, min_size=1, max_size=3).map(gap.join)
        return st.builds(wrapped, st.sampled_from(forms), parts)

    return st.recursive(leaves, grow, max_leaves=6)


def pages(words, blocks, leaves, gap):
    lines = nested(st.sampled_from(words), HTML_INLINE, " ")
    leaf = st.builds(wrapped, st.sampled_from([(each, True) for each in leaves]), lines)
    return st.lists(nested(leaf, blocks, gap), min_size=1, max_size=4).map(gap.join)


PAGES = {
    "a.html": pages(WORDS, HTML_BLOCKS, ["<p>@</p>", "<h2>@</h2>", "<pre>@</pre>", " @ "], ""),
    "a.md": pages(
        WORDS + MARKDOWN_WORDS,
        MARKDOWN_BLOCKS,
        ["W @", "## @", "> W @", "| A | B |\n|---|---|\n| W | @ |"],
        "\n\n",
    ),
}


@pytest.mark.parametrize("name", PAGES)
@settings(max_examples=150)
@given(data=st.data())
def test_no_visible_word_is_lost_and_no_hidden_one_is_kept(name, data):
    numbers = itertools.count()
    letters = str.maketrans("0123456789", "abcdefghij")
    page = re.sub(
        "[WH]",
        lambda kind: {"W": "shown", "H": "unseen"}[kind[0]] + str(next(numbers)).translate(letters),
        data.draw(PAGES[name]),
    )
    shown = re.findall("shown[a-j]+", page)
    markdown = read(name, f"<style>.gone {{ display: none }}</style>\n\n{page}")
    without_addresses = re.sub(r"\]\(\w+\)", "]", markdown)
    assert re.findall("(?:shown|unseen)[a-j]+", without_addresses) == shown
    cut = chunk(Document("wiki", name, "Page", markdown), estimate_tokens, 400)
    assert set(shown) <= set(re.findall("shown[a-j]+", " ".join(each.search_text for each in cut)))
