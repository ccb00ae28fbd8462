"""The chance that a question asks what a verified answer answers.

`python -m bench.verified fit` fits the weights, for MiniLM and MPNet together.
"""

import math
import re
from difflib import SequenceMatcher

from knowledge.models.local import LocalEntailment
from knowledge.search import fitted
from knowledge.text import keywords
from knowledge.text.markup import plain

BY_VECTORS = {"question": 11.8, "whole": 9.91, "swap": -4.12, "words": -2.17, "constant": -10.18}
"""`question` and `whole` are cosines: with the saved question, and with that and its answer."""
WITH_ENTAILMENT = {
    "question": 7.84,
    "whole": 9.7,
    "swap": -3.75,
    "words": -1.24,
    "entails": 0.51,
    "contradicts": -0.44,
    "constant": -7.72,
}
"""To an embedder, paternity and maternity leave are nearly the same. To this model they are not."""

_EMBEDDED = 400  # In characters. The rest of a long answer would drown its question.
_SAME_SENTENCE = 0.8
_PARTICULAR = re.compile(r"\b\d+\b|(?<=[\w,] )[A-Z]\w+")  # A number, or a name inside a sentence.


def chance(signals: fitted.Signals) -> float:
    return fitted.chance(WITH_ENTAILMENT if "entails" in signals else BY_VECTORS, signals)


def as_embedded(question: str, text: str) -> str:
    return f"{question}\n{plain(text)[:_EMBEDDED]}"


def word_signals(asked: str, question: str, text: str) -> dict[str, float]:
    """What counts against a high cosine: that it comes from shared words, or a shared sentence."""
    theirs, ours = set(keywords.terms(asked)), set(keywords.terms(question))
    is_swapped = bool(ours - theirs and theirs - ours - set(keywords.terms(text)))
    sameness = SequenceMatcher(None, _words(asked), _words(question)).ratio()
    return {"swap": sameness * is_swapped, "words": len(theirs & ours) / max(len(ours), 1)}


async def entailment_signals(model: LocalEntailment, asked: str, question: str) -> dict[str, float]:
    """Whether each question follows from the other, or rules it out, as logarithms of chances."""
    both = [await model.chances(asked, question), await model.chances(question, asked)]
    return {
        "entails": sum(math.log(each[1] + 1e-6) for each in both) / 2,
        "contradicts": max(math.log(each[0] + 1e-6) for each in both),
    }


def is_the_same(asked: str, question: str) -> bool:
    return _words(asked) == _words(question)


def has_another_code(asked: str, saved: str) -> bool:
    """No model tells ERR_LOCK_17 from ERR_LOCK_42."""
    return bool(keywords.identifiers(asked) - set(keywords.words(saved)))


def has_another_name(asked: str, question: str, text: str) -> bool:
    """True if another name or number stands in the place of the saved question's."""
    theirs, ours = (
        set(keywords.terms(" ".join(_PARTICULAR.findall(e)))) for e in (asked, question)
    )
    # A name that is typed in lower case shows only by the sentence around it.
    is_swapped = word_signals(asked, question, text)["swap"] >= _SAME_SENTENCE
    is_named = theirs - {*keywords.terms(f"{question} {text}")}
    return bool(ours - {*keywords.terms(asked)} and (is_named or is_swapped))


def is_broader(asked: str, question: str) -> bool:
    """True if it only leaves out words, such as the "for contractors" that the answer holds for."""
    return set(keywords.terms(asked)) < set(keywords.terms(question))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", keywords.fold(text))
