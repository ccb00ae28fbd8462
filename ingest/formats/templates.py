"""Take the tags of Liquid, Jinja and Hugo out of a page, and leave its sentences readable."""

import re

from knowledge.text.markup import INLINE_CODE, fenced_runs

_TAG = r"(?:\{%.{0,600}?%\}|(?<!\$)\{\{.{0,600}?\}\}|\{:[^{}#\n]{0,200}\})"
_RAW = re.compile(r"\{%-?\s*(?:end)?raw\s*-?%\}")
_LINK_TO_TAG = re.compile(rf"\[([^\[\]]{{0,500}})\]\([^()\s]{{0,200}}?{_TAG}[^()]{{0,200}}\)", re.S)
_CODE_OR_TAG = re.compile(rf"{INLINE_CODE.pattern}|(?P<tag>{_TAG})", re.S)
# A tag such as {% user "ana" %} stands for its one word, and the sentence needs that word.
_SHORTCODE = re.compile(
    r"""\{%-?\s*(?!include|import|extends|render|block|if|when)(\w+)\s+["']([\w#@ -]{1,80})["']"""
    r"\s*-?%\}"
)


def without_tags(markdown: str) -> str:
    """Remove template tags, except in code, where they are the subject."""
    return "".join(
        _stripped(run) if fence is None else _RAW.sub("", run)
        for run, fence in fenced_runs(markdown)
    )


def _stripped(prose: str) -> str:
    prose = _LINK_TO_TAG.sub(r"\1", _RAW.sub("", prose))
    prose = _SHORTCODE.sub(_shortcode, prose)
    return _CODE_OR_TAG.sub(lambda match: "" if match["tag"] else match[0], prose)


def _shortcode(match: re.Match[str]) -> str:
    name, word = match.groups()
    return f"#{word.lstrip('#')}" if "channel" in name else word
