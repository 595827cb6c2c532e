"""A trigram language model, for ADS-Cap's measure of how fluent a caption is in its style."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from statistics import fmean

from training.evaluation.metrics import words

START, END = "<s>", "</s>"

Context = tuple[str, ...]


class TrigramModel:
    """Interpolated Witten-Bell smoothing, which has nothing to tune. All unseen words are one more word."""

    def __init__(self, sentences: Iterable[str]) -> None:
        self._followers: dict[Context, Counter[str]] = {(): Counter()}
        for context, word in _trigrams(sentences):
            for shorter in _endings(context):
                self._followers.setdefault(shorter, Counter())[word] += 1
        self._totals = {context: followers.total() for context, followers in self._followers.items()}

    def probability(self, context: Context, word: str) -> float:
        probability = 1 / (len(self._followers[()]) + 1)
        for shorter in _endings(context):
            if followers := self._followers.get(shorter):
                kinds = len(followers)
                probability = (followers[word] + kinds * probability) / (self._totals[shorter] + kinds)
        return probability

    def perplexity(self, sentences: Iterable[str]) -> float:
        """Per word, over all the sentences; the end of each counts as a word."""
        return math.exp(-fmean(math.log(self.probability(context, word)) for context, word in _trigrams(sentences)))


def _trigrams(sentences: Iterable[str]) -> Iterator[tuple[Context, str]]:
    for sentence in sentences:
        run = [START, START, *words(sentence), END]
        for end in range(2, len(run)):
            yield (run[end - 2], run[end - 1]), run[end]


def _endings(context: Context) -> tuple[Context, ...]:
    return (), context[1:], context
