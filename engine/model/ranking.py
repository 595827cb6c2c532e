"""The settings of restyling, and which of a caption's candidates is the best."""

from dataclasses import dataclass

from engine.model.recheck import Candidate
from engine.model.voice import Voice

MOST_STRENGTH = 4.0  # past this the sentences fall apart
ENOUGH_LIKENESS = 0.5  # in a familiar style, more than this is mostly pet words strung together
MOST_IMPROVISED = 3  # past this, further words add little risk


@dataclass(frozen=True)
class RestyleSettings:
    """Tuned on the val splits, and on model-labelled drafts for val photos."""

    temperatures: tuple[float, ...] = (0.0, 0.7, 0.7, 0.8, 0.8)
    familiar_samples: int = 2  # how many of those a familiar style gets, since they seldom win there
    borrowed: int = 2  # drafts from precedents
    scale: float = 1.0  # λ at strength 1
    example_bias: float = 1.0
    novelty_penalty: float = 2.0
    least_kept: float = 0.6
    # The weights of a candidate's measures in its merit.
    fluency: float = 2.0
    kept: float = 1.2
    likeness: float = 13.0
    echo: float = 2.3
    invented: float = 0.6
    parrots: float = 1.5
    missed: float = 2.5
    bare: float = 2.5
    novelty: float = 0.5
    improvised: float = 0.8
    restated: float = 1.3
    promise: float = 6.0
    borrowing: float = 1.0
    familiar: float = 3.0  # more for borrowing, where G would only garble the same thoughts


FAST_RESTYLING = RestyleSettings(temperatures=(0.0, 0.7, 0.8), familiar_samples=1, borrowed=1)


def merit(candidate: Candidate, voice: Voice, strength: float, weights: RestyleSettings) -> float:
    likeness = min(candidate.likeness, ENOUGH_LIKENESS + 2 * voice.originality)
    style = weights.likeness * likeness + weights.echo * candidate.echo - weights.missed * candidate.missed
    style -= weights.bare * candidate.bare
    truth = weights.kept * candidate.kept - weights.invented * candidate.invented
    sense = weights.fluency * candidate.fluency - weights.novelty * candidate.novelty
    if candidate.promise is None:
        sense -= weights.improvised * min(MOST_IMPROVISED, max(0, candidate.improvised - 1))
        sense -= weights.restated * candidate.restated
    else:
        sense += weights.borrowing + weights.familiar * voice.is_familiar + weights.promise * candidate.promise
    return strength * style + truth + sense - weights.parrots * candidate.parrots
