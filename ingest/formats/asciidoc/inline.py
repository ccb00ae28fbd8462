"""AsciiDoc's markup within a line, as HTML."""

import re
from collections.abc import Mapping
from html import escape

_BUILT_IN = {"nbsp": " ", "sp": " ", "empty": "", "plus": "+", "vbar": "|", "amp": "&", "deg": "°"}
_MARKUP = re.compile(
    r"\\(?P<escaped>[*_`#^~+{\[<])"
    r"|`\+?(?P<code>[^`\n]{1,500}?)\+?`"
    r"|pass:\w{0,9}\[(?P<passed>[^\]]{0,999})\]|(?<![\w+])\+{1,3}(?P<literal>[^\s+][^+\n]{0,500})(?<=\S)\+{1,3}(?![\w+])"
    r"|\[(?P<role>[.\w #-]{1,60})\](?P<quote>##?|\*\*?|__?)(?P<styled>.{1,2000}?)(?P=quote)"
    r"|footnote:[\w-]{0,40}\[(?P<note>(?:[^\[\]]|\[[^\[\]]{0,200}\]){0,2000})\]"
    r"|(?:image|icon|anchor):[^\s\[]{1,500}\[[^\]]{0,500}\]|\[\[[\w:.,-]{1,100}\]\]"
    r"|(?:kbd|btn):\[(?P<key>[^\]]{1,100})\]"
    r"|(?:(?:link|xref):|(?=https?://|mailto:))(?P<url>[^\s\[]{1,2000})\[(?P<label>[^\]]{0,500})\]"
    r"|(?P<address>https?://[^\s\[<]{1,2000})"
    r"|<<(?P<target>[^,>\n]{1,200})(?:, ?(?P<words>[^>]{1,300}))?>>"
    r"|\*\*(?P<bold>.{1,2000}?)\*\*|(?<![\w*])\*(?P<strong>[^\s*][^*]{0,2000})(?<=\S)\*(?![\w*])"
    r"|(?P<double>__|##)(?P<marked>.{1,2000}?)(?P=double)"
    r"|(?<![\w&])(?P<single>[_#])(?P<stressed>[^\s_#][^_#]{0,2000})(?<=\S)(?P=single)(?!\w)"
    r"|\^(?P<raised>[^\s^]{1,50})\^|~(?P<lowered>[^\s~]{1,50})~",
    re.S,
)
_TAGS = {"bold": "b", "strong": "b", "raised": "sup", "lowered": "sub"}


def filled_in(text: str, attributes: Mapping[str, str]) -> str:
    """Replace each {name} that the page has defined."""
    return re.sub(
        r"(?<!\\)\{([\w-]{1,60})\}",
        lambda found: attributes.get(found[1].lower(), _BUILT_IN.get(found[1], found[0])),
        text,
    )


def as_html(text: str) -> str:
    parts, at = [], 0
    for found in _MARKUP.finditer(text):
        parts += [escape(text[at : found.start()]), _written(found)]
        at = found.end()
    return re.sub(r"(?: \+)?\n", "<br>", "".join([*parts, escape(text[at:])]))


def _written(found: re.Match[str]) -> str:
    match kind := found.lastgroup:
        case None:
            return ""
        case "code":
            return f"<code>{escape(found[kind])}</code>"
        case "escaped" | "literal" | "key" | "address":
            return escape(found[kind])
        case "passed":
            return found[kind]
        case "styled":
            classes = escape(found["role"].replace(".", " "))
            return f'<span class="{classes}">{as_html(found[kind])}</span>'
        case "note":
            return f" ({as_html(found[kind])})" if found[kind] else ""
        case "label":
            label = found[kind].partition(",window=")[0].strip('"^') or found["url"]
            return f'<a href="{escape(found["url"])}">{as_html(label)}</a>'
        case "bold" | "strong" | "raised" | "lowered":
            return f"<{_TAGS[kind]}>{as_html(found[kind])}</{_TAGS[kind]}>"
        case _:
            return as_html(found[kind])
