"""How `stylecap eval` shows scores, and writes its files."""

import json
import os
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from engine.atomic import write_atomic
from engine.errors import OutputError, UsageError
from stylecap_cli import console

if TYPE_CHECKING:
    from training.evaluation.results import Result, Score

LABELS = {
    "cider": "CIDEr",
    "sacc": "sACC %",
    "gm1": "GM1",
    "gm2": "GM2",
    "bleu1": "BLEU-1",
    "bleu3": "BLEU-3",
    "bleu4": "BLEU-4",
    "meteor": "METEOR",
    "spice": "SPICE",
    "clipscore": "CLIPScore",
    "perplexity": "perplexity",
    "div1": "Div-1",
    "div2": "Div-2",
    "entropy": "entropy",
    "phrase_share": "added phrase %",
}
TWO_DECIMALS = ("div1", "div2", "entropy")
ROW_START = b'{"part": '  # of both a scored caption and an item to review


class ScoreFormat(StrEnum):
    table = "table"
    json = "json"


def show(result: "Result", run: Mapping[str, object], form: ScoreFormat) -> None:
    """`run` says what was scored: the suite, the weights and the options."""
    if form is ScoreFormat.json:
        scores = {score.name: _as_json(score) for score in result.scores}
        console.out(json.dumps({**run, "scores": scores, "notes": result.notes}, indent=2) + "\n")
    else:
        title = f"{run['suite']} ({run['split']})" if "split" in run else str(run["suite"])
        console.out(console.printable(_table(result, title) + "".join(f"\n{note}" for note in result.notes)))
        console.out("\n" if result.notes else "")


def check_writable(path: Path | None) -> None:
    """Fail before the slow work, not after it."""
    if path and (path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK)):
        raise OutputError(f"Can't write {path}: give a file in a folder that exists and is writable.")


def check_replaceable(path: Path | None) -> None:
    """Only our own rows are replaced: `--captions` is easily taken for the file to read references from."""
    if path is None or not path.is_file():
        return
    try:
        with path.open("rb") as file:
            start = file.read(len(ROW_START))
    except OSError as error:
        raise OutputError(f"Can't replace {path}: {error.strerror}.") from error
    if start not in (b"", ROW_START):
        raise UsageError(f"{path} would be overwritten, and `stylecap eval` did not write it. Give another name.")


def write_file(path: Path, data: bytes) -> None:
    try:
        write_atomic(path, data)
    except OSError as error:
        raise OutputError(f"Can't write {path}: {error.strerror}.") from error


def write_rows(path: Path, rows: Iterable[Mapping[str, object]]) -> None:
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    write_file(path, lines.encode(errors="backslashreplace"))


def _as_json(score: "Score") -> dict[str, object]:
    figures = {name: round(value, 3 if name in TWO_DECIMALS else 2) for name, value in score.figures.items()}
    return {"count": score.count, **figures, **({"phrase": score.phrase} if score.phrase else {})}


def _table(result: "Result", title: str) -> str:
    names = list(dict.fromkeys(name for score in result.scores for name in score.figures))
    names.sort(key=lambda name: name == "phrase_share")  # last, beside its phrase
    rows = [[title, "captions", *(LABELS.get(name, f"{name.replace('_', ' ')} %") for name in names)]]
    rows += [[score.name, str(score.count), *(_cell(score, name) for name in names)] for score in result.scores]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    phrases = ["", *(f'  "{score.phrase}"' if score.phrase else "" for score in result.scores)]
    return "".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) + phrase + "\n"
        for row, phrase in zip(rows, phrases, strict=True)
    )


def _cell(score: "Score", name: str) -> str:
    return f"{score.figures[name]:.{2 if name in TWO_DECIMALS else 1}f}" if name in score.figures else "-"
