"""The suites that score plain captions: coco, flickr, msvd and wild."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import UsageError
from engine.values import Wording
from training.evaluation.data import VIDEO_FRAMES, EvalData, texts_by_id
from training.evaluation.metrics import cider, names_subject, percent
from training.evaluation.results import Result, Score, Scored

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

References = Mapping[str, Sequence[str]]
LABELLED_SETS = ("imagenet", "dreambooth")


def coco(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    references = {row["id"]: row["captions"] for row in data.rows("coco/photos.jsonl", "id", "captions")}
    return _by_cider(_captions("coco", captioner, data, data.files(f"coco/{split}"), references, wording))


def flickr(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    rows = data.rows("flickr/captions.jsonl", "id", "style", "text")
    references = texts_by_id(row for row in rows if row["style"] == "plain")
    return _by_cider(_captions("flickr", captioner, data, data.files(f"flickr/{split}"), references, wording))


def msvd(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    references = texts_by_id(data.rows("msvd/captions.jsonl", "id", "text"))
    clips = data.files(f"msvd/{split}")
    return _by_cider(
        _captions("msvd", captioner, data, clips, references, wording),
        _captions("middle frame", captioner, data, clips, references, wording, frames=1),
    )


def wild(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    folders = tuple(f"{split}/{name}/" for name in LABELLED_SETS)
    rows = data.rows("wild/labels.jsonl", "file", "label")
    labels = {row["file"]: [row["label"]] for row in rows if row["label"] and row["file"].startswith(folders)}
    if not labels:
        raise UsageError(f"{data.path('wild/labels.jsonl')} labels no picture in {' or '.join(folders)}.")
    files = {name: data.path(f"wild/{name}") for name in labels}
    captions = _captions("wild", captioner, data, files, labels, wording)
    captions = [replace(row, passed=names_subject(row.caption, row.references[0])) for row in captions]
    return Result([Score("wild", len(captions), {"named": percent(bool(row.passed) for row in captions)})], captions)


def _captions(
    part: str,
    captioner: Captioner,
    data: EvalData,
    files: Mapping[str, Path],
    references: References,
    wording: Wording,
    frames: int = VIDEO_FRAMES,
) -> list[Scored]:
    for name, path in files.items():
        if not references.get(name):
            raise UsageError(f"{path} has no reference captions.")
    plains = data.describe(captioner, list(files.values()), frames)
    return [
        Scored(part, name, "plain", plain, styled.caption, tuple(references[name]), picture=str(files[name]))
        for name, plain, styled in zip(files, plains, captioner.restyle(plains, None, wording), strict=True)
    ]


def _by_cider(*parts: list[Scored]) -> Result:
    scores = [Score(captions[0].part, len(captions), {"cider": cider(captions)}) for captions in parts]
    return Result(scores, [row for captions in parts for row in captions])
