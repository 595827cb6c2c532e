"""ADS-Cap's recheck, for styles never seen in training: is a candidate in the style, and is the content still there?"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import regex

from engine.model.english import (
    FUNCTION_WORDS,
    content_stems,
    stem,
    with_fitting_articles,
    word_runs,
    words_of,
)
from engine.model.habits import LOWER, UNSTOPPED, missed
from engine.model.mimic.verdict import Verdict
from engine.model.quoting import Quoting, telling_pairs
from engine.model.rules import Draft
from engine.model.voice import Voice, style_points, style_states
from engine.model.writer import Writer

PLACE = regex.compile(r"\b(?:at|behind|beside|by|in|near|on|under) (?:the|an?|its|his|her|their) (\w+)(?: (\w+))?")


@dataclass(frozen=True)
class Candidate:
    text: str
    fluency: float  # its writer's log-probability for each token
    tokens: int
    kept: float  # share of the plain caption's content words
    echo: float  # how much of what it adds is spelt as the examples are
    invented: int  # things that neither the plain caption nor the examples name
    misplaced: bool  # its first clause puts the subject by such a thing, which reads as a fact about the picture
    parrots: bool  # it repeats three words of a single example, as it would in caption after caption
    quotes: bool  # the same of two words, which a caption may have only by lot
    stock: bool  # another draft adds three of the same words, so other captions' drafts will too
    missed: float  # share of the examples' habits that it lacks
    novelty: float  # of its runs of tokens, by the phrase book
    improvised: int  # words from neither the plain caption nor the examples
    restated: int  # further uses of words, as in "A dog swims to catch a dog" or "A dirty cup on a dirty tray"
    bare: bool  # it adds no word, and the examples have no format for it to keep
    promise: float | None  # of a borrowed draft: its precedent's likeness to the examples
    verdict: Verdict | None = None
    likeness: float = 1.0  # cosine to the examples in E_s's style space; the most it can be, until it is measured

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
    """Measure each plain caption's distinct drafts, in all but their likeness."""
    distinct = [{with_fitting_articles(draft.text.strip()): draft for draft in drafts} for drafts in found]
    habits = Counter(run for text in voice.texts for run in _letter_runs(text))
    shown = content_stems(" ".join(voice.texts))
    quoting = Quoting(voice.texts)
    results = []
    for plain, drafts in zip(plains, distinct, strict=True):
        content, plain_runs, plain_uses = content_stems(plain), _letter_runs(plain), _stem_uses(plain)
        parrotable, unlent = quoting.unlent_runs(plain), quoting.unlent_pairs(plain)
        drafted = Counter(phrase for text in drafts for phrase in word_runs(text) - word_runs(plain) - quoting.refrains)
        at_hand = set(words_of(" ".join([plain, *voice.texts])))
        candidates = []
        for text, draft in drafts.items():
            stems = content_stems(text)
            kept = len(content & stems) / len(content) if content else 1.0
            echoes = sum(habits[run] for run in _letter_runs(text) - plain_runs) / len(voice.texts)
            invented = (stems - content - shown) & writer.concepts.thing_stems
            added = _stem_uses(text) - plain_uses
            places = PLACE.findall(regex.split(r"[,.;:!?]", text.lower())[0])
            misplaced = any(stem(word) in invented for place in places for word in place)
            candidates.append(
                Candidate(
                    text,
                    fluency=draft.likelihood / draft.tokens,
                    tokens=draft.tokens,
                    kept=kept,
                    echo=math.log1p(echoes),
                    invented=len(invented),
                    misplaced=misplaced,
                    parrots=not draft.guide and not parrotable.isdisjoint(word_runs(text)),
                    quotes=not unlent.isdisjoint(telling_pairs(text)),
                    stock=any(drafted[phrase] > 1 for phrase in word_runs(text)),
                    missed=missed(text, voice.habits),
                    novelty=sum(draft.novelties),
                    improvised=sum(word not in at_hand for word in words_of(text)),
                    restated=sum(
                        count if root in content else max(0, count - voice.repeats.get((root,), 1))
                        for root, count in added.items()
                    ),
                    bare=stems <= content and voice.habits <= {LOWER, UNSTOPPED},
                    promise=draft.guide.promise if draft.guide else None,
                    verdict=draft.verdict,
                )
            )
        results.append(candidates)
    return results


def best_few(
    writer: Writer, voice: Voice, groups: Sequence[Sequence[Candidate]], rank: Callable[[Candidate], float], count: int
) -> list[list[Candidate]]:
    """The best of each group, with their likeness. E_s is slow, so it reads only those that could yet win."""
    waiting = [sorted(group, key=rank) for group in groups]
    best: list[list[Candidate]] = [[] for _ in groups]
    while turn := [
        (leaders, rest.pop())
        for leaders, rest in zip(best, waiting, strict=True)
        if rest and (len(leaders) < count or rank(rest[-1]) > rank(leaders[-1]))
    ]:
        measured = likenesses(writer, voice, [candidate.text for _, candidate in turn])
        for (leaders, candidate), likeness in zip(turn, measured, strict=True):
            leaders[:] = sorted([*leaders, replace(candidate, likeness=likeness)], key=rank, reverse=True)[:count]
    return best


def _stem_uses(text: str) -> Counter[str]:
    return Counter(stem(word) for word in words_of(text) if word not in FUNCTION_WORDS and word[0] != "#")


def _letter_runs(text: str) -> set[str]:
    text = f" {text} "
    return {text[at : at + 4] for at in range(len(text) - 3)}
