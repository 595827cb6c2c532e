"""The options that only `stylecap caption` has."""

from pathlib import Path
from typing import Annotated, Any

import typer

from engine.outputs.existing import IfExists as Mode
from engine.outputs.naming import Naming
from engine.outputs.sidecar_files import SidecarKind
from stylecap_cli.options import OUTPUT, RUNNING, WORDING
from stylecap_cli.ray_address import FORMS

FILES = "Choosing files"
RERUNS = "Reruns"


def _option(panel: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel=panel, **settings)


Paths = Annotated[
    list[str] | None,
    typer.Argument(metavar="PATH", help="Photos, videos and folders, with their subfolders.", show_default=False),
]
FilesFrom = Annotated[
    str | None, _option(FILES, "--files-from", metavar="FILE|-", help="Read more paths from a file, one on each line.")
]
Null = Annotated[bool, _option(FILES, "--null", "-0", help="NUL bytes separate the paths of --files-from.")]
Include = Annotated[
    list[str] | None, _option(FILES, "--include", metavar="GLOB", help="Only files that match. May be repeated.")
]
Exclude = Annotated[
    list[str] | None,
    _option(FILES, "--exclude", metavar="GLOB", help="Leave out files and folders that match. May be repeated."),
]
Shard = Annotated[
    str | None, _option(FILES, "--shard", metavar="I/N", help="Do only part I of N, to share a library between runs.")
]
DryRun = Annotated[bool, _option(FILES, "--dry-run", help="List the files that would be captioned; write nothing.")]

Vocabulary = Annotated[
    Path | None,
    _option(
        WORDING,
        "--vocabulary",
        metavar="FILE",
        readable=False,
        help="Your own things to look for, such as species or products: one on each line.",
    ),
]

Output = Annotated[
    list[Path] | None,
    _option(
        OUTPUT,
        "--output",
        "-o",
        metavar="FILE",
        readable=False,
        help="Results as .csv, .jsonl or .html (a gallery), merged into what is there. May be repeated.",
    ),
]
Sidecar = Annotated[
    list[SidecarKind] | None,
    _option(OUTPUT, "--sidecar", help="A file beside each photo: a.txt, a.caption or a.jpg.xmp. May be repeated."),
]
SidecarNaming = Annotated[
    Naming | None,
    _option(OUTPUT, "--sidecar-naming", help="a.txt or a.jpg.txt. Default: stem for text, full for XMP."),
]
Errors = Annotated[
    Path | None, _option(OUTPUT, "--errors", metavar="FILE", readable=False, help="List the failures as JSON Lines.")
]

IfExists = Annotated[
    Mode,
    _option(
        RERUNS,
        "--if-exists",
        help="What happens to a caption that is already there. `update` rewrites only our own unedited text.",
    ),
]
Prune = Annotated[bool, _option(RERUNS, "--prune", help="Drop the rows of files that are gone.")]
Overwrite = Annotated[bool, _option(RERUNS, "--overwrite", help="Start each -o file afresh.")]
RetryFailed = Annotated[bool, _option(RERUNS, "--retry-failed", help="Try files that could not be decoded again.")]

Frames = Annotated[int, _option(RUNNING, "--frames", min=1, max=20, metavar="N", help="Frames taken from a video.")]
NoCache = Annotated[bool, _option(RUNNING, "--no-cache", help="Neither read nor keep vectors and plain captions.")]
Ray = Annotated[
    bool,
    _option(
        RUNNING,
        "--ray",
        help=f"Run on a Ray cluster: a new one on this machine, or with `--ray ADDRESS` the one at {FORMS}. "
        "An argument of any other form is a PATH.",
    ),
]
