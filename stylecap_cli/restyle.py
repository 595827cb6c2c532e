"""`stylecap restyle`: plain captions in, styled captions out."""

import contextlib
import functools
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from engine.errors import UsageError
from engine.model.device import batch_size_for
from engine.outputs.rows import Affixes
from engine.styles.examples import CSV_SUFFIXES
from engine.styles.limits import MAX_CAPTION_CHARACTERS
from engine.styles.plain_lines import plain_lines
from engine.styles.resolve import resolve_styles
from engine.styles.restyling import Restyler
from engine.values import Runtime, Style, Wording
from stylecap_cli import console, options
from stylecap_cli.restyle_output import open_writers

if TYPE_CHECKING:
    from engine.model.captioner import Captioner


def restyle(
    file: Annotated[
        str, typer.Argument(metavar="[FILE|-]", help="Plain captions, one on each line. Default: standard input.")
    ] = "-",
    style: options.Styles = None,
    column: options.Column = None,
    strength: options.Strength = 1.0,
    variants: options.Variants = 1,
    seed: options.Seed = 0,
    max_words: options.MaxWords = None,
    avoid: options.Avoid = None,
    prefix: options.Prefix = "",
    suffix: options.Suffix = "",
    output: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Results as .txt, .csv or .jsonl. May be repeated.",
            rich_help_panel=options.OUTPUT,
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an -o file that exists.", rich_help_panel=options.OUTPUT)
    ] = False,
    format: options.Format = None,
    model: options.Model = None,
    fast: options.Fast = False,
    device: options.Device = options.DeviceName.auto,
    batch_size: options.BatchSize = None,
    threads: options.Threads = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Reword plain captions in a style: one line out for each line in."""
    runtime = options.runtime(device, batch_size, threads, fast)
    restyler = make_restyler(
        resolve_styles(style or [], column, console.warn),
        options.wording(strength, variants, seed, max_words, avoid),
        Affixes(prefix, suffix),
        model,
        runtime,
    )
    too_long: list[int] = []
    done = 0
    with _open(file) as source, open_writers(output or [], overwrite, format, restyler) as write:
        if is_typed := source.isatty():
            console.info("Type a caption on each line; end with Ctrl-D (Ctrl-Z and Enter on Windows).")
        for batch in restyler.batches(_captions(source, file, too_long), 1 if is_typed else batch_size_for(runtime)):
            write(batch)
            done += len(batch)
            console.detail(f"{console.counted(done, 'line')} done")
    if output:
        console.info(f"Wrote the captions of {console.counted(done, 'line')} to {', '.join(map(str, output))}.")
    if too_long:
        raise typer.Exit(1)


def make_restyler(
    styles: list[Style], wording: Wording, affixes: Affixes, model: Path | None, runtime: Runtime
) -> Restyler:
    @functools.cache
    def load() -> "Captioner":
        from stylecap.loading import load_captioner

        return load_captioner(model, runtime, console.info, pictures=False)

    return Restyler(load, styles, wording, affixes)


@contextlib.contextmanager
def _open(file: str) -> Iterator[io.BufferedReader]:
    if file == "-":
        stream = sys.stdin.buffer
        yield stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(cast(io.RawIOBase, stream))
        return
    if Path(file).suffix.lower() in CSV_SUFFIXES:
        raise UsageError(f"{file} is a table. Save its column of captions as a text file, one on each line.")
    try:
        opened = Path(file).open("rb")  # noqa: SIM115 - errors of the caller's block are not about this file
    except OSError as error:
        hint = " To restyle a sentence, pipe it in." if " " in file and not Path(file).suffix.strip(".") else ""
        raise UsageError(f"Can't read {file}: {error.strerror}.{hint}") from error
    with opened:
        yield opened


def _captions(source: io.BufferedReader, file: str, too_long: list[int]) -> Iterator[str]:
    """A line that is too long is reported and left blank, so that the lines below it stay in step."""
    name = "Standard input" if file == "-" else file
    try:
        for number, caption in enumerate(plain_lines(source, name), 1):
            if caption is None:
                too_long.append(number)
                console.error(f"{name}, line {number}: longer than {MAX_CAPTION_CHARACTERS:,} characters; left blank.")
            yield caption or ""
    except OSError as error:
        raise UsageError(f"Can't read {file}: {error.strerror}.") from error
