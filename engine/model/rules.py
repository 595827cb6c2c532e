"""What a caption may not become, checked token by token: a non-word, a banned word, or a loop."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import regex

from engine.model.english import FUNCTION_WORDS, WORD, singular, stem
from engine.model.lexicon import Lexicon
from engine.model.mimic.verdict import Verdict
from engine.model.tokens import END, UNKNOWN, WORD_START, Vocabulary

_GRAPHEME = regex.compile(r"\X")
_UNIT = regex.compile(WORD.pattern + r"|(?!\s)\X")
_LETTER = regex.compile(r"[\p{L}\p{N}_]")
ROOT = 4  # letters; a shorter stem begins many words by chance
_DANGLING = frozenset({"a", "an", "the", "and", "or", "their", "its", "my", "your", "our"})


class Guide(NamedTuple):
    """A whole draft that G does not write, but only weighs."""

    tokens: Sequence[int]
    promise: float


class Draft(NamedTuple):
    """A caption in the making."""

    text: str = ""
    units: tuple[str, ...] = ()  # its finished words, lower-cased, and its signs
    word: str = ""  # the word being spelt
    likelihood: float = 0.0  # log
    merit: float = 0.0  # what its words have earned besides
    tokens: int = 0
    marks: tuple[float, ...] = ()  # the likelihood so far at the end of each unit
    context: tuple[int, ...] = ()  # of a sample: its end, as the phrase book reads it
    novelties: tuple[float, ...] = ()  # of a sample's tokens, by the phrase book
    guide: Guide | None = None
    verdict: Verdict | None = None  # of a coached mimic, on its finished draft

    @property
    def surprises(self) -> list[float]:
        """How unlikely G found each unit."""
        return [before - after for before, after in pairwise((0.0, *self.marks))]


def units_of(text: str) -> list[str]:
    return _UNIT.findall(text.lower().replace("’", "'"))


def allowed_repeats(texts: Iterable[str]) -> dict[tuple[str, ...], int]:
    """Stems, and runs of two or three units, that some text repeats, and how often: a caption may do as they do."""
    most: dict[tuple[str, ...], int] = {}
    for units in map(units_of, texts):
        runs = Counter(tuple(units[at : at + size]) for size in (2, 3) for at in range(len(units) - size + 1))
        runs.update((stem(unit),) for unit in units)
        most |= {run: count for run, count in runs.items() if count > most.get(run, 1)}
        most |= {(first, first): count + 1 for (first, *rest), count in runs.items() if rest == [first]}
    return most


def spell_pieces(vocabulary: Vocabulary) -> Callable[[int], str | None]:
    """Each token's text, or None for those that no caption holds."""
    barred = set(vocabulary.spare_ids)

    def spell(token: int) -> str | None:
        if token <= UNKNOWN or token in barred or token >= len(vocabulary.pieces):
            return None
        piece = vocabulary.pieces[token]
        return None if piece.startswith("<extra_id") else piece.replace(WORD_START, " ")

    return spell


