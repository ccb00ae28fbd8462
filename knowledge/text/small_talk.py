"""Greetings, thanks and the like: what people say in chat that asks and tells nothing."""

import re

from knowledge.text import keywords

EMOJI = re.compile(r":[\w+'-]+:")

_HELLO = r"hi|hey|hello|hiya|yo|good (?:morning|afternoon|evening)"
_EVERYONE = "there|all|team|folks|everyone|guys"
_THANKS = "thanks thank thankyou thx ty tysm cheers appreciate appreciated appreciating"
_PLEASANT = frozenset(
    """
    ok okay k cool great nice perfect awesome amazing brilliant excellent good got it understood
    noted makes sense sounds i see that s this was is very really so much a lot you u all bot
    helps helped helpful lol haha ah oh wow will do lovely legend
    """.split()  # noqa: SIM905
)
_OPENING = re.compile(
    rf"^(?:(?:{_HELLO}|ok|okay|sorry|btw|please|pls|thanks(?: a lot)?|thank you"
    r"|(?:one |a )?(?:quick|another|dumb|silly) (?:question|q|one))"
    rf"(?: (?:{_EVERYONE}))?(?:[\s,.!:;–—]+|-\s+))+(?=\w.{{5}})",
    re.I,
)
_GREETING = re.compile(rf"\W*(({_HELLO}|there|thanks|please|(i )?(need (some )?)?help)\W*)+", re.I)
_THANKING = re.compile(
    rf"\b({_THANKS.replace(' ', '|')}|danke|merci|gracias|obrigad[oa]|grazie)\b|谢谢|ありがとう",
    re.I,
)
# Whole phrases, since the same words in another order can ask for something.
_WITH_THANKS = re.compile(
    r"\b(for (the|your|that) (quick )?(help|info|answer|reply|link)s?|many|again|anyways?|and|yes"
    r"|no|footnote|mate|(exactly |just )?what i need(ed)?|answer(s|ed) my question|clear|work(s|ed)"
    r"|sorted|schön|sehr|vielen|beaucoup|muchas|mille|ございます|你)\b",
    re.I,
)
TERMS = frozenset(
    keywords.terms(" ".join([_HELLO, _EVERYONE, _THANKS, *_PLEASANT, "sorry please pls fyi"]))
)
"""The terms of all this, for a caller that asks whether a message has any others."""


def without_greeting(question: str) -> str:
    return _OPENING.sub("", question)


def is_greeting(text: str) -> bool:
    return len(text) < 40 and bool(_GREETING.fullmatch(text))


def is_pleasantry(text: str) -> bool:
    """True for thanks and the like, with no word left that could be a subject."""
    rest, thanks = _THANKING.subn(" ", EMOJI.sub("", text))
    rest = _WITH_THANKS.sub(" ", rest) if thanks else rest
    words = set(re.findall(r"[^\W_]+", rest.lower()))
    return words <= _PLEASANT and words != {"it"}
