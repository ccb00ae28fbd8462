"""Tell what a message means, from its likeness to a few examples. Doubt makes it a question.

It is a ridge regression on the examples' vectors and words, worked out anew for each embedder. The
numbers were tuned on bench/data/intents_tuning.tsv and the dxw and meltano sets, and
`python -m bench.intents` scores them on others.
"""

from collections import defaultdict
from functools import cache

import numpy as np

from bot.answer.intents import examples
from bot.answer.intents.examples import INTENTS
from bot.answer.schemas import Intent
from knowledge.models import Vector
from knowledge.text import keywords

SURE = 0.4
"""The score from which a message is not a question."""
_SHARE_OF_WORDS = 0.3  # Vectors go mostly by the subject, and the intent lies in the small words.
_RIDGE = 0.3
_SOME_WORDS, _FOR_NO_WORDS = 0.15, 0.25  # If its words alone do not suggest an intent, that costs.
# A message that brings words of its own is probably asking about them. So each term that an
# intent's examples lack counts against it, apart from the first few where it takes a subject.
_PER_FOREIGN_TERM, _IN_A_COMMAND, _TERMS_OF_A_SUBJECT = 0.07, 0.2, 2
_COMMAND, _LONGEST_COMMAND = INTENTS.index("command"), 6  # In words.


class Classifier:
    """Scores messages for one embedder, from that embedder's vectors of the examples."""

    def __init__(self, vectors: Vector) -> None:
        every = examples.every()
        self._mean = vectors.mean(axis=0)
        self._usual_question = vectors[[each.intent == "question" for each in every]].mean(axis=0)
        self._vectors = _unit(vectors - self._mean)
        likeness = _mixed(self._vectors @ self._vectors.T, _words_in_common())
        self._weights = _fitted(likeness)

    def intent_of(self, text: str, vector: Vector, least: float = SURE) -> Intent:
        terms, scores = set(keywords.terms(text)), self._likeness(text, vector) @ self._weights
        by_words = _words_shared_with(text) @ _weights_of_the_words()
        scores[by_words < _SOME_WORDS] -= _FOR_NO_WORDS
        for n, intent in enumerate(INTENTS):
            free = _TERMS_OF_A_SUBJECT if examples.has_subject(intent) else 0
            cost = _IN_A_COMMAND if n == _COMMAND else _PER_FOREIGN_TERM
            scores[n] -= cost * max(len(terms - examples.frame(intent)) - free, 0)
        if len(text.split()) > _LONGEST_COMMAND:
            scores[_COMMAND] = 0
        return INTENTS[int(scores.argmax())] if scores.max() > least else "question"

    def command_like(self, text: str, vector: Vector) -> str:
        """The name of the command whose example is nearest."""
        pairs = zip(self._likeness(text, vector), examples.every(), strict=True)
        return max((score, each.command) for score, each in pairs if each.command)[1]

    def cosine(self, one: Vector, other: Vector) -> float:
        """Of what sets two texts apart from the usual question.

        Embedders differ widely in their plain cosines, and much less in these.
        """
        return float(_unit(one - self._usual_question) @ _unit(other - self._usual_question))

    def _likeness(self, text: str, vector: Vector) -> Vector:
        return _mixed(self._vectors @ _unit(vector - self._mean), _words_shared_with(text))


def _fitted(likeness: Vector) -> Vector:
    """From the examples' likeness to each other, how much each speaks for each intent."""
    wanted = np.array(
        [[e.intent == name != "question" for name in INTENTS] for e in examples.every()]
    )
    return np.linalg.solve(likeness + _RIDGE * np.eye(len(wanted)), wanted * 1.0).astype(np.float32)


@cache
def _weights_of_the_words() -> Vector:
    return _fitted(_words_in_common())


def _mixed(by_vectors: Vector, by_words: Vector) -> Vector:
    return (1 - _SHARE_OF_WORDS) * by_vectors + _SHARE_OF_WORDS * by_words


def _unit(vectors: Vector) -> Vector:
    scaled: Vector = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def _words_shared_with(text: str) -> Vector:
    """For each example, the cosine of its set of words and the text's."""
    own, (holding, sizes) = examples.word_pairs(text), _word_index()
    shared = np.zeros(len(sizes), np.float32)
    for each in own:
        shared[holding.get(each, [])] += 1
    shared /= np.sqrt(sizes * max(len(own), 1))
    return shared


@cache
def _word_index() -> tuple[dict[tuple[str, ...], list[int]], Vector]:
    """By word or pair, the examples that hold it. Also how many each example holds."""
    holding, sizes = defaultdict(list), []
    for n, example in enumerate(examples.every()):
        sizes.append(len(pairs := examples.word_pairs(example.text)))
        for each in pairs:
            holding[each].append(n)
    return dict(holding), np.array(sizes, np.float32)


@cache
def _words_in_common() -> Vector:
    return np.array([_words_shared_with(each.text) for each in examples.every()])
