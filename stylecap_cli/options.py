"""Options that several commands share. Use as `strength: options.Strength = 1.0`."""

import math
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from engine.model.describer_names import DescriberName
from engine.values import Runtime, Wording
from stylecap_cli import console

WORDING = "Wording"
OUTPUT = "Output"
RUNNING = "What runs it"


class FormatName(StrEnum):
    text = "text"
    jsonl = "jsonl"
    csv = "csv"


class DeviceName(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


def _set_quiet(value: bool) -> bool:
    console.volume.quiet = value
    return value


def _set_verbose(value: bool) -> bool:
    console.volume.verbose = value
    return value


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise typer.BadParameter(f"{value} is not a number that a style can be pushed by.")
    return value


Styles = Annotated[
    list[str] | None,
    typer.Option(
        "--style",
        "-s",
        metavar="STYLE",
        help="A file of example sentences, a saved profile or a built-in name; a:0.7+b:0.3 blends. "
        "May be repeated. "
        "Left out: the plain caption.",
        rich_help_panel=WORDING,
    ),
]
Column = Annotated[
    str | None,
    typer.Option(
        "--column", metavar="NAME", help="The column of a CSV or JSON Lines file of examples.", rich_help_panel=WORDING
    ),
]
Strength = Annotated[
    float,
    typer.Option(
        "--strength",
        min=0,
        metavar="X",
        callback=_finite,
        help="How far to push the style: 1 is the tuned default, 0 the plain caption.",
        rich_help_panel=WORDING,
    ),
]
Variants = Annotated[
    int,
    typer.Option(
        "--variants", min=1, max=50, metavar="N", help="Different captions for each style.", rich_help_panel=WORDING
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", help="Another seed gives other captions.", rich_help_panel=WORDING)
]
Prefix = Annotated[
    str, typer.Option("--prefix", metavar="TEXT", help="Fixed text before each caption.", rich_help_panel=WORDING)
]
Suffix = Annotated[
    str, typer.Option("--suffix", metavar="TEXT", help="Fixed text after each caption.", rich_help_panel=WORDING)
]
MaxWords = Annotated[
    int | None,
    typer.Option(
        "--max-words", min=1, metavar="N", help="A length cap, not counting the fixed text.", rich_help_panel=WORDING
    ),
]
Avoid = Annotated[
    list[str] | None,
    typer.Option("--avoid", metavar="WORD,...", help="Words never to use. May be repeated.", rich_help_panel=WORDING),
]
Format = Annotated[
    FormatName | None,
    typer.Option(
        "--format",
        help="What standard output gets. Default: a table on a terminal, lines of text in a pipe.",
        rich_help_panel=OUTPUT,
    ),
]
Model = Annotated[
    Path | None,
    typer.Option(
        "--model", metavar="DIR", help="A weights folder to use in place of the shipped one.", rich_help_panel=RUNNING
    ),
]
Describer = Annotated[
    DescriberName,
    typer.Option(
        "--describer",
        help="What makes the plain caption. `smolvlm` is SmolVLM as published, on a larger picture: much slower.",
        rich_help_panel=RUNNING,
    ),
]
Fast = Annotated[
    bool,
    typer.Option(
        "--fast",
        help="Only the smallest models, and a shorter search: quicker, and less accurate.",
        rich_help_panel=RUNNING,
    ),
]
Device = Annotated[DeviceName, typer.Option("--device", help="Where the networks run.", rich_help_panel=RUNNING)]
BatchSize = Annotated[
    int | None,
    typer.Option(
        "--batch-size",
        min=1,
        metavar="N",
        help="Captions made at once. Default: 32, or 128 on a GPU. On a CPU it changes none of them.",
        rich_help_panel=RUNNING,
    ),
]
Threads = Annotated[
    int | None,
    typer.Option(
        "--threads",
        min=1,
        metavar="N",
        help="CPU threads. Default: one for each core, up to 16.",
        rich_help_panel=RUNNING,
    ),
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", callback=_set_quiet, help="Print nothing but results and errors.")
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", callback=_set_verbose, help="Say more, and show tracebacks.")]


def wording(
    strength: float = 1.0,
    variants: int = 1,
    seed: int = 0,
    max_words: int | None = None,
    avoid: Sequence[str] | None = None,
) -> Wording:
    words = (word.strip() for listed in avoid or () for word in listed.split(","))
    return Wording(strength, variants, seed, max_words, tuple(dict.fromkeys(filter(None, words))))


def runtime(
    device: DeviceName = DeviceName.auto, batch_size: int | None = None, threads: int | None = None, fast: bool = False
) -> Runtime:
    return Runtime(device.value, batch_size, threads, fast)
