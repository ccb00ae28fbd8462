"""What a site may serve in place of a page: a pointer, a sign-in form, or a script's shell."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.formats.html.looks import Looks
from knowledge.text.markup import plain

_REFRESH = re.compile(r"(?i)\s*(\d{1,9})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)")
_LONGEST_WAIT = 30  # Seconds. A later refresh ends a session, and moves no page.
_SIGN_IN = re.compile(
    r"(?i)(?:.* [-–|:] )?(?:please )?(?:sign|log)[ -]?[io]n(?: (?:to|with|[-–|:]) .*)?"
)
_WORDS_AROUND_A_FORM = 100
_MOUNTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root"
_PLACEHOLDER = re.compile(
    r"(?i)(?:loading|please wait)(?: \w+){0,3}\W*|(?:\w+ ){0,2}\w+ ?(?:…|\.\.\.)"
    r"|.{0,80}\b(?:enable|requires?|needs?) javascript\b.{0,80}"
)


def refresh_target(tree: LexborHTMLParser) -> str:
    for each in tree.css("meta[http-equiv=refresh i]:not(noscript meta)"):
        found = _REFRESH.match(each.attrs.get("content") or "")
        if found and int(found[1]) <= _LONGEST_WAIT:
            return found[2].strip()
    return ""


def is_sign_in(content: LexborNode, looks: Looks, title: str, markdown: str) -> bool:
    """A page with more to say may have such a form too, and so may one on how to sign in."""
    fields = "input[type=password i]"
    if _SIGN_IN.fullmatch(title):  # Single sign-on asks for an address first, or for nothing.
        fields = "form input:not([type=search i], [name=q]), form button"
    has_form = any(map(looks.is_displayed, content.css(fields)))
    return has_form and len(plain(markdown[:10_000]).split()) <= _WORDS_AROUND_A_FORM


def is_a_shell(tree: LexborHTMLParser, paragraphs: list[str]) -> bool:
    """True if it has scripts, and says nothing but that they are at work."""
    if not tree.css_first("script") or not all(map(_PLACEHOLDER.fullmatch, paragraphs)):
        return False
    return bool(paragraphs or tree.css_first(_MOUNTS))
