"""`stylecap eval`: score weights on one suite."""

import json
import os
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.atomic import write_atomic
from engine.errors import OutputError, UsageError
from engine.model.bundle import Bundle
from stylecap.loading import load_captioner
from stylecap_cli import console, options

if TYPE_CHECKING:
    from training.evaluation.results import Result, Score

LABELS = {"cider": "CIDEr", "sacc": "sACC %", "gm1": "GM1", "phrase_share": "added phrase %"}


class Suite(StrEnum):
    coco = "coco"
    flickr = "flickr"
    wild = "wild"
    msvd = "msvd"
    senticap = "senticap"
    flickrstyle = "flickrstyle"
    unseen = "unseen"


class Split(StrEnum):
    val = "val"
    test = "test"


class ScoreFormat(StrEnum):
    table = "table"
    json = "json"


def evaluate(
    suite: Annotated[Suite, typer.Argument(metavar="SUITE", help=f"One of: {', '.join(Suite)}.")],
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DIR", help="The scoring sets. `unseen` needs none.")
    ] = None,
    split: Annotated[Split, typer.Option("--split", help="Tune on val; keep test for final weights.")] = Split.test,
    vectors: Annotated[
        bool, typer.Option("--vectors", help="Use a set's vectors.npz, where it has one, in place of the encoder.")
    ] = False,
    form: Annotated[ScoreFormat, typer.Option("--format", help="How to show the scores.")] = ScoreFormat.table,
    captions: Annotated[
        Path | None, typer.Option("--captions", metavar="FILE", help="Also write every caption, as JSON Lines.")
    ] = None,
    strength: options.Strength = 1.0,
    seed: options.Seed = 0,
    model: options.Model = None,
    device: options.Device = options.DeviceName.auto,
    batch_size: options.BatchSize = 16,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Score the captioner on a suite."""
    from training.evaluation.data import EvalData
    from training.evaluation.suites import SUITES, require_packages

    pictures = suite is not Suite.unseen
    if pictures and (data is None or not data.is_dir()):
        cause = "give --data DIR" if data is None else f"{data} is not a folder"
        raise UsageError(f"The {suite} suite needs its data: {cause}. docs/evaluation.md shows the layout.")
    if captions and (captions.is_dir() or not os.access(captions.parent, os.W_OK)):
        raise OutputError(f"Can't write {captions}: give a file in a folder that exists and is writable.")
    require_packages()
    bundle = Bundle.open(model)
    captioner = load_captioner(model, options.runtime(device, batch_size, threads), console.info, pictures)
    sets = EvalData(data, vectors, bundle.architecture.image_size, progress=console.progress)
    result = SUITES[suite](captioner, sets, split.value, options.wording(strength, seed=seed))
    if form is ScoreFormat.json:
        run = {"suite": suite, "split": split, "model": bundle.fingerprint, "strength": strength, "seed": seed}
        scores = {score.name: _as_json(score) for score in result.scores}
        console.out(json.dumps(run | {"scores": scores}, indent=2) + "\n")
    else:
        console.out(_table(result, f"{suite} ({split})"))
    if captions:
        _write_captions(result, captions)


def _as_json(score: "Score") -> dict[str, object]:
    figures = {name: round(value, 2) for name, value in score.figures.items()}
    return {"count": score.count, **figures, **({"phrase": score.phrase} if score.phrase else {})}


def _table(result: "Result", title: str) -> str:
    names = list(result.scores[0].figures)
    rows = [[title, "captions", *(LABELS.get(name, f"{name} %") for name in names)]]
    for score in result.scores:
        figures = (f"{score.figures[name]:.1f}" if name in score.figures else "-" for name in names)
        rows.append([score.name, str(score.count), *figures])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    phrases = ["", *(f'  "{score.phrase}"' if score.phrase else "" for score in result.scores)]
    return "".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + phrase + "\n"
        for row, phrase in zip(rows, phrases, strict=True)
    )


def _write_captions(result: "Result", path: Path) -> None:
    lines = "".join(json.dumps(asdict(row), ensure_ascii=False) + "\n" for row in result.captions)
    try:
        write_atomic(path, lines.encode(errors="backslashreplace"))
    except OSError as error:
        raise OutputError(f"Can't write {path}: {error.strerror}.") from error