@dataclass(frozen=True)
class Rules:
    spell: Callable[[int], str | None]
    lexicon: Lexicon
    banned: frozenset[str] = frozenset()  # singulars
    symbols: Mapping[int, str] = field(default_factory=dict)
    repeats: Mapping[tuple[str, ...], int] = field(default_factory=dict)
    word_uses: int = 2  # of any stem but a function word's
    merit: Callable[[str, Sequence[str]], float] | None = None  # of a word, after some units
    wanted: Mapping[str, float] = field(default_factory=dict)  # words that earn so much, paid as they are spelt
    banned_stems: frozenset[str] = frozenset()  # and what is derived from them, like "closely" from "close"
    given: Lexicon | None = None  # in sampling: the words that the caption has cause to use

    def extend(self, draft: Draft, token: int, likelihood: float) -> Draft | None:
        """The draft with one more token, or None if that breaks a rule. END finishes it."""
        if token == END:
            return self.finish(draft, likelihood)
        piece = self.symbols.get(token) or self.spell(token)
        return None if piece is None else self.write(draft, piece, likelihood)

    def finish(self, draft: Draft, likelihood: float) -> Draft | None:
        whole = self._with(draft, " ", likelihood)
        return whole if whole and _can_end(whole.units) else None

    def write(self, draft: Draft, piece: str, likelihood: float) -> Draft | None:
        """As `extend`, for a token that is known by its text."""
        return None if piece[:1] == " " and draft.text.endswith(" ") else self._with(draft, piece, likelihood)

    def _with(self, draft: Draft, piece: str, likelihood: float) -> Draft | None:
        units, word, merit, marks = draft.units, draft.word, draft.merit, draft.marks
        merit -= self._advance(units, word)
        for letter in piece.lower() if piece.isascii() else _GRAPHEME.findall(piece.lower().replace("’", "'")):
            if _LETTER.match(letter) or (letter == "'" and word and word[-1] != "'"):
                word += letter
                continue
            if word:
                if not self._may_add_word(units, word):
                    return None
                merit += self.merit(word, units) if self.merit else 0.0
                merit += self.wanted.get(word, 0.0)
                units, word, marks = (*units, word), "", (*marks, draft.likelihood)
            if letter in "#@":
                word = letter
            elif letter != " ":
                if self._loops(units, letter):
                    return None
                units, marks = (*units, letter), (*marks, draft.likelihood + likelihood)
        if word and (not self.lexicon.begins(word) or self._is_trap(units, word)):
            return None
        merit += self._advance(units, word)
        return Draft(draft.text + piece, units, word, draft.likelihood + likelihood, merit, draft.tokens + 1, marks)

    def _advance(self, units: tuple[str, ...], word: str) -> float:
        """A rare word takes several tokens, and would fall out of the beam before it had earned anything."""
        if not (word and self.wanted):
            return 0.0
        begun = [whole for whole in self.wanted if whole.startswith(word) and whole not in units]
        return max((self.wanted[whole] * min(1.0, len(word) / ROOT) for whole in begun), default=0.0)

    def _is_trap(self, units: tuple[str, ...], word: str) -> bool:
        """A sample can't go back, so a barred word would have to grow into another: "document" into "documentary"."""
        if self.given and word[0] == "#":  # a tag is a claim or a habit, so G may not make one up
            return not self.given.begins(word) or word[1:] in FUNCTION_WORDS
        if self.given is None or len(word) < 3 or (self.given.begins(word) and not self.given.has(word)):
            return False
        if self.lexicon.has(word):
            return not self._may_add_word(units, word)
        return len(word) >= ROOT and any(root.startswith(word) for root in self.banned_stems)

    def _may_add_word(self, units: tuple[str, ...], word: str) -> bool:
        if not self.lexicon.has(word) or singular(word.strip("#'")) in self.banned or self._loops(units, word):
            return False
        if word not in FUNCTION_WORDS and self._is_borrowed(word):
            return False
        if units and units[-1] == word and (word, word) not in self.repeats:
            return False
        if word in FUNCTION_WORDS or word[0] == "#":
            return word[0] != "#" or (word not in units and (self.given is None or self.given.has(word)))
        uses = sum(stem(unit) == stem(word) for unit in units if unit[:2] == word[:2])
        return uses < max(self.word_uses, self.repeats.get((stem(word),), 0))

    def _is_borrowed(self, word: str) -> bool:
        root = stem(word)
        return root in self.banned_stems or any(root[:end] in self.banned_stems for end in range(ROOT, len(root)))

    def _loops(self, units: tuple[str, ...], unit: str) -> bool:
        run = (*units[-2:], unit)
        earlier = sum(units[at : at + 3] == run for at in range(len(units) - 2) if units[at + 2] == unit)
        return earlier >= self.repeats.get(run, 1)


def _can_end(units: Sequence[str]) -> bool:
    words = [unit for unit in units if _LETTER.search(unit)]
    return bool(words) and words[-1] not in _DANGLING and units[-1] != ","
