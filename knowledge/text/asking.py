"""What a message asks, where it is no plain question: an e-mail, an order, or a mishap."""

import re
from itertools import dropwhile

from knowledge.text import english, keywords, small_talk
from knowledge.text.markup import sentences

_QUOTED = re.compile(
    r"^(?:>|On .{5,200}wrote:|-{2,} ?(?:Original|Forwarded) message|From: .*\n(?:Sent|Date|To): )",
    re.I | re.M,
)
_SALUTE = re.compile(r"\A(?:hi|hello|hey|dear)\b[^\n?]{0,30}\n", re.I)
_SIGN_OFF = re.compile(
    r"\n(?:(?:kind|best|warm|many)? ?(?:regards|wishes|thanks)|best|cheers|sincerely|--)"
    r"\W*\n[^?]*\Z",
    re.I,
)
_BY_THE_WAY = re.compile(
    r"^[^?]*\b(?:thing|question|note|topic|unrelated)\w*[:,–—-] (?=[^?]*\?)", re.I
)
_ORDER = re.compile(
    r"(?P<polite>(?:please|pls|(?:can|could|would|will) (?:you|u)(?: please)?"
    r"|i (?:need|want|would like) you to) )?"
    r"(?P<deed>(?P<verb>[a-z]+) .+?)(?P<for_me> for me)?(?:,? (?:please|pls))?[.?!]*",
    re.I,
)
_DEEDS = frozenset(
    """
    reset unlock book reserve order buy cancel approve submit file raise log create open grant
    change update add remove delete renew extend schedule set install register enrol enroll sign
    put request assign move replace fix restore reimburse send email get give swap arrange make
    close transfer upgrade print enable disable activate rebook reschedule issue claim report
    """.split()  # noqa: SIM905
)
_ASKS_FOR_WORDS = re.compile(
    r"(?:get|give|send|email|update)(?: me)? (?!.*\b(?:access|new|licen[cs]e|account|my)\b)", re.I
)
_MISHAP = re.compile(r"(?:i|i['’]ve|my|someone|somebody|we)\b[^?]{8,150}", re.I)
_HAS_HAPPENED = re.compile(
    r"\b(?:\w{3,}ed(?<!need)|lost|left|broke|broken|stole|stolen|sent|gave|forgot|fell|got|spilt)\b",
    re.I,
)
_ASKS = re.compile(r"\b(?:what|how|who|where|when|which|why|can i|should i|do i)\b", re.I)


def own_words(message: str) -> str:
    """Without the exchange that is quoted below a question, or an e-mail's greeting and signature.

    "What does this mean?" is nothing without its quote, and so keeps it.
    """
    quoted = _QUOTED.search(message)
    own = message[: quoted.start()] if quoted else message
    own = _BY_THE_WAY.sub("", _SIGN_OFF.sub("", _SALUTE.sub("", f"{own}\n")).strip())
    own = "".join(dropwhile(small_talk.is_pleasantry, sentences(own)))
    subject = len(set(keywords.terms(own)))
    is_enough = "?" in own and subject >= (4 if english.points_back(own) else 2)
    return own if is_enough else message


def deed_in(message: str) -> str:
    """What the bot is told to do, as in "reset my password". Empty for any other message."""
    match = _ORDER.fullmatch(message.strip())
    if not match or match["verb"].lower() not in _DEEDS:
        return ""
    if _ASKS_FOR_WORDS.match(match["deed"]) or _ASKS.search(message):
        return ""
    is_personal = re.search(r"\b(?:my|me)\b", match["deed"], re.I)
    return match["deed"] if is_personal or match["polite"] or match["for_me"] else ""


def as_a_question(message: str) -> str:
    """A reranker has only ever seen questions."""
    if deed := deed_in(message):
        verb, _, rest = deed.partition(" ")
        return f"How do I {verb.lower()} {rest.removeprefix('me ')}?"
    if _MISHAP.fullmatch(message) and _HAS_HAPPENED.search(message) and not _ASKS.search(message):
        return f"{message.rstrip('.! ')}. What should I do?"
    return message
