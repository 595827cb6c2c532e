"""`stylecap train`: the two stages that make a weights folder, its mimic and witness, and adapting it to a style."""

import os
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import UsageError
from stylecap_cli import console, options

if TYPE_CHECKING:
    from training.loop import Sitting
    from training.recipe import Recipe
    from training.text_corpus import Corpus

app = typer.Typer(help="Train the network. Captioning needs none of this.", no_args_is_help=True)

DEFAULT_OUT = Path("runs/default")
COACHED_OUT = Path("runs/coached")
RecipeName = Annotated[str, typer.Option("--recipe", metavar="NAME|FILE", help="A packaged recipe, or a TOML file.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the run is kept, and resumed from.")]
Minutes = Annotated[float | None, typer.Option("--minutes", metavar="N", min=0, help="Save and stop after this long.")]


def _file(flag: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(flag, metavar="FILE", exists=True, dir_okay=False, help=text)


def _folder(flag: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(flag, metavar="DIR", exists=True, file_okay=False, help=text)


CorpusFolder = Annotated[Path | None, _folder("--corpus", "Training text to use in place of the packaged corpus.")]
Personality = Annotated[
    list[Path] | None, _file("--personality", "Personality-Captions' train.json, for a recipe with unlabelled text.")
]
Init = Annotated[Path | None, _folder("--init", "Start from these trained weights, not from the base model.")]
Captions = Annotated[
    list[Path] | None, _file("--captions", "COCO's, Karpathy's or MSR-VTT's JSON, or JSON Lines. May be repeated.")
]
Photos = Annotated[
    list[Path] | None, _folder("--photos", "Photos or clips; without --captions, with captions beside them.")
]
Ids = Annotated[Path | None, _file("--ids", "Use just the photos of a weights folder's photo_ids.json.gz.")]
RecipeFile = Annotated[Path | None, _file("--recipe", "A TOML file to use in place of the packaged recipe.")]
Copied = Annotated[Path | None, _folder("--init", "The weights to copy to --out if it has none [shipped].")]


@app.command()
def stage1(
    recipe: RecipeName = "default",
    out: Out = DEFAULT_OUT,
    minutes: Minutes = None,
    corpus: CorpusFolder = None,
    personality: Personality = None,
    init: Init = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Learn styles from text: the corpus's rewrites, and denoising reconstruction."""
    from training.runs import run_stage1

    sitting = _sitting(out, minutes, device, threads)
    _conclude("Stage 1", run_stage1(*_recipe_and_text(recipe, corpus, personality), sitting, init))


@app.command()
def stage2(
    captions: Captions = None,
    photos: Photos = None,
    vectors: Annotated[Path | None, _file("--vectors", "Ready vectors of the photos: .npz of ids and vectors.")] = None,
    text_only: Annotated[
        list[Path] | None, _file("--text-only", "Captions of further photos, to learn from without the photos.")
    ] = None,
    ids: Ids = None,
    recipe: RecipeName = "default",
    out: Out = DEFAULT_OUT,
    minutes: Minutes = None,
    corpus: CorpusFolder = None,
    personality: Personality = None,
    init: Init = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Learn to describe photos, and pack the weights for --model."""
    from training.photo_sets import PhotoSources
    from training.runs import run_stage2

    sitting = _sitting(out, minutes, device, threads)
    sources = PhotoSources(captions or (), photos or (), vectors, text_only or (), ids)
    _conclude("Stage 2", run_stage2(*_recipe_and_text(recipe, corpus, personality), sources, sitting, init))


@app.command()
def mimic(
    recipe: RecipeFile = None,
    out: Out = DEFAULT_OUT,
    minutes: Minutes = None,
    corpus: CorpusFolder = None,
    init: Copied = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Tune the language model that writes in unfamiliar voices, and pack it for --model."""
    from training.mimic.recipe import DEFAULT, load_mimic_recipe
    from training.runs import run_mimic
    from training.text_corpus import PACKAGED, load_corpus

    sitting, settings = _sitting(out, minutes, device, threads), load_mimic_recipe(recipe or DEFAULT)
    _conclude("Tuning", run_mimic(settings, load_corpus(corpus or PACKAGED), sitting, init))


@app.command()
def coach(
    recipe: RecipeFile = None,
    out: Out = COACHED_OUT,
    minutes: Minutes = None,
    corpus: CorpusFolder = None,
    init: Annotated[Path | None, _folder("--init", "The weights whose mimic is coached [shipped].")] = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Teach a mimic to prefer the better of its graded drafts, and pack it for --model."""
    from training.mimic.recipe import COACHING, load_coaching_recipe
    from training.runs import run_coaching
    from training.text_corpus import PACKAGED

    sitting, settings = _sitting(out, minutes, device, threads), load_coaching_recipe(recipe or COACHING)
    _conclude("Coaching", run_coaching(settings, corpus or PACKAGED, sitting, init))


@app.command()
def witness(
    captions: Captions = None,
    photos: Photos = None,
    ids: Ids = None,
    recipe: RecipeFile = None,
    out: Out = DEFAULT_OUT,
    minutes: Minutes = None,
    corpus: CorpusFolder = None,
    init: Copied = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Tune the vision-language model that writes the plain caption, and pack it for --model."""
    from training.photo_sets import PhotoSources
    from training.runs import run_witness
    from training.text_corpus import PACKAGED, load_corpus
    from training.witness.recipe import DEFAULT, load_witness_recipe

    sitting, settings = _sitting(out, minutes, device, threads), load_witness_recipe(recipe or DEFAULT)
    sources = PhotoSources(captions or (), photos or (), ids=ids)
    _conclude("Tuning", run_witness(settings, load_corpus(corpus or PACKAGED), sources, sitting, init))


@app.command()
def adapt(
    sentences: Annotated[
        str, typer.Argument(metavar="CORPUS", help="A few hundred captions in one style: anything that --style takes.")
    ],
    recipe: RecipeName = "default",
    out: Annotated[Path | None, typer.Option("--out", metavar="DIR", help="The model's folder [runs/STYLE].")] = None,
    minutes: Minutes = None,
    column: options.Column = None,
    corpus: CorpusFolder = None,
    init: Annotated[Path | None, _folder("--init", "Adapt these weights, not the shipped ones.")] = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Tune the styling to one voice, from its sentences alone, and pack the weights for --model."""
    from engine.styles.resolve import resolve_style
    from training.runs import run_adapt

    style = resolve_style(sentences, column, console.warn)
    sitting = _sitting(out or DEFAULT_OUT.parent / style.name, minutes, device, threads)
    _conclude("Adapting", run_adapt(*_recipe_and_text(recipe, corpus, None), style.examples, sitting, init))


def _recipe_and_text(name: str, corpus: Path | None, personality: list[Path] | None) -> "tuple[Recipe, Corpus]":
    from training.recipe import load_recipe
    from training.text_corpus import PACKAGED, load_corpus

    recipe = load_recipe(name)
    if personality and not recipe.unlabelled:
        raise UsageError("--personality needs a recipe with an [unlabelled] section, such as fs-stylecap.")
    return recipe, load_corpus(corpus or PACKAGED, personality or ())


def _sitting(out: Path, minutes: float | None, device: options.DeviceName, threads: int | None) -> "Sitting":
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "16384")  # room for the kernels of every batch shape
    import torch

    from engine.model.device import resolve_device, thread_count
    from training import team
    from training.loop import Sitting

    console.volume.quiet |= team.rank() > 0
    runtime = options.runtime(device, threads=threads)
    torch.set_num_threads(thread_count(runtime))
    deadline = None if minutes is None else time.monotonic() + 60 * minutes
    bars = sys.stderr.isatty() and not console.volume.quiet
    return Sitting(out, deadline, torch.device(resolve_device(runtime)), console.info, bars)


def _conclude(stage: str, complete: bool) -> None:
    console.info(f"{stage} is complete." if complete else "Time is up. The same command goes on from here.")
