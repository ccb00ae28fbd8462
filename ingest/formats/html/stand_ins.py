"""What a site may serve in place of a page: a pointer, a sign-in form, or a script's shell."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.formats.html.looks import Looks
from knowledge.text.markup import plain

_REFRESH = re.compile(r"(?i)\s*(\d{1,9})[\d.]*\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)")
_LONGEST_WAIT = 30  # Seconds. A later refresh ends a session, and moves no page.
SIGN_IN_ADDRESS = re.compile(
    r"(?i)(?:^|[/.])(?:log-?[io]n|sign[-_]?[io]n|sso|saml2?|oauth2?|auth|authorize|okta)(?:$|[/.?])"
)
_TITLE = re.compile(
    r"(?i)(?:.* [-–|:] )?(?:please )?(?:sign|log)[ -]?[io]n(?: (?:to|with|[-–|:]) .*)?"
)
_REQUEST = re.compile(
    r"(?i)please (?:sign|log) ?[io]n|(?:sign|log) ?[io]n to (?:continue|view|see|access)"
    r"|your session (?:has )?(?:expired|timed out)|must be (?:signed|logged) in"
    r"|enter your (?:work |company )?e-?mail"
)
_SENT_ON = re.compile(r"location(?:\.href|\.replace|\.assign)? ?[=(] ?['\"]([^'\"]{1,500})")
_WORDS_AROUND_A_FORM, _WORDS_OF_A_REQUEST = 100, 30
_MOUNTS = "#root, #app, #__next, #__nuxt, #___gatsby, app-root"
_PLACEHOLDER = re.compile(
    r"(?i)(?:(?:loading|please wait)\W*){1,2}|(?:\w+ ){0,2}\w+ ?(?:…|\.\.\.)"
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

    def shown(selector: str) -> list[LexborNode]:
        return list(filter(looks.is_displayed, content.css(selector)))

    text = plain(markdown[:10_000])
    if (words := len(text.split())) > _WORDS_AROUND_A_FORM:
        return False
    is_asked = _TITLE.fullmatch(title) or (words <= _WORDS_OF_A_REQUEST and _REQUEST.search(text))
    if len(shown("input[type=password i]")) == 1:  # To change one takes more, and no name.
        return bool(is_asked or shown("input:is([type=text i], [type=email i], :not([type]))"))
    if content.css_first("input[name=SAMLRequest]"):
        return True
    if not words and not content.css_first(_MOUNTS):  # A script may send the browser on.
        targets = _SENT_ON.findall(" ".join(e.text() for e in content.parser.css("script")))
        return any(map(SIGN_IN_ADDRESS.search, targets))
    links = (each.attrs.get("href") or "" for each in shown("a[href]"))
    has_a_form = shown("form input:not([type=search i], [name=q]), form button")
    has_a_link = words <= _WORDS_OF_A_REQUEST and any(map(SIGN_IN_ADDRESS.search, links))
    return bool(is_asked and (has_a_form or has_a_link))


def is_a_shell(tree: LexborHTMLParser, paragraphs: list[str]) -> bool:
    """True if it has scripts, and says nothing but that they are at work."""
    if not tree.css_first("script") or not all(map(_PLACEHOLDER.fullmatch, paragraphs)):
        return False
    return bool(paragraphs or tree.css_first(_MOUNTS))
