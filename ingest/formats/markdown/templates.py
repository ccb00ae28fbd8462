"""The tags of GitBook, Liquid, Jinja and Hugo. Those for tabs and hints become HTML. Most go."""

import re
from collections.abc import Set

from ingest.formats.markdown import containers
from knowledge.text.markup import INLINE_CODE, fenced_runs

_TAG = r"(?:\{%.{0,600}?%\}|(?<!\$)(?<!\w=)\{\{.{0,600}?\}\}|\{:[^{}#\n]{0,200}\})"
_RAW = re.compile(r"\{%-?\s*(?:end)?raw\s*-?%\}")
_LINK_TO_TAG = re.compile(rf"\[([^\[\]]{{0,500}})\]\([^()\s]{{0,200}}?{_TAG}[^()]{{0,200}}\)", re.S)
_CODE_OR_TAG = re.compile(rf"{INLINE_CODE.pattern}|(?P<tag>{_TAG})", re.S)
_PARTS = re.compile(
    r"\{(?:%-?|\{[<%])\s*(?P<ends>/\s*|end)?(?P<name>[\w/-]+)(?P<arguments>.*?)-?[%>]\}\}?", re.S
)
_CLOSER = re.compile(r"\{(?:%-?\s*end|\{[<%]\s*/\s*)([\w/-]+)")
_ONE_WORD = re.compile(r"""\s+["']([\w#@ -]{1,80})["']\s*""")
_SHOW_NOTHING = ("include", "import", "extends", "render", "block", "if", "when", "ref", "relref")
_FOOTNOTE = re.compile(r"^( {0,3}\[\^[^\]\s]{1,50}\]):", re.M)
# Obsidian's id for links to a paragraph, and MkDocs' line that includes a file.
_UNSEEN = re.compile(r" \^(?!\d+$)[\w-]{1,40}$|^[ \t]{0,40}--8<--.*", re.M)
_HIGHLIGHTED = re.compile(
    r"^([ \t]{0,40})\{[{%]<?\s*(?:/\s*|end)?highlight\b.{0,200}\}[ \t]*$", re.M
)
_PLACEHOLDER = re.compile(r"\{\{[\w -]+\}\}")  # As in "Dear {{first name}}", which people do see.
_FILLED_IN_BY_THE_SITE = {
    "files that it includes": re.compile(r"\{(?:%-?|\{[<%])\s*(?:include|file)|--8<--"),
    "values that its site fills in": re.compile(r"(?<![(=\"'])\{\{[\w -]{1,60}\.\w"),
}


def as_html(markdown: str) -> str:
    """Replace template tags, except in code, where they are the subject."""
    markdown = _HIGHLIGHTED.sub(r"\1```", markdown)
    paired, labels = set(_CLOSER.findall(markdown)), list[str]()
    return "".join(
        _replaced(run, paired, labels) if fence is None else _RAW.sub("", run)
        for run, fence in fenced_runs(markdown)
    )


def unread(markdown: str) -> tuple[str, ...]:
    """What the page's site shows, and its file does not hold."""
    prose = "".join(run for run, fence in fenced_runs(markdown) if fence is None)
    prose = INLINE_CODE.sub("", prose)
    return tuple(what for what, tag in _FILLED_IN_BY_THE_SITE.items() if tag.search(prose))


def _replaced(prose: str, paired: Set[str], labels: list[str]) -> str:
    prose = _LINK_TO_TAG.sub(r"\1", _RAW.sub("", prose))
    prose = _FOOTNOTE.sub(r"\n\1", _UNSEEN.sub("", prose))  # Or it would pass for a link's target.

    def replaced(found: re.Match[str]) -> str:
        if found["tag"]:
            return _shown(found["tag"], paired, labels)
        inside = _PARTS.fullmatch(found[0].strip("`"))
        is_a_word = inside and _ONE_WORD.fullmatch(inside["arguments"])
        word = _shown(inside[0], paired, []) if inside and is_a_word else ""
        return f"`{word}`" if word and "<" not in word else found[0]

    return _CODE_OR_TAG.sub(replaced, prose)


def _shown(tag: str, paired: Set[str], labels: list[str]) -> str:
    """`labels` are those of the tabs to come, where one tag has listed them all."""
    if not (parts := _PARTS.fullmatch(tag)):
        return tag if _PLACEHOLDER.fullmatch(tag) else ""
    name, given = parts["name"], containers.arguments(parts["arguments"])
    if name == "tabs":
        labels[:] = filter(None, map(str.strip, given.get("items", "").split(",")))
    elif name == "tab" and labels and not parts["ends"]:
        given.setdefault("label", labels.pop(0))
    if name in paired and containers.is_one(name):
        return containers.CLOSING if parts["ends"] else containers.opening(name, given)
    if parts["ends"] or name.startswith(_SHOW_NOTHING):
        return ""
    if name == "embed" and "url" in given:
        return f"<{given['url']}>"
    if name in paired and not containers.title_in(given):
        return ""
    # A tag such as {% user "ana" %} stands for its one word, and the sentence needs that word.
    if word := _ONE_WORD.fullmatch(parts["arguments"]):
        return f"#{word[1].lstrip('#')}" if "channel" in name else word[1]
    said = given.get("", "") if containers.is_one(name) else ""
    return given.get("title") or given.get("caption") or given.get("text") or said
