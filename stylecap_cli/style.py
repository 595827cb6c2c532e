"""`stylecap style`: save, list, show, remove, preview and map styles."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import UsageError
from engine.outputs.rows import Affixes
from engine.styles import profiles
from engine.styles.builtin import builtin_names, builtin_styles
from engine.styles.examples import read_examples, read_stream, usable_examples
from engine.styles.language import seems_english
from engine.styles.plainness import seems_plain
from engine.styles.profile_format import profile_text
from engine.styles.resolve import PROFILE_PREFIX, resolve_style, resolve_styles
from engine.values import Style
from stylecap.loading import load_captioner
from stylecap_cli import console, options
from stylecap_cli.evaluate_output import check_writable, write_file
from stylecap_cli.restyle import make_restyler
from stylecap_cli.restyle_output import open_writers

PREVIEW_CAPTIONS = (
    "A brown dog runs along a sandy beach.",
    "Two people sit on a bench in a park.",
    "A cup of coffee and a slice of cake on a wooden table.",
    "A red tram crosses a bridge at night.",
    "A hiker looks out over snowy mountains.",
)

app = typer.Typer(help="Save, list, show, remove, preview and map styles.", no_args_is_help=True)

AnyStyle = Annotated[
    str, typer.Argument(metavar="STYLE", help="A file of example sentences, a saved profile or a built-in name.")
]
ProfileName = Annotated[str, typer.Argument(metavar="NAME", help="The profile's name.")]


class ShowFormat(StrEnum):
    text = "text"
    json = "json"


@app.command()
def save(
    name: ProfileName,
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Text, CSV, JSON Lines, a profile, a folder of sidecars, or - for standard input."
        ),
    ],
    column: options.Column = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a profile of this name.")] = False,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Keep example sentences as a profile, to use as --style NAME."""
    examples = usable_examples((example for file in files for example in _read(file, column)), console.warn)
    path = profiles.save_profile(name, examples, force)
    if not seems_english(examples):
        console.warn("These examples do not seem to be English. Captions are in English, and may not follow them.")
    elif seems_plain(examples):
        console.warn(
            "These examples read like plain captions, so they may change little. "
            f"`stylecap style preview {PROFILE_PREFIX}{name}` shows what they do."
        )
    if name in builtin_names():
        console.warn(f"'{name}' now means this profile. Remove it to get the built-in style back.")
    console.info(f"Saved '{name}' with {console.counted(len(examples), 'example')} in {path}")


@app.command("list")
def list_styles() -> None:
    """List saved profiles and built-in styles, each with its number of examples and the first of them."""
    saved = profiles.profile_names()
    entries = [(style, "saved") for style in _saved_styles()]
    entries += [(style, "built-in") for style in builtin_styles() if style.name not in saved]
    cells = [(style.name, kind, str(len(style.examples)), style.examples[0]) for style, kind in entries]
    if sys.stdout.isatty():
        _print_table(cells)
    else:
        console.out("".join("\t".join(row) + "\n" for row in cells))


@app.command()
def show(
    style: AnyStyle,
    column: options.Column = None,
    format: Annotated[
        ShowFormat, typer.Option("--format", help="text: one example on each line. json: a profile file, to share.")
    ] = ShowFormat.text,
) -> None:
    """Print a style's examples, as stylecap reads them."""
    examples = resolve_style(style, column, console.warn).examples
    console.out(profile_text(examples) if format is ShowFormat.json else "\n".join(examples) + "\n")


@app.command()
def remove(name: ProfileName, quiet: options.Quiet = False) -> None:
    """Delete a saved profile."""
    name = name.removeprefix(PROFILE_PREFIX)
    if name in builtin_names() and name not in profiles.profile_names():
        raise UsageError(f"'{name}' is built in, and can't be removed.")
    profiles.remove_profile(name)
    console.info(f"Removed '{name}'.")


@app.command()
def preview(
    style: AnyStyle,
    column: options.Column = None,
    strength: options.Strength = 1.0,
    variants: options.Variants = 1,
    seed: options.Seed = 0,
    max_words: options.MaxWords = None,
    avoid: options.Avoid = None,
    format: options.Format = None,
    model: options.Model = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Try a style on five sample captions, without any photo."""
    restyler = make_restyler(
        [resolve_style(style, column, console.warn)],
        options.wording(strength, variants, seed, max_words, avoid),
        Affixes(),
        model,
        options.runtime(device, threads=threads),
    )
    with open_writers([], False, format, restyler) as write:
        for batch in restyler.batches(PREVIEW_CAPTIONS, len(PREVIEW_CAPTIONS)):
            write(batch)


@app.command("map")
def map_styles(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The picture: .png or .svg.")],
    style: Annotated[
        list[str] | None,
        typer.Option("--style", "-s", metavar="STYLE", help="Mark this in place of your profiles. May be repeated."),
    ] = None,
    column: options.Column = None,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="Another seed gives another layout.")] = 0,
    model: options.Model = None,
    device: options.Device = options.DeviceName.auto,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Draw your profiles among the built-in styles: a t-SNE picture of their examples' style vectors."""
    from training.evaluation import style_map
    from training.evaluation.suites import require_packages

    kind = output.suffix.lower().removeprefix(".")
    if kind not in ("png", "svg"):
        raise UsageError(f"The map is a .png or .svg file, and {output} is neither.")
    check_writable(output)
    own = resolve_styles(style, column, console.warn) if style else _saved_styles()
    require_packages(style_map.PACKAGES, "The map")
    captioner = load_captioner(model, options.runtime(device, threads=threads), console.info, False)
    styles = [*own, *(built_in for built_in in builtin_styles() if built_in not in own)]
    clouds = [style_map.cloud(each, each in own, captioner.style_points) for each in styles]
    write_file(output, style_map.render(clouds, style_map.lay_out(clouds, seed), kind))
    console.info(f"Drew {console.counted(len(clouds), 'style')} in {output}")
    for cloud in clouds[: len(own)]:
        console.info(f"Nearest to '{cloud.name}': {', '.join(style_map.nearest(cloud, clouds))}")


def _saved_styles() -> list[Style]:
    styles = []
    for name in profiles.profile_names():
        try:
            styles.append(profiles.load_profile(name))
        except UsageError as error:
            console.warn(str(error))
    return styles


def _read(file: str, column: str | None) -> tuple[str, ...]:
    if file == "-":
        return read_stream(sys.stdin.buffer, "standard input", column, console.warn)
    return read_examples(Path(file), column, console.warn)


def _print_table(cells: list[tuple[str, str, str, str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table("Name", "Kind", Column("Examples", justify="right"), Column("First", ratio=1), box=None, expand=True)
    for row in cells:
        table.add_row(*(Text(console.printable(cell), no_wrap=True, overflow="ellipsis") for cell in row))
    Console().print(table)
