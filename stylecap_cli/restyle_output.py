"""Where restyled captions go: a table on a terminal, lines in a pipe, or files."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from engine.atomic import open_atomic
from engine.errors import OutputError, UsageError
from engine.outputs import rows
from engine.styles.restyling import Line, Restyler
from stylecap_cli import console
from stylecap_cli.options import FormatName

Writer = Callable[[list[Line]], None]

_FORMATS: dict[str, rows.Format] = {".txt": "text", ".csv": "csv", ".jsonl": "jsonl"}


@contextlib.contextmanager
def open_writers(
    paths: Sequence[Path], overwrite: bool, format: FormatName | None, restyler: Restyler
) -> Iterator[Writer]:
    """Yields `write(batch)`. Files appear whole when the block ends, or not at all."""
    if not paths:
        yield _to_stdout(format, restyler)
        return
    from engine.batch.locks import Claim, claimed  # filelock is slow to import

    distinct = {os.path.realpath(path): path for path in paths}
    with claimed(Claim(tables=list(distinct), trees=[], folders=[])), contextlib.ExitStack() as stack:
        for path in distinct.values():
            _check(path, overwrite)
        writers = [stack.enter_context(_to_file(path, restyler.wording.variants)) for path in distinct.values()]

        def write(batch: list[Line]) -> None:
            for writer in writers:
                writer(batch)

        yield write


def _check(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise UsageError(f"Can't tell the format of {path}. restyle writes .txt, .csv and .jsonl.")
    with _writing(path):
        if not overwrite and path.is_file() and path.stat().st_size:
            raise UsageError(f"{path} exists. Add --overwrite to replace it.")


def _header(format: rows.Format) -> str:
    return rows.csv_line(rows.RESTYLE_FIELDS) if format == "csv" else ""


def _render(batch: list[Line], format: rows.Format, variants: int) -> str:
    if format != "text":
        return "".join(rows.lines(itertools.chain.from_iterable(batch), format, header=False))
    return "".join(_text_line(line, variants) + "\n" for line in batch)


def _text_line(line: Line, variants: int) -> str:
    """All styles and variants between tabs, each always in the same field."""
    if not line[0].plain:
        return ""
    captions = [row.variants or (row.caption,) for row in line]
    return "\t".join(rows.one_line(caption) for some in captions for caption in (*some, *[""] * (variants - len(some))))


def _to_stdout(name: FormatName | None, restyler: Restyler) -> Writer:
    if name is None and sys.stdout.isatty():
        return _print_table
    format: rows.Format = name.value if name else "text"
    header = iter([_header(format)])
    return lambda batch: console.out(next(header, "") + _render(batch, format, restyler.wording.variants))


def _print_table(batch: list[Line]) -> None:
    for line in batch:
        if not line[0].plain:
            continue
        width = max(len(rows.PLAIN), *(len(row.style) for row in line))
        cells = [(row.style, caption) for row in line for caption in row.variants or (row.caption,)]
        text = "".join(f"{name:<{width}}  {caption}\n" for name, caption in [(rows.PLAIN, line[0].plain), *cells])
        console.out(console.printable(text) + "\n")


@contextlib.contextmanager
def _to_file(path: Path, variants: int) -> Iterator[Writer]:
    format = _FORMATS[path.suffix.lower()]
    with contextlib.ExitStack() as stack:
        with _writing(path):
            file = stack.enter_context(open_atomic(path))
            if format == "csv":
                file.write(_header(format).encode("utf-8-sig"))  # without the mark, Excel garbles accents

        def write(batch: list[Line]) -> None:
            with _writing(path):
                file.write(_render(batch, format, variants).encode(errors="replace"))

        yield write
        with _writing(path):
            stack.close()


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"Can't write {path}: {error.strerror or error}.") from error
