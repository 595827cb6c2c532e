"""The words that a caption may be made of."""

from bisect import bisect_left
from collections.abc import Iterable


class Lexicon:
    """Lower-case words, on top of those of another lexicon."""

    def __init__(self, words: Iterable[str], beneath: "Lexicon | None" = None) -> None:
        self._words = frozenset(words)
        self._sorted = sorted(self._words)
        self._beneath = beneath

    def has(self, word: str) -> bool:
        """Any word may also be a possessive or a hashtag."""
        return self._has(word) or self._has(word.removesuffix("'s").removesuffix("'").removeprefix("#"))

    def begins(self, start: str) -> bool:
        return self._begins(start) or self._begins(start.removeprefix("#")) or self.has(start)

    def _has(self, word: str) -> bool:
        return word in self._words or (self._beneath is not None and self._beneath._has(word))

    def _begins(self, start: str) -> bool:
        at = bisect_left(self._sorted, start)
        here = at < len(self._sorted) and self._sorted[at].startswith(start)
        return here or (self._beneath is not None and self._beneath._begins(start))
