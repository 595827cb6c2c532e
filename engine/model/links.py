"""Which words follow one another in the training captions. Nonsense is often a new link: "swinging a slide"."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from engine.model.english import ARTICLES, COLORS, FUNCTION_WORDS, NUMBERS, singular, words_of

BITS = 1 << 23
LEAST_USES = 2  # in people's captions, which have slips
COUNTABLE = 5  # how many times as often such a noun opens a caption with "a" as without
_UNSAID = ARTICLES | NUMBERS | {"is", "are", "that", "his", "her", "its", "their", "some"}


def last_link(before: Sequence[str]) -> list[str]:
    """The latest content word, and the prepositions and conjunctions since. Empty at the start of a caption."""
    link: list[str] = []
    for unit in reversed(before):
        if unit not in _UNSAID:
            link.insert(0, singular(unit))
            if unit not in FUNCTION_WORDS:
                return link if unit[0].isalnum() else []
    return []


def _bit(words: Iterable[str]) -> int:
    return zlib.crc32(" ".join(words).encode(errors="replace")) % BITS


def opening_noun(words: Sequence[str]) -> str | None:
    """The first word, if the next shows that it is no modifier."""
    if len(words) < 2 or words[0] in COLORS or words[1] == "and" or singular(words[0]) != words[0]:
        return None
    return words[0] if words[1] in FUNCTION_WORDS or words[1].endswith("ing") else None


@dataclass(frozen=True)
class Links:
    """One bit for each link, and for each noun that needs an article."""

    bits: bytes

    @classmethod
    def of(cls, trusted: Iterable[str], others: Iterable[str]) -> "Links":
        uses: Counter[int] = Counter()
        openings: Counter[tuple[bool, str | None]] = Counter()
        for texts, weight in ((trusted, LEAST_USES), (others, 1)):
            for words in map(words_of, texts):
                has_article = words[:1] in (["a"], ["an"])
                openings[has_article, opening_noun(words[has_article:])] += 1
                for at, word in enumerate(words):
                    if word not in FUNCTION_WORDS and (link := last_link(words[:at])):
                        uses[_bit([*link, singular(word)])] += weight
        marks = np.zeros(BITS, bool)
        marks[[bit for bit, count in uses.items() if count >= LEAST_USES]] = True
        for (has_article, noun), count in openings.items():
            if has_article and noun and count >= COUNTABLE * (1 + openings[False, noun]):
                marks[_bit(["a", noun])] = True
        return cls(np.packbits(marks, bitorder="little").tobytes())

    @classmethod
    def from_bytes(cls, data: bytes) -> "Links":
        return cls(zlib.decompress(data))

    def to_bytes(self) -> bytes:
        return zlib.compress(self.bits, 9)

    def has(self, words: Iterable[str]) -> bool:
        bit = _bit(words)
        return bool(self.bits[bit >> 3] >> (bit & 7) & 1)

    def needs_article(self, noun: str) -> bool:
        return self.has(["a", noun])
