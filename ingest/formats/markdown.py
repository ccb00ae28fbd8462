"""Markdown as site generators keep it: with front matter, template tags and some HTML."""

import html
import re
from collections.abc import Callable
from typing import Any

import yaml

from ingest.formats import Page, timestamp
from ingest.formats.templates import without_tags
from ingest.formats.text import decode
from knowledge.text.markup import INLINE_CODE, LINK, fenced_runs

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(.*?\n)??(?:\1|\.\.\.)[ \t]*(?:\n|$)", re.S)
_DATE_KEYS = ("updated", "last_updated", "last_modified_at", "lastmod", "modified", "date")
_DEFINITION = re.compile(r"^ {0,3}\[([^\]\n^]{1,200})\]:[ \t]*\n?[ \t]*<?([^\s>]+)>?.*$", re.M)
_REFERENCE = re.compile(r"\[([^\[\]]{1,500})\](?:\[([^\[\]]{0,200})\])?(?![(:])")
_TABLE = re.compile(r"<table\b(?:(?!<table\b).)*?</table>", re.S | re.I)
_HEADING = re.compile(r"[ \t]{0,40}<h([1-6])\b[^>]{0,500}>(.{0,900}?)</h\1>", re.S | re.I)
_ANCHOR = re.compile(r"""<a\s[^>]{0,500}?href=["']([^"']*)["'][^>]*>(.{0,900}?)</a>""", re.S | re.I)
# Only HTML's own tags: <your-name> in an instruction is text.
_TAG = re.compile(
    r"(^[ \t]+)?</?(a|abbr|b|blockquote|br|button|center|code|details|div|em|figcaption|figure|font"
    r"|hr|i|iframe|img|kbd|li|mark|ol|p|section|small|span|strong|sub|summary|sup|svg|u|ul|video)"
    r"(?:\s[^<>]{0,2000})?/?>",
    re.I | re.M,
)
# Whichever starts first wins, so code may show a comment and a comment may hold code.
_CODE_OR_HIDDEN = re.compile(
    rf"(?P<code>{INLINE_CODE.pattern}"
    r"|^[ \t]*(?P<fence>```|~~~)(?s:.*?)(?:^[ \t]*(?P=fence)|\Z))"
    r"|(?s:<!--.*?(?:-->|\Z)|<(?P<tag>script|style)\b.*?(?:</(?P=tag)>|\Z))"
    r"|(?s:\{%-?\s*comment\b.*?(?:\{%-?\s*endcomment\s*-?%\}|\Z))",
    re.M,
)


def parse(data: bytes) -> Page:
    facts, body = _front_matter(decode(data))
    body = _CODE_OR_HIDDEN.sub(lambda match: match["code"] or "", body)
    body = without_tags(body)
    targets = {name.casefold(): url for name, url in _DEFINITION.findall(body)}
    return Page(
        markdown=_outside_code(body, lambda prose: _without_html(_inline_links(prose, targets))),
        title=without_tags(_text(facts.get("title"))).strip(),
        author=_text(facts.get("owner") or facts.get("author")),
        updated_at=next(filter(None, (timestamp(facts.get(key)) for key in _DATE_KEYS)), None),
        is_deprecated=_is_deprecated(facts),
        labels=_aliases(facts),
    )


def _aliases(facts: dict[str, Any]) -> tuple[str, ...]:
    """Obsidian's are other names. Hugo's are old addresses, which nobody asks by."""
    given = facts.get("aliases") or facts.get("alias") or ()
    names = given.strip("[]").split(",") if isinstance(given, str) else given
    return tuple(name for each in names if (name := _text(each).strip("\"'")) and "/" not in name)


def _is_deprecated(facts: dict[str, Any]) -> bool:
    said = f"{facts.get('status')} {facts.get('tags')} {facts.get('labels')}".lower()
    is_flagged = str(facts.get("deprecated") or "no").lower() not in ("no", "false")
    return is_flagged or bool(re.search(r"\b(deprecated|obsolete|superseded|archived)\b", said))


def _front_matter(text: str) -> tuple[dict[str, Any], str]:
    match = _FRONT_MATTER.match(text)
    if not match:
        return {}, text
    written = match[2] or ""
    try:
        facts = yaml.load(written, yaml.BaseLoader) if match[1] == "---" else None
    except (yaml.YAMLError, RecursionError):
        facts = None
    if not isinstance(facts, dict):  # TOML, or YAML as people write it: `title: Leave: the rules`.
        pairs = re.findall(r"^(\w+)[ \t]*[:=][ \t]*(.*)$", written, re.M)
        facts = {key: value.strip("\"' ") for key, value in pairs}
    if written.strip() and not facts:  # Two rules with prose between them.
        return {}, text
    return {str(key).lower(): value for key, value in facts.items()}, text[match.end() :]


def _text(value: object) -> str:
    return " ".join(value.split()) if isinstance(value, str) else ""


def _outside_code(markdown: str, change: Callable[[str], str]) -> str:
    hidden: list[str] = []

    def hide(code: str) -> str:
        hidden.append(code)
        return f"\x01{len(hidden) - 1}\x02"  # Decoding has removed every control character.

    prose = "".join(
        INLINE_CODE.sub(lambda code: hide(code[0]), run)
        if fence is None
        else hide(run[:-1]) + run[-1]
        for run, fence in fenced_runs(markdown)
    )
    return re.sub("\x01(\\d+)\x02", lambda mark: hidden[int(mark[1])], change(prose))


def _inline_links(prose: str, targets: dict[str, str]) -> str:
    """A passage is read without the rest of its page, so each link must carry its own target."""

    def resolved(match: re.Match[str]) -> str:
        url = targets.get(" ".join((match[2] or match[1]).split()).casefold())
        return f"[{match[1]}]({url})" if url else match[0]

    prose = _REFERENCE.sub(resolved, _DEFINITION.sub("", prose)) if targets else prose
    return LINK.sub(lambda link: "" if link["image"] else link[0], prose)


def _without_html(prose: str) -> str:
    def table(match: re.Match[str]) -> str:
        from ingest.formats.html import read, to_markdown

        return f"\n\n{to_markdown(read(match[0]))}\n\n"

    def tag(match: re.Match[str]) -> str:
        name, closes = match[2].lower(), "</" in match[0]
        if name == "li" and not closes:
            return "\n- "
        return " " if name in ("br", "p", "div") and not match[1] else ""

    prose = _TABLE.sub(table, prose)
    prose = _ANCHOR.sub(lambda a: f"[{' '.join(a[2].split())}]({a[1].replace(' ', '%20')})", prose)
    prose = _HEADING.sub(lambda h: f"\n\n{'#' * int(h[1])} {' '.join(h[2].split())}\n\n", prose)
    return re.sub(r"&#?\w{2,8};", lambda entity: html.unescape(entity[0]), _TAG.sub(tag, prose))
