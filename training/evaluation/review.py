"""The suite that an outside model judges, in two steps: draw the items, then score its answers."""

from __future__ import annotations

import hashlib
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from engine.errors import UsageError
from engine.media.kinds import is_media_name
from engine.styles.builtin import builtin_styles
from engine.values import Style, Wording
from training.evaluation.data import EvalData, Row, read_rows
from training.evaluation.metrics import commonest_added_phrase, percent
from training.evaluation.results import Result, Score, Scored

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

ITEMS = 200
EXAMPLES = 5
QUESTIONS = {
    "true": "Is all that the caption says of the picture true?",
    "in_style": "Is the caption in the examples' style?",
    "makes_sense": "Is the caption grammatical, and does its added thought make sense?",
}
WILD, EVERYDAY = "wild", "flickr and coco"
BUILT_IN, PERSONALITY = "built-in", "personality"
# Eight items cross the two halves of the pictures with the two halves of the styles.
ROUND = [(source, kind) for source in ("wild", "flickr", "wild", "coco") for kind in (BUILT_IN, PERSONALITY)]

T = TypeVar("T")


@dataclass(frozen=True)
class Draw:
    picture: Path
    style: Style
    part: str  # which half of the pictures and which of the styles, joined by a slash


def review(captioner: Captioner, data: EvalData, split: str, wording: Wording) -> Result:
    """The first step. `items` turns its result into what the judge is given."""
    draws = draw(data, split, wording.seed)
    plains = data.describe(captioner, [item.picture for item in draws])
    captions = []
    with data.progress(len(draws), "Restyling") as advance:
        for number, (item, plain) in enumerate(zip(draws, plains, strict=True), 1):
            style, text = item.style, captioner.restyle([plain], item.style, wording)[0].caption
            # The id depends on the caption, so answers about another run's captions are never counted.
            digest = hashlib.sha256(json.dumps([item.picture.name, style.examples, text]).encode()).hexdigest()
            name = f"{number:03d}-{digest[:4]}"
            captions.append(
                Scored(item.part, name, style.name, plain, text, examples=style.examples, picture=str(item.picture))
            )
            advance(1)
    phrase, share = commonest_added_phrase(captions)
    return Result([Score("review", len(captions), {"phrase_share": share}, phrase)], captions)


def draw(data: EvalData, split: str, seed: int) -> list[Draw]:
    """The same pictures and examples for any weights. No picture comes again until its whole set has come."""
    chance = random.Random(f"review {split} {seed}")
    pictures = {name: _in_turn(_pictures(data.path(f"{name}/{split}")), chance) for name in ("wild", "flickr", "coco")}
    built_in = _in_turn(builtin_styles(), chance)
    traits = _traits(data)
    draws = []
    for source, kind in ROUND * (ITEMS // len(ROUND)):
        if kind == BUILT_IN:
            style = next(built_in)
        else:
            trait = chance.choice(sorted(traits))
            style = Style(trait, tuple(chance.sample(traits[trait], EXAMPLES)))
        draws.append(Draw(next(pictures[source]), style, f"{WILD if source == 'wild' else EVERYDAY}/{kind}"))
    return draws


def items(result: Result) -> list[Row]:
    """What the judge sees. The style's name and the plain caption would lead it, so they stay out."""
    return [
        {
            "part": row.part,
            "id": row.id,
            "picture": str(Path(row.picture or "").absolute()),
            "examples": list(row.examples),
            "caption": row.caption,
            "questions": QUESTIONS,
        }
        for row in result.captions
    ]


def read_items(path: Path) -> list[Row]:
    if rows := read_rows(path, "id", "caption", "part"):
        return rows
    raise UsageError(f"{path} holds no items.")


def score_answers(asked: Sequence[Row], answer_files: Sequence[Path]) -> Result:
    """The second step. Every item needs its answers: a judge that skips the hard ones would raise the figures."""
    answers = _answers(answer_files, {str(item["id"]) for item in asked})
    if missing := [str(item["id"]) for item in asked if str(item["id"]) not in answers]:
        raise UsageError(f"{len(missing)} of {len(asked)} items have no answers, first {', '.join(missing[:5])}.")
    scores = []
    for name in ("review", WILD, EVERYDAY, BUILT_IN, PERSONALITY):
        rows = [answers[str(item["id"])] for item in asked if name in ("review", *str(item["part"]).split("/"))]
        if rows:
            scores.append(Score(name, len(rows), {key: percent(row[key] for row in rows) for key in QUESTIONS}))
    return Result(scores, [], ["These figures are model-labelled."])


def _answers(paths: Sequence[Path], asked: set[str]) -> dict[str, Row]:
    answers: dict[str, Row] = {}
    for path in paths:
        for row in read_rows(path, "id", *QUESTIONS):
            name = str(row["id"])
            if name not in asked:
                raise UsageError(f"{path} answers {name}, which is not among these items. Is it from another run?")
            if name in answers:
                raise UsageError(f"{path} answers {name} a second time.")
            if wrong := [key for key in QUESTIONS if not isinstance(row[key], bool)]:
                raise UsageError(f"{path}, item {name}: `{wrong[0]}` must be true or false, without quotes.")
            answers[name] = row
    return answers


def _pictures(folder: Path) -> list[Path]:
    if paths := sorted((path for path in folder.rglob("*") if is_media_name(path.name)), key=Path.as_posix):
        return paths
    raise UsageError(f"There are no photos in {folder}.")


def _traits(data: EvalData) -> dict[str, list[str]]:
    remarks: dict[str, list[str]] = {}
    for row in data.rows("personality.jsonl", "style", "text"):
        remarks.setdefault(row["style"], []).append(row["text"])
    if traits := {trait: texts for trait, texts in remarks.items() if len(texts) >= EXAMPLES}:
        return traits
    raise UsageError(f"No trait in {data.path('personality.jsonl')} has {EXAMPLES} rows.")


def _in_turn(things: Sequence[T], chance: random.Random) -> Iterator[T]:
    return cycle(chance.sample(things, len(things)))
