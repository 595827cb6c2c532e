"""The runs of tokens that the training text has. A small model's thought makes sense while it keeps to them."""

import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.model.english import FUNCTION_WORDS
from engine.model.tokens import WORD_START, Vocabulary

LENGTHS = (2, 3, 4, 5)
BITS = 1 << 23
SLOT = -1  # stands for any run of the plain caption's own content words
Run = tuple[int, ...]


def slot_tokens(vocabulary: Vocabulary, plain: Iterable[int]) -> frozenset[int]:
    bare = {token: vocabulary.pieces[token].lstrip(WORD_START).lower() for token in plain}
    return frozenset(t for t, text in bare.items() if text.isalpha() and text not in FUNCTION_WORDS and text != "s")


def followed(context: Run, token: int, slots: Collection[int]) -> Run:
    """The end of a text, after one more token."""
    if token in slots:
        return context if context[-1:] == (SLOT,) else (*context, SLOT)[-LENGTHS[-1] :]
    return (*context, token)[-LENGTHS[-1] :]


def runs_of(tokens: Iterable[int], slots: Collection[int]) -> set[Run]:
    context: Run = ()
    runs: set[Run] = set()
    for token in tokens:
        context = followed(context, token, slots)
        runs.update(context[-length:] for length in LENGTHS)
    return runs


@lru_cache(maxsize=1 << 16)
def _bit(run: Run) -> int:
    value = len(run)
    for token in run:
        value = (value * 1_000_003 + token) % 2_147_483_647
    return value % BITS


@dataclass(frozen=True)
class PhraseBook:
    """One bit for each run. A run counts only if its shorter ends do too, which makes up for chance collisions."""

    bits: bytes

    @classmethod
    def of(cls, runs: Iterable[Run]) -> "PhraseBook":
        marks = np.zeros(BITS, bool)
        marks[[_bit(run) for run in runs]] = True
        return cls(np.packbits(marks, bitorder="little").tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "PhraseBook":
        return cls(zlib.decompress(data))

    def to_bytes(self) -> bytes:
        return zlib.compress(self.bits)

    def novelty(self, context: Run, given: Collection[Run]) -> float:
        """From 0, if the whole context is known or `given`, to 1, if not even its last two tokens are."""
        for known, length in enumerate(LENGTHS):
            run = context[-length:]
            if run not in given and not (self.bits[(bit := _bit(run)) >> 3] >> (bit & 7)) & 1:
                return 1 - known / len(LENGTHS)
        return 0.0


@dataclass(frozen=True)
class Phrasing:
    """The book as one caption's search reads it."""

    book: PhraseBook
    slots: frozenset[int]
    given: Collection[Run]  # the plain caption's runs and the examples'

    def step(self, context: Run, token: int) -> tuple[Run, float]:
        """The new context, and the token's novelty."""
        after = followed(context, token, self.slots)
        return after, 0.0 if after is context else self.book.novelty(after, self.given)
