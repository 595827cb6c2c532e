"""How likely a word of a plain caption is to be false of its picture."""

import math
from collections.abc import Sequence

from engine.model.english import COLORS, FUNCTION_WORDS, NUMBERS, singular
from engine.model.evidence import Evidence

USUAL_SURPRISE = 1.1
MOST_SURPRISE = 4.0  # G finds any rare name surprising


def word_risk(
    evidence: Evidence, word: str, before: Sequence[str], surprise: float = USUAL_SURPRISE, trust: float = 0.0
) -> float:
    """A logistic regression, fitted to model-labelled words of val captions. docs/training.md has its accuracy.

    `trust` is how much lower the writer's log odds of a false word are than G's.
    """
    if word in FUNCTION_WORDS or not word[0].isalnum():
        return 0.0
    chance = evidence.chance(word)
    odds = (
        -5.05
        - 0.41 * chance
        - 0.82 * math.log(chance + 0.003)
        - 1.90 * (chance == 0)
        + 0.59 * evidence.best_chance
        - 1.30 * evidence.subject.get(word, 0.0)
        - 1.05 * (evidence.support(word) or 0.0) * evidence.lead
        + 0.25 * min(surprise, MOST_SURPRISE)
        + 0.06 * len(before)
        + 1.01 * (singular(word) in evidence.nouns)
        + 1.91 * (word in COLORS)
        + 2.30 * (word in NUMBERS)
        + 0.70 * word.endswith("ing")
    )
    return 1 / (1 + math.exp(trust - odds))
