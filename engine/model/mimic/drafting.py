"""A round of restyling by the mimic: its samples, the borrowed drafts that compete with them, and their merit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from engine.model.drafting import word_rules
from engine.model.mimic.sampling import Heat, Mimic, Task
from engine.model.ranking import MOST_STRENGTH
from engine.model.recheck import Candidate
from engine.model.rules import Draft, Guide, Rules
from engine.model.voice import Voice
from engine.model.writer import Writer
from engine.values import Wording

CLOSE, ORIGINAL = 0.58, 0.15


@dataclass(frozen=True)
class MimicSettings:
    """Tuned on model-labelled drafts for val styles and captions. These defaults are for a mimic with no critic."""

    heat: Heat = field(default_factory=Heat)
    borrowed: int = 2
    # The weights of a candidate's measures in its merit.
    likeness: float = 10.0
    echo: float = 2.0
    missed: float = 4.0
    bare: float = 4.0
    kept: float = 2.0
    likelihood: float = 0.8
    likely_enough: float = -6.0  # a likelier draft is mostly a stock phrase
    tokens: float = 0.27  # a likelihood is the more telling, the more tokens it covers
    invented: float = 0.3
    restated: float = 0.5
    quotes: float = 3.0
    stock: float = 1.5
    promise: float = 12.0
    borrowing: float = -12.0
    # The same of its critic's verdict.
    sense: float = 0.0
    voice: float = 0.0
    recurring: float = 0.0


# A critic can pick the sensible ones from more and hotter samples, which repeat each other less.
WITH_CRITIC = MimicSettings(
    Heat(samples=7, hot=1.35, surprise=6.0, echo=0.7),
    likeness=26.0,
    echo=3.5,
    missed=7.0,
    bare=25.0,
    kept=5.0,
    likelihood=0.35,
    tokens=0.13,
    invented=1.5,
    restated=2.5,
    quotes=4.5,
    stock=4.5,
    promise=60.0,
    borrowing=-17.5,
    sense=38.0,
    voice=10.0,
    recurring=18.0,
)
USUAL_VOICE = 0.75  # of a verdict; a borrowed draft has none


def needs_mimic(voice: Voice) -> bool:
    """Where precedents lie close, their thoughts make more sense than the mimic's, at a third of the cost."""
    return voice.familiarity < CLOSE or voice.originality >= ORIGINAL


@dataclass(frozen=True)
class MimicDrafter:
    writer: Writer
    mimic: Mimic
    settings: MimicSettings
    extra_rounds = 1

    def drafts(
        self, plains: Sequence[str], children: Sequence[bool], voice: Voice, wording: Wording, attempt: int
    ) -> list[list[Draft]]:
        heat = replace(self.settings.heat, echo=self.settings.heat.echo * min(wording.strength, MOST_STRENGTH))
        tasks = [
            Task(plain, word_rules(self.writer, plain, child, voice, wording), f"{wording.seed} {attempt} {plain}")
            for plain, child in zip(plains, children, strict=True)
        ]
        found = self.mimic.drafts(voice.texts, tasks, heat)
        if voice.lenders and self.settings.borrowed and not voice.originality:  # or they would be in another voice
            count = self.settings.borrowed + wording.variants - 1
            for drafts, task, child in zip(found, tasks, children, strict=True):
                lent = voice.lenders.borrow(task.plain, count, task.seed, child) if drafts else []  # or it is G's turn
                drafts += filter(None, (_checked(text, promise, task.rules) for text, promise in lent))
        return found

    def merit(self, candidate: Candidate, voice: Voice, strength: float) -> float:
        weights = self.settings
        style = weights.likeness * candidate.likeness + weights.echo * candidate.echo
        style -= weights.missed * candidate.missed + weights.bare * candidate.bare
        if candidate.promise is None:
            likelihood = min(candidate.fluency * candidate.tokens, weights.likely_enough)
            sense = weights.likelihood * likelihood + weights.tokens * candidate.tokens
            sense -= weights.invented * candidate.invented + weights.restated * candidate.restated
            sense -= weights.quotes * candidate.quotes + weights.stock * candidate.stock
            if verdict := candidate.verdict:
                style += weights.voice * (verdict.voice - USUAL_VOICE)
                sense += weights.sense * verdict.sense - weights.recurring * verdict.recurring
        else:
            sense = weights.borrowing + weights.promise * candidate.promise
        return strength * style + weights.kept * candidate.kept + sense


def _checked(text: str, promise: float, rules: Rules) -> Draft | None:
    written = rules.write(Draft(), text, 0.0)
    whole = rules.finish(written, 0.0) if written else None
    return whole._replace(guide=Guide((), promise)) if whole else None
