"""Markdown is read as its own tool shows it."""

import pytest

from ingest.formats import files
from tests.files import passages, read

TABS = {
    "GitBook": '{% tabs %}\n{% tab title="Lyon" %}\nBus 4.\n{% endtab %}\n{% tab title="Graz" %}\n'
    "Tram 9.\n{% endtab %}\n{% endtabs %}",
    "Docusaurus": "import Tabs from '@theme/Tabs';\n"
    "import {\n  TabItem,\n} from '@theme/TabItem';\n\n"
    '<Tabs groupId="x" values={[{a: 1}]}>\n  <TabItem value="l" label="Lyon" default>\n    Bus 4.\n'
    '  </TabItem>\n  <TabItem value="g" label="Graz">Tram 9.</TabItem>\n</Tabs>',
    "MkDocs": '=== "Lyon"\n\n    Bus 4.\n\n=== "Graz"\n    Tram 9.',
    "Hugo": '{{< tabs >}}\n{{% tab "Lyon" %}}\nBus 4.\n{{% /tab %}}\n'
    '{{< tab name="Graz" >}}Tram 9.{{< /tab >}}\n{{< /tabs >}}',
    "Hextra": '{{< tabs items="Lyon, Graz" >}}\n{{< tab >}}Bus 4.{{< /tab >}}\n'
    "{{< tab >}}Tram 9.{{< /tab >}}\n{{< /tabs >}}",
    "values": "<Tabs values={[{label: 'Lyon', value: 'l'}, {value: 'g', label: 'Graz'}]}>\n"
    '<TabItem value="l">Bus 4.</TabItem>\n<TabItem value="g">Tram 9.</TabItem>\n</Tabs>',
    "blocks": "/// tab | Lyon\nBus 4.\n///\n\n/// tab | Graz\nTram 9.\n///",
    "details": "<details><summary>Lyon</summary>\n\nBus 4.\n\n</details>\n"
    "<details>\n<summary>Graz</summary>\nTram 9.\n</details>",
}


@pytest.mark.parametrize("tabs", TABS.values(), ids=TABS)
def test_each_tab_is_a_passage_under_its_label(tabs):
    assert passages("a.mdx", f"## Getting there\n\n{tabs}\n\nKeep the ticket.") == {
        "Page > Getting there > Lyon": "Bus 4.",
        "Page > Getting there > Graz": "Tram 9.",
        "Page > Getting there": "Keep the ticket.",
    }


def test_heading_inside_a_tab_keeps_the_tabs_label():
    assert passages("a.md", '=== "Lyon"\n\n    ## Fares\n\n    €2.') == {
        "Page > Lyon: Fares": "€2."
    }


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ('{% hint style="warning" %}\nLock up.\n{% endhint %}', "Warning"),
        ('!!! note "Interns only"\n    Lock up.', "Interns only"),
        ("!!! danger\n\n    Lock up.", "Danger"),
        (":::tip[Interns only]\nLock up.\n:::", "Interns only"),
        (":::caution At night\n\nLock up.\n\n:::", "Caution: At night"),
        ("> [!IMPORTANT]\n> Lock up.", "Important"),
        ("> [!info]- Interns only\n> Lock up.", "Interns only"),
        ('{{% alert title="Interns only" %}}\nLock up.\n{{% /alert %}}', "Interns only"),
        ('<Admonition type="tip">\nLock up.\n</Admonition>', "Tip"),
    ],
)
def test_hint_keeps_its_label_which_covers_nothing_else(written, label):
    assert read("a.md", f"{written}\n\nGo home.") == f"**{label}:** Lock up.\n\nGo home."


@pytest.mark.parametrize(
    "written",
    [
        "Pay ~~90~~ 60",
        "Pay %%90%% 60",
        "Pay {% if false %}90{% else %}60{% endif %}",
        "%%\n90\n\n80\n%%\nPay 60 ^a1b2c3",
        "Pay {/* 90 */}60",
        "export const old = {\n  pay: 90,\n\n};\n\nPay 60",
        "[//]: # (90)\n\nPay 60",
        'Pay <span style="display:none">90</span> <s>80</s> 60',
        "Pay <span style={{textDecoration: 'line-through'}}>90</span> ==60==",
        "<div hidden>\n\n90\n\n</div>\n\nPay 60",
        "<del>\n\n90\n\n</del>\n\nPay {~~80~>60~~}",
        "<table><tr><th data-hidden>90<th>Pay 60</table>",
        "<aside>\nPay 60\n</aside>",
        "<iframe src='x' />\n\nPay 60\n\n<!-- 90",
        "Pay 60 ![[chart.png]] ![][image1]\n\n[image1]: <data:image/png;base64,"
        + "QUJD" * 9999
        + ">",
    ],
    ids=range(15),
)
def test_what_its_site_does_not_show_is_left_out(written):
    assert read("a.md", written).strip() == "Pay 60"


@pytest.mark.parametrize(
    "line",
    [
        "Run <style-name> on <host>.",
        "Add a <script> tag, a <title> and a <table>.",
        "Write to <First Last> at <time>.",
        "It is 100%% sure, and <!-- is no comment.",
        "Start with Dear {{first name}}.",
        "import duties are paid by us.",
        "Test it with [[ -f x ]], or [^a-z].",
    ],
)
def test_text_that_only_looks_like_markup_loses_nothing(line):
    found = passages("a.md", f"{line}\n\n## Next\n\nCall 555-0177.\n\n<script>x()</script>")
    assert found == {"Page": line, "Page > Next": "Call 555-0177."}


def test_footnote_is_a_mark_and_its_text_is_kept():
    assert read("a.md", "Pay €35[^tax].\n\n[^tax]: Untaxed") == "Pay €35 ¹.\n\n¹ Untaxed"


def test_front_matter_of_nested_aliases_is_not_unfolded():
    levels = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 9}]\n" for n in range(20))
    assert read("a.md", f"---\nk0: &k0 [x]\n{levels}tags: *k20\n---\nText") == "Text"


def test_title_of_a_hint_stands_before_each_of_its_paragraphs():
    assert read("a.md", ":::note[Interns]\nAsk first.\n\nPay is 60.\n:::\n\nPay is 90.") == (
        "**Interns:** Ask first.\n\n**Interns:** Pay is 60.\n\nPay is 90."
    )


def test_what_only_its_site_could_fill_in_is_named():
    page = files.parse("a.md", b'Pay {{ site.pay }}.\n\n{% include "rates.md" %}')
    assert page.unread == ("files that it includes", "values that its site fills in")
