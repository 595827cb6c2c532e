"""The corpus's graded drafts, and what each is worth to a learner."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from engine.errors import UsageError
from engine.model.english import word_runs
from engine.model.mimic.verdict import Verdict
from engine.model.quoting import Quoting
from engine.model.rules import units_of
from training.text_corpus import Corpus, read_rows

SENSE, VOICE = {0: 0.0, 1: 0.3, 2: 1.0}, {0: 0.0, 1: 0.6, 2: 1.0}  # by grade
PARROTING = 0.3  # the least recurrence that is assumed of a phrase taken from an example
TYPICAL_SCALE = 0.3  # few drafts come nearer than this cosine to their style


class Graded(NamedTuple):
    text: str
    verdict: Verdict


class Group(NamedTuple):
    plain: str
    drafts: Sequence[Graded]


class Sheet(NamedTuple):
    examples: Sequence[str]
    groups: Sequence[Group]


class Manners:
    """What each training style tends to add to a caption, with the rarer words and signs counting for more."""

    def __init__(self, corpus: Corpus) -> None:
        self._of = {
            style.name: Counter(mark for rewrite in style.rewrites for mark in _marks(rewrite.text, rewrite.plain))
            for style in corpus.split("train")
        }
        self._spread = Counter(mark for manner in self._of.values() for mark in manner)

    def typicality(self, style: str, examples: Sequence[str]) -> Callable[[str, str], float]:
        """A measure of a rewrite and its plain caption. A voice that is not the corpus's has only its examples."""
        manner = self._of.get(style) or Counter(mark for text in examples for mark in _marks(text, ""))
        size = math.hypot(*sorted(count * self._rarity(mark) for mark, count in manner.items()))

        def measure(text: str, plain: str) -> float:
            marks = sorted(_marks(text, plain))
            shared = sum(manner[mark] * self._rarity(mark) ** 2 for mark in marks)
            return shared and min(1.0, shared / size / math.hypot(*map(self._rarity, marks)) / TYPICAL_SCALE)

        return measure

    def _rarity(self, mark: str) -> float:
        return math.log((len(self._of) + 1) / (self._spread[mark] + 1))


def load_sheets(folder: Path, corpus: Corpus) -> list[Sheet]:
    manners, sheets = Manners(corpus), []
    for path in sorted(folder.glob("grades*.jsonl")):
        for number, row in enumerate(read_rows(path), 1):
            try:
                sheets.append(_sheet(row, manners))
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                raise UsageError(f"{path}, row {number}, is not as the corpus's README says: {error!r}") from error
    if len(sheets) < 2:
        raise UsageError(f"{folder} needs a grades.jsonl with two rows or more.")
    return sheets


def _sheet(row: dict, manners: Manners) -> Sheet:
    examples, groups = row["examples"], [(group["plain"], group["drafts"]) for group in row["groups"]]
    if not (examples and groups and all(drafts for _, drafts in groups)):
        raise ValueError("an empty list")
    typical = manners.typicality(row.get("style", ""), examples)
    quoting = Quoting(examples)

    def phrases(text: str, plain: str) -> set[tuple[str, ...]]:
        return word_runs(text) - word_runs(plain) - quoting.refrains

    holders = Counter(
        run for plain, drafts in groups for run in {r for text, *_ in drafts for r in phrases(text, plain)}
    )

    def graded(plain: str, text: str, sense: int, voice: int) -> Graded:
        recurring = max((holders[run] - 1 for run in phrases(text, plain)), default=0) / max(1, len(groups) - 1)
        recurring = max(recurring, PARROTING * bool(phrases(text, plain) & quoting.said_once))
        return Graded(text, Verdict(SENSE[sense], VOICE[voice], typical(text, plain), recurring))

    return Sheet(examples, [Group(plain, [graded(plain, *draft) for draft in drafts]) for plain, drafts in groups])


def _marks(text: str, plain: str) -> set[str]:
    """The words and signs that a rewrite adds, alone and in pairs."""
    own, given = ({*units, *map(" ".join, pairwise(units))} for units in (units_of(text), units_of(plain)))
    return own - given
