"""The options of `stylecap eval`, and which suites take them."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import UsageError
from stylecap_cli.evaluate_output import ScoreFormat

SOME = "For some suites"


class Suite(StrEnum):
    coco = "coco"
    flickr = "flickr"
    wild = "wild"
    msvd = "msvd"
    senticap = "senticap"
    flickrstyle = "flickrstyle"
    unseen = "unseen"
    diversity = "diversity"
    review = "review"
    own = "own"


class Split(StrEnum):
    val = "val"
    test = "test"


class Metrics(StrEnum):
    main = "main"
    all = "all"


class Judge(StrEnum):
    regression = "regression"
    bert = "bert"


TAKEN_BY = {
    "--style": (Suite.own, Suite.diversity),
    "--variants": (Suite.diversity,),
    "--annotations": (Suite.own,),
    "--judge bert": (Suite.senticap, Suite.flickrstyle),
    "--metrics all": tuple(suite for suite in Suite if suite not in (Suite.unseen, Suite.review)),
    "--describer smolvlm": tuple(suite for suite in Suite if suite is not Suite.unseen),
    "--output": (Suite.review,),
    "--items": (Suite.review,),
    "--answers": (Suite.review,),
}


def refuse_strays(suite: Suite, given: Mapping[str, object]) -> None:
    """An option that was silently ignored would put a wrong name on the figures."""
    for option, value in given.items():
        if value and suite not in TAKEN_BY[option]:
            raise UsageError(f"The {suite} suite does not take {option}. It is for: {', '.join(TAKEN_BY[option])}.")


def _option(*names: str, metavar: str | None = None, help: str) -> typer.models.OptionInfo:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=SOME)


SuiteName = Annotated[Suite, typer.Argument(metavar="SUITE", help=f"One of: {', '.join(Suite)}.")]
Data = Annotated[
    Path | None,
    typer.Option("--data", metavar="DIR", help="The scoring sets, or for `own` your photos. `unseen` needs none."),
]
SplitName = Annotated[Split, typer.Option("--split", help="Tune on val; keep test for final weights.")]
Vectors = Annotated[
    bool,
    typer.Option("--vectors", help="Use a set's vectors.npz, where it has one, in place of the encoder and witness."),
]
MetricSet = Annotated[
    Metrics, typer.Option("--metrics", help="`all` adds BLEU, METEOR, SPICE, CLIPScore, GM2 and perplexity.")
]
Format = Annotated[ScoreFormat, typer.Option("--format", help="How to show the scores.")]
Captions = Annotated[
    Path | None, typer.Option("--captions", metavar="FILE", help="Also write every caption, as JSON Lines.")
]
Styles = Annotated[
    list[str] | None,
    _option("--style", "-s", metavar="STYLE", help="own, diversity (default romantic): a style. May be repeated."),
]
Variants = Annotated[
    int | None,
    typer.Option(
        "--variants", min=2, max=50, metavar="N", help="diversity: captions a photo. Default 5.", rich_help_panel=SOME
    ),
]
Annotations = Annotated[
    list[Path] | None,
    _option("--annotations", metavar="FILE", help="own: a file as for `train stage2 --captions`. Repeatable."),
]
JudgeName = Annotated[Judge, _option("--judge", help="senticap, flickrstyle: what judges sACC. `bert` wants a GPU.")]
JudgeModel = Annotated[
    Path | None, _option("--judge-model", metavar="DIR", help="A pretrained BERT for `--judge bert` to start from.")
]
Output = Annotated[
    Path | None, _option("--output", "-o", metavar="FILE", help="review, step 1: where to write the items to judge.")
]
Items = Annotated[Path | None, _option("--items", metavar="FILE", help="review, step 2: the file that step 1 wrote.")]
Answers = Annotated[
    list[Path] | None,
    _option("--answers", metavar="FILE", help="review, step 2: the judge's answers. May be repeated."),
]
