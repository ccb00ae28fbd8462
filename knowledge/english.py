"""Tell English from other languages, by their commonest words.

The default models know only English. A short text may be neither English nor foreign.
"""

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
# Also everyday words of German, Dutch, the Romance or the Nordic languages, so they prove nothing.
_SHARED = frozenset(
    "a also am an are as at be by do don for had have he her i im in is me of on or so to us was "  # noqa: SIM905
    "we will".split()
)
_FOREIGN = frozenset(
    """
    der die das den dem des und ist sind nicht ein eine einen einer von mit zu für auf bei wie wer
    wo wann warum welche welcher welches welchen welchem ich wir wird wurde wurden werden kann gibt
    le la les un une du et est sont dans pour que qui quel quelle combien je nous pas sur avec au
    el los las una es y en por para con cómo cuántos cuál qué dónde se del al il di che della sono
    os um uma não como da em de het een van zijn niet hoe wat ik voor och att är som på hur jag og
    er til ikke hvordan się nie jest jak na ve bir için bu ja ei yang dan untuk
    """.split()  # noqa: SIM905
)
NEGATION = re.compile(r"\b(?:no|not|never|cannot|without)\b|n['’]t\b", re.I)
_LEAST_SHARE = 0.08
_SYMBOL = re.compile(r"^[α-ωµ]$|[α-ωµ][a-z]|[a-z][α-ω]")  # As in "NF-κB" or "5 μm".
_WORD = re.compile(r"[^\W\d_]+")


def _evidence(text: str) -> tuple[int, int]:
    """How many words speak for English, and how many against."""
    found = _WORD.findall(text.lower())
    english = sum(word in FUNCTION_WORDS and word not in _SHARED for word in found)
    marks = [
        word for word in found if word in _FOREIGN or not (word.isascii() or _SYMBOL.search(word))
    ]
    foreign = len(marks)
    # A table of codes holds a stray "de" or "se", and English names a Zoë now and then.
    is_stray = foreign < len(found) * _LEAST_SHARE or (len(found) > 12 and len(set(marks)) < 2)
    return english, 0 if is_stray else foreign


def is_english(text: str) -> bool:
    english, foreign = _evidence(text)
    return english > 0 and english >= foreign


def is_foreign(text: str) -> bool:
    english, foreign = _evidence(text)
    return foreign > english
