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
_PER_FOREIGN_TERM = 0.05  # A message that brings many words of its own is asking about them.
_COMMAND, _LONGEST_COMMAND = INTENTS.index("command"), 6
_FREE_TERMS = {True: 3, False: 1}  # By whether the intent takes a subject.


class Classifier:
    """Scores messages for one embedder, from that embedder's vectors of the examples."""

    def __init__(self, vectors: Vector) -> None:
        every = examples.every()
        self._mean = vectors.mean(axis=0)
        self._usual_question = vectors[[each.intent == "question" for each in every]].mean(axis=0)
        self._vectors = _unit(vectors - self._mean)
        likeness = _mixed(self._vectors @ self._vectors.T, _words_in_common())
        wanted = np.array([[each.intent == n != "question" for n in INTENTS] for each in every])
        self._weights = np.linalg.solve(likeness + _RIDGE * np.eye(len(every)), wanted * 1.0)

    def intent_of(self, text: str, vector: Vector, least: float = SURE) -> Intent:
        terms = set(keywords.terms(text))
        foreign = [
            len(terms - examples.frame(each)) - _FREE_TERMS[examples.has_subject(each)]
            for each in INTENTS
        ]
        scores = self._likeness(text, vector) @ self._weights
        scores -= _PER_FOREIGN_TERM * np.maximum(foreign, 0)
        # A command is a few words. "How do I add a source in Grafana?" only resembles one.
        if foreign[_COMMAND] > 0 or len(text.split()) > _LONGEST_COMMAND:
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
