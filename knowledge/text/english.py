"""English words that carry no subject, and when such a word is a name after all."""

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

_ACRONYM = re.compile(r"\b(?!AM\b)[A-Z]{2,3}\b")
_MONTH_OR_PERSON = re.compile(r"(?<=[\w,] )(?:May|Will|Don)\b(?! I\b|['’]t)|\bMay(?= \d)")


def stop_words(text: str) -> frozenset[str]:
    """The function words, less those that this text writes as names: IT, US, WHO, May."""
    is_shouted = text.isupper() and " " in text.strip()
    names = [] if is_shouted else [*_ACRONYM.findall(text), *_MONTH_OR_PERSON.findall(text)]
    return FUNCTION_WORDS.difference(map(str.lower, names)) if names else FUNCTION_WORDS
