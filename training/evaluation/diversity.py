"""The suite on ADS-Cap's diversity measures (its section 4.2), among one photo's variants and across photos."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from statistics import fmean
from typing import TYPE_CHECKING

from engine.styles.builtin import load_builtin
from engine.values import Wording
from training.evaluation.data import EvalData
from training.evaluation.metrics import commonest_added_phrase, kept, percent, words
from training.evaluation.results import Result, Score, Scored

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

VARIANTS = 5
STYLE = "romantic"
SCENES = ("man", "woman", "people", "boy", "girl", "dog", "cat")
LEAST_IN_SCENE = 10

Phrase = tuple[str, ...]


def diversity(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    """One variant has no diversity, so a wording that asks for one gets the paper's five."""
    wording = replace(wording, variants=VARIANTS) if wording.variants == 1 else wording
    photos = data.files(f"flickr/{split}")
    plains = data.describe(captioner, list(photos.values()))
    result = Result([], [])
    for style in data.styles or [load_builtin(STYLE)]:
        worded = data.restyle(captioner, plains, style, wording)
        groups = [
            [
                Scored(style.name, f"{name}/{n}", style.name, plain, text, examples=style.examples, picture=str(path))
                for n, text in enumerate(styled.variants or [styled.caption])
            ]
            for (name, path), plain, styled in zip(photos.items(), plains, worded, strict=True)
        ]
        captions = [row for group in groups for row in group]
        phrase, share = commonest_added_phrase(captions)
        figures = within_photos(groups, wording.variants) | across_photos([group[0] for group in groups])
        result.scores.append(Score(style.name, len(captions), figures | {"phrase_share": share}, phrase))
        result.captions.extend(captions)
    return result


def style_phrase(plain: str, caption: str) -> Phrase:
    """The words that the caption adds to the plain one, in order. A word that only moved is not added."""
    before, after = words(plain), words(caption)
    changes = [op for op in SequenceMatcher(None, before, after, autojunk=False).get_opcodes() if op[0] != "equal"]
    dropped = Counter(word for _, start, end, _, _ in changes for word in before[start:end])
    phrase = []
    for word in (word for _, _, _, start, end in changes for word in after[start:end]):
        if dropped[word]:
            dropped[word] -= 1
        else:
            phrase.append(word)
    return tuple(phrase)


def within_photos(groups: Sequence[Sequence[Scored]], variants: int) -> dict[str, float]:
    """Means over the photos. A variant that is missing, or that adds nothing, is not a distinct one."""
    phrases = [[style_phrase(row.plain, row.caption) for row in group] for group in groups]
    keeps = [[kept(row.plain, row.caption) for row in group] for group in groups]
    return {
        "distinct": percent(len(set(group) - {()}) / variants for group in phrases),
        "div1": fmean(div_n(group, 1) for group in phrases),
        "div2": fmean(div_n(group, 2) for group in phrases),
        "kept": percent(map(fmean, keeps)),
        "least_kept": percent(map(min, keeps)),
    }


def across_photos(captions: Sequence[Scored]) -> dict[str, float]:
    """Means over the paper's scenes that have enough photos. Where none has, all the photos are one scene."""
    scenes: list[Sequence[Scored]] = [[row for row in captions if scene in words(row.plain)] for scene in SCENES]
    scenes = [scene for scene in scenes if len(scene) >= LEAST_IN_SCENE] or [captions]
    phrases = [[style_phrase(row.plain, row.caption) for row in scene] for scene in scenes]
    return {
        "scene_distinct": percent(len(set(scene) - {()}) / len(scene) for scene in phrases),
        "entropy": fmean(map(word_entropy, phrases)),
    }


def div_n(phrases: Sequence[Phrase], n: int) -> float:
    """Distinct runs of `n` words over all such runs, from 0 to 1."""
    runs = [phrase[start : start + n] for phrase in phrases for start in range(len(phrase) - n + 1)]
    return len(set(runs)) / len(runs) if runs else 0.0


def word_entropy(phrases: Sequence[Phrase]) -> float:
    """In bits."""
    counts = Counter(word for phrase in phrases for word in phrase)
    total = counts.total()
    return sum(count / total * math.log2(total / count) for count in counts.values())
