"""Noticing examples that show no style, because they read like plain captions. It needs no model."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import regex

from engine.model.english import singular, words_of

TELLING_WORDS = Path(__file__).with_name("telling_words.txt")  # made by `python -m training.telling_words`
PLAIN_SHARE = 0.7
FEWEST_WORDS = 3

_ONE_BARE_SENTENCE = regex.compile(r"[\p{L}\d ,'’-]+\.?")


def seems_plain(examples: Sequence[str]) -> bool:
    """True when most examples have no word, mark or opening that a plain caption would lack."""
    sample = examples[:: len(examples) // 200 + 1]
    return sum(map(_is_plain, sample)) >= PLAIN_SHARE * len(sample) and not _share_a_formula(sample)


def _is_plain(example: str) -> bool:
    words = words_of(example)
    if len(words) < FEWEST_WORDS or not _ONE_BARE_SENTENCE.fullmatch(example) or example.isupper() or example.istitle():
        return False
    return _telling_words().isdisjoint(map(singular, words))


def _share_a_formula(examples: Sequence[str]) -> bool:
    """Whether all open or all close with the same words, as a house format does."""
    worded = [words_of(example) for example in examples]
    ends = ({tuple(words[part]) for words in worded} for part in (slice(2), slice(-2, None)))
    return len(examples) > 1 and any(len(found) == 1 for found in ends)


@cache
def _telling_words() -> frozenset[str]:
    return frozenset(TELLING_WORDS.read_text(encoding="utf-8").split())
