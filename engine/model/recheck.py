"""ADS-Cap's recheck, for styles never seen in training: is a candidate in the style, and is the content still there?"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from engine.model.english import content_stems
from engine.model.rules import Draft
from engine.model.voice import Voice, style_points, style_states
from engine.model.writer import Writer


@dataclass(frozen=True)
class Candidate:
    text: str
    fluency: float  # G's log-probability for each token
    kept: float  # share of the plain caption's content words
    likeness: float  # cosine to the examples in E_s's style space
    echo: float  # how much of what it adds is spelt as the examples are
    invented: int  # things that neither the plain caption nor the examples name

    @property
    def style_score(self) -> float:
        return style_score(self.likeness)


def style_score(likeness: float) -> float:
    return round(1 / (1 + math.exp(-10 * (likeness - 0.3))), 3)


def likenesses(writer: Writer, voice: Voice, texts: Sequence[str]) -> list[float]:
    points = style_points(writer, style_states(writer, texts, voice.symbols))
    return [float((point * voice.point).sum()) for point in points]


def recheck(
    writer: Writer, voice: Voice, plains: Sequence[str], found: Sequence[Sequence[Draft]]
) -> list[list[Candidate]]:
    """Measure each plain caption's distinct drafts."""
    distinct = [{draft.text.strip(): draft for draft in drafts} for drafts in found]
    likeness = iter(likenesses(writer, voice, [text for drafts in distinct for text in drafts]))
    habits = Counter(run for text in voice.texts for run in _letter_runs(text))
    shown = content_stems(" ".join(voice.texts))
    results = []
    for plain, drafts in zip(plains, distinct, strict=True):
        content, plain_runs = content_stems(plain), _letter_runs(plain)
        candidates = []
        for text, draft in drafts.items():
            stems = content_stems(text)
            kept = len(content & stems) / len(content) if content else 1.0
            echoes = sum(habits[run] for run in _letter_runs(text) - plain_runs) / len(voice.texts)
            invented = len((stems - content - shown) & writer.concepts.thing_stems)
            fluency = draft.likelihood / draft.tokens
            candidates.append(Candidate(text, fluency, kept, next(likeness), math.log1p(echoes), invented))
        results.append(candidates)
    return results


def _letter_runs(text: str) -> set[str]:
    text = f" {text} "
    return {text[at : at + 4] for at in range(len(text) - 3)}
