"""The small words of English: those with no subject, those that point back, and those that ask."""

import re

FUNCTION_WORDS = frozenset(
    """
    a about also am an and any are aren as at be because been being both but by can cannot could
    couldn did didn do does doesn doing don each either for from had has have having he her here
    hers him his how i if im in into is isn it its itself ive just may me might mine must my
    myself of on or our ours shall she should shouldn so some such than that the their theirs them
    then there these they this those to too us very was wasn we were weren what whats when where
    whether which while who whom whose why will with won would wouldn you your yours yourself
    """.split()  # noqa: SIM905
)
NEGATION = re.compile(r"\b(?:no|not|never|cannot|without)\b|n['’]t\b", re.I)

_ACRONYM = re.compile(r"[A-Z](?<!\w.)[A-Z]{1,2}\b(?<!\bAM)")  # An opening \b is far slower.
_MONTH_OR_PERSON = re.compile(r"(?<=[\w,] )(?:May|Will|Don)\b(?! I\b|['’]t)|\bMay(?= \d)")
_POINTS_BACK = re.compile(
    r"\b(it|its|that|this|those|these|they|them|their|one|ones|he|she|same|else"
    r"|(?<!\bis )(?<!\bare )there(?! is\b| are\b|['’]s))\b",
    re.I,
)
_GOES_ON = re.compile(r"(and|but|so|what about|how about|what if)\b(?!.{60})", re.I | re.S)
_ASKING = r"(?:(?:at|by|for|in|to) )?(?:how|what|when|where|who|which|why)|is|are|do|does|can|will"
_OPENS = re.compile(rf"(?:(?:please )?tell me )?(?:{_ASKING})\b", re.I)
_BETWEEN = re.compile(rf"(?:[,;]? and|[?;])(?: and)?(?: also,?)? (?=(?:{_ASKING})\b)", re.I)
_AFTER_A_COMMA = re.compile(rf", (?=(?:{_ASKING})\b)", re.I)
_MOST_QUESTIONS = 3


def stop_words(text: str) -> frozenset[str]:
    """The function words, less those that this text writes as names: IT, US, WHO, May."""
    is_shouted = text.isupper() and " " in text.strip()
    names = [] if is_shouted else _ACRONYM.findall(text)
    if "May" in text or "Will" in text or "Don" in text:
        names += _MONTH_OR_PERSON.findall(text)
    return FUNCTION_WORDS.difference(map(str.lower, names)) if names else FUNCTION_WORDS


def points_back(question: str) -> bool:
    """True if it has a word such as "it" or "that", which may mean something said before."""
    names = FUNCTION_WORDS - stop_words(question)
    return any(word.lower() not in names for word in _POINTS_BACK.findall(question))


def is_yes_or_no(question: str) -> bool:
    return bool(re.match(r"(?:can|do|does|is|are|will|am|should)\b", question, re.I))


def is_about_the_asker(question: str) -> bool:
    return bool(re.search(r"\b(?:i|my|me|we|our)\b", question, re.I))


def goes_on(question: str) -> bool:
    """True for a short question that opens as "and in Berlin?" does."""
    return bool(_GOES_ON.match(question))


def questions_in(text: str) -> list[str]:
    """Split a message that asks several things into its questions. Empty if it asks one.

    "When is payday, and who do I tell about a new account?" gives two.
    """
    *firsts, last = _BETWEEN.split(" ".join(text.split()))
    parts = [*(f"{part}?" for each in firsts for part in _AFTER_A_COMMA.split(each)), last]
    is_several = 1 < len(parts) <= _MOST_QUESTIONS and _OPENS.match(parts[0])
    return parts if is_several and all(map(_has_a_subject, parts)) else []


def _has_a_subject(text: str) -> bool:
    return not stop_words(text).issuperset(re.findall(r"(?<!['’])\b\w+", text.lower()))
