"""How likely a word of a plain caption is to be false of its picture."""

import math
from collections.abc import Sequence

from engine.model.english import COLORS, CONJUNCTIONS, FUNCTION_WORDS, PREPOSITIONS, singular
from engine.model.evidence import Evidence

USUAL_SURPRISE = 1.1
MOST_SURPRISE, SUBJECT_TRUST = 4.0, 1.5  # G finds any rare name surprising, yet a clear best concept is mostly right
_LINKS = (PREPOSITIONS | CONJUNCTIONS) - {"of"}


def word_risk(evidence: Evidence, word: str, before: Sequence[str], surprise: float = USUAL_SURPRISE) -> float:
    """A logistic regression, fitted to model-labelled words of val captions. docs/training.md has its accuracy."""
    if word in FUNCTION_WORDS or not word[0].isalnum():
        return 0.0
    chance = evidence.chance(word)
    odds = (
        -2.30
        - 1.69 * chance
        - 0.48 * math.log(chance + 0.003)
        - 1.00 * (chance == 0)
        - 14.2 * (evidence.support(word) or 0.0) * evidence.lead
        + 0.44 * min(surprise, MOST_SURPRISE)
        + 0.71 * (singular(word) in evidence.table.things)
        + 0.72 * (word in COLORS)
        + 0.73 * evidence.borrowed(word, before)
        + 0.22 * (not _LINKS.isdisjoint(before))
    )
    odds -= SUBJECT_TRUST * evidence.subject.get(word, 0.0)
    return 1 / (1 + math.exp(-odds))
