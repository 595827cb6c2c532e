"""The papers' other metrics, added to a suite's result. One that can't be had leaves a note that says why."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from training.evaluation.java_metrics import NEEDED, CannotRunError, java_scores
from training.evaluation.metrics import bleu
from training.evaluation.perplexity import TrigramModel
from training.evaluation.results import Result, Scored

CLIPSCORE_WEIGHT = 2.5


@dataclass(frozen=True)
class TextTower:
    """The text half of the encoder that saw the pictures."""

    name: str
    encode: Callable[[Sequence[str]], np.ndarray]


def with_all_metrics(result: Result, seen: Mapping[str, np.ndarray], tower: TextTower | None) -> Result:
    """`seen` holds each picture's vectors, as `EvalData.seen` does."""
    figures = {score.name: dict(score.figures) for score in result.scores}
    lines = {name: [row for row in result.captions if row.part == name] for name in figures}
    notes = [
        *_add_overlaps(figures, lines),
        *_add_clipscore(figures, lines, seen, tower),
        *_add_perplexity(figures, lines, result.style_text),
    ]
    scores = [replace(score, figures=figures[score.name]) for score in result.scores]
    return replace(result, scores=scores, notes=[*result.notes, *notes])


def clipscore(clips: Sequence[np.ndarray], texts: np.ndarray) -> float:
    """The mean of 2.5 × max(cosine, 0), times 100. A video is the mean of its frames' vectors."""
    pictures = np.stack([clip.astype(np.float32).mean(axis=0) for clip in clips])
    cosines = (pictures * texts).sum(axis=1) / np.linalg.norm(pictures, axis=1) / np.linalg.norm(texts, axis=1)
    return 100 * CLIPSCORE_WEIGHT * float(cosines.clip(min=0).mean())


Figures = Mapping[str, dict[str, float]]
Lines = Mapping[str, Sequence[Scored]]


def _add_overlaps(figures: Figures, lines: Lines) -> list[str]:
    names = [name for name in lines if "cider" in figures[name]]
    if not names:
        return ["No BLEU, METEOR or SPICE: this suite is not scored against people's captions."]
    for name in names:
        figures[name].update(bleu(lines[name]))
    notes = []
    for metric in NEEDED:
        try:
            for name, score in zip(names, java_scores(metric, [lines[name] for name in names]), strict=True):
                figures[name][metric] = score
        except CannotRunError as cause:
            notes.append(f"No {metric.upper()}: {cause}")
    return notes


def _add_clipscore(
    figures: Figures, lines: Lines, seen: Mapping[str, np.ndarray], tower: TextTower | None
) -> list[str]:
    if tower is None or not all(row.picture for rows in lines.values() for row in rows):
        return ["No CLIPScore or GM2: these captions were not made from pictures."]
    for name, rows in lines.items():
        line = figures[name]
        texts = tower.encode([row.caption for row in rows])
        line["clipscore"] = clipscore([seen[str(row.picture)] for row in rows], texts)
        if "sacc" in line:
            line["gm2"] = math.sqrt(line["sacc"] * line["clipscore"])
    what = "CLIPScore and GM2 use" if any("gm2" in line for line in figures.values()) else "CLIPScore uses"
    return [f"{what} the captioner's own encoder, {tower.name}: not comparable with published CLIP figures."]


def _add_perplexity(figures: Figures, lines: Lines, style_text: Mapping[str, Sequence[str]]) -> list[str]:
    for name, sentences in style_text.items():
        figures[name]["perplexity"] = TrigramModel(sentences).perplexity(row.caption for row in lines[name])
    return [] if style_text else ["No perplexity: only senticap and flickrstyle have text to train its model on."]
