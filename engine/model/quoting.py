"""Which of an example's phrases a caption may repeat. A writer's liking for one would put it all over a folder."""

import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from engine.model.english import ARTICLES, FUNCTION_WORDS, word_runs, words_of

LOTS = 14  # a writer does not always take the phrase that it may
PAIR_LOTS = 4

Phrases = set[tuple[str, ...]]


class Quoting:
    """What a single example of several says is lent to a few captions, by lot."""

    def __init__(self, examples: Sequence[str]) -> None:
        self._examples, several = examples, len(examples) > 2
        runs = Counter(run for text in examples for run in word_runs(text))
        pairs = Counter(pair for text in examples for pair in telling_pairs(text))
        self.said_once = {run for run, count in runs.items() if count == 1 and several}
        self.refrains = runs.keys() - self.said_once
        self._paired_once = {pair for pair, count in pairs.items() if count == 1 and several}

    def unlent_runs(self, plain: str) -> Phrases:
        lot = _lot(plain, LOTS)
        lent = word_runs(self._examples[lot]) if lot < len(self._examples) else set()
        return self.said_once - word_runs(plain) - lent

    def unlent_pairs(self, plain: str) -> Phrases:
        return {pair for pair in self._paired_once - telling_pairs(plain) if _lot(f"{plain} {pair}", PAIR_LOTS)}


def telling_pairs(text: str) -> Phrases:
    pairs = pairwise(words_of(text))
    return {pair for pair in pairs if ARTICLES.isdisjoint(pair) and not FUNCTION_WORDS.issuperset(pair)}


def _lot(key: str, lots: int) -> int:
    return zlib.crc32(key.encode(errors="replace")) % lots
