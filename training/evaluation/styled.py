"""The suites on people's styled captions, each photo with five examples: senticap and flickrstyle."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import UsageError
from engine.values import Style, Wording
from training.evaluation.data import EvalData, Row, texts_by_id
from training.evaluation.judges import Classifier, JudgeTrainer, word_judge
from training.evaluation.metrics import cider, commonest_added_phrase, percent
from training.evaluation.results import Result, Score, Scored
from training.official import read_senticap

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

FIELDS = ("id", "split", "style", "text")
EXAMPLES = 5
DRAWS = 5  # photo n gets draw n % DRAWS
OPPOSITE = {"positive": "negative", "negative": "positive"}


def senticap(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    photos, official = data.files("coco/senticap"), data.path("senticap/senticap_dataset.json")
    if official.exists():
        rows: list[Row] = list(read_senticap(official, official.with_name("captions_val2014.json")))
        photos = {row["id"]: photos[row["id"]] for row in rows if row["split"] == "test" and row["id"] in photos}
    else:
        rows = data.rows("senticap/captions.jsonl", *FIELDS)
    if split == "test":
        plains = _described(captioner, data, photos)
    else:  # there are no photos to spare, so people's plain captions stand in for ours
        val = (row for row in rows if (row["split"], row["style"]) == ("val", "plain") and row["id"] not in photos)
        plains = {name: texts[0] for name, texts in texts_by_id(val).items()}
        photos = {}
    return _score(captioner, data, rows, ("positive", "negative"), plains, photos, wording)


def flickrstyle(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    rows = data.rows("flickr/captions.jsonl", *FIELDS)
    photos = data.files(f"flickr/{split}")
    plains = _described(captioner, data, photos)
    return _score(captioner, data, rows, ("romantic", "humorous"), plains, photos, wording)


def style_judge(rows: Sequence[Row], style: str, pool: Sequence[str], train: JudgeTrainer = word_judge) -> Classifier:
    """Answers `style` or "other"."""
    against = ("plain", OPPOSITE.get(style))
    others = [row["text"] for row in rows if row["split"] == "train" and row["style"] in against]
    if not others:
        raise UsageError(f"The data has no plain train rows, which the judge of {style} captions learns from.")
    return train((*((text, style) for text in pool), *((text, "other") for text in others)))


def _described(captioner: Captioner, data: EvalData, photos: Mapping[str, Path]) -> dict[str, str]:
    return dict(zip(photos, data.describe(captioner, list(photos.values())), strict=True))


def _score(
    captioner: Captioner,
    data: EvalData,
    rows: Sequence[Row],
    styles: Sequence[str],
    plains: Mapping[str, str],
    photos: Mapping[str, Path],
    wording: Wording,
) -> Result:
    result = Result([], [])
    pictures = {name: str(path) for name, path in photos.items()}
    for style in styles:
        in_style = [row for row in rows if row["style"] == style]
        references = texts_by_id(row for row in in_style if row["id"] in plains)
        pool = [row["text"] for row in in_style if row["split"] == "train" and row["id"] not in references]
        if not references or len(pool) < EXAMPLES:
            raise UsageError(
                f"The data needs {style} captions of the scored photos, and {EXAMPLES} more in train rows."
            )
        unstyled = [
            Scored(style, name, style, plains[name], "", tuple(references[name]), picture=pictures.get(name))
            for name in sorted(references)
        ]
        captions = _restyled(captioner, data, unstyled, pool, wording)
        verdicts = style_judge(rows, style, pool, data.judge)([row.caption for row in captions])
        captions = [replace(row, passed=verdict == style) for row, verdict in zip(captions, verdicts, strict=True)]
        content, accuracy = cider(captions), percent(verdict == style for verdict in verdicts)
        phrase, share = commonest_added_phrase(captions)
        figures = {"cider": content, "sacc": accuracy, "gm1": math.sqrt(content * accuracy), "phrase_share": share}
        result.scores.append(Score(style, len(captions), figures, phrase))
        result.captions.extend(captions)
        result.style_text[style] = pool
    return result


def _restyled(
    captioner: Captioner, data: EvalData, unstyled: Sequence[Scored], pool: Sequence[str], wording: Wording
) -> list[Scored]:
    captions = list(unstyled)
    name = unstyled[0].style
    with data.progress(len(unstyled), f"Restyling ({name})") as advance:
        for draw in range(min(DRAWS, len(unstyled))):
            style = Style(name, tuple(random.Random(draw).sample(pool, EXAMPLES)))
            group = unstyled[draw::DRAWS]
            worded = captioner.restyle([row.plain for row in group], style, wording)
            captions[draw::DRAWS] = [
                replace(row, caption=styled.caption, examples=style.examples)
                for row, styled in zip(group, worded, strict=True)
            ]
            advance(len(group))
    return captions
