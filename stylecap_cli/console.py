"""Results go to standard output; messages and progress go to standard error."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from engine.errors import OutputError
from engine.outputs.rows import escape_bytes, escape_controls

LOG_EVERY_SECONDS = 30


@dataclass
class Volume:
    """Set by the -q and -v options as they are parsed."""

    quiet: bool = False
    verbose: bool = False


volume = Volume()


def printable(text: str) -> str:
    """Text that is safe on a terminal, whatever file names it quotes."""
    return "\n".join(escape_controls(escape_bytes(line)) for line in text.split("\n"))


def _say(message: str) -> None:
    with contextlib.suppress(OSError):  # a closed or full standard error is no reason to stop captioning
        print(printable(message), file=sys.stderr, flush=True)


def error(message: str) -> None:
    """Always shown."""
    _say(f"error: {message}")


def warn(message: str) -> None:
    """Shown unless -q."""
    if not volume.quiet:
        _say(f"warning: {message}")


def info(message: str) -> None:
    """Shown unless -q."""
    if not volume.quiet:
        _say(message)


def detail(message: str) -> None:
    """Shown with -v."""
    if volume.verbose and not volume.quiet:
        _say(message)


def out(text: str) -> None:
    """Write results, as they are and at once. The text brings its own line ends."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as cause:
        discard_output()
        raise OutputError(f"Can't write to standard output: {cause.strerror}.") from cause


def discard_output() -> None:
    """Keep Python from failing again as it flushes a broken standard output on the way out."""
    with contextlib.suppress(OSError, ValueError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextlib.contextmanager
def progress(total: int, label: str = "Captioning") -> Iterator[Callable[[int], None]]:
    """Yields `advance(count)`. Shows count, rate and time left: a bar on a terminal, an occasional line in a log."""
    if volume.quiet or not total:
        yield lambda count: None
    elif sys.stderr.isatty():
        with _bar(total, label) as advance:
            yield advance
    else:
        yield _log_lines(total, label)


@contextlib.contextmanager
def _bar(total: int, label: str) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TextColumn("{task.fields[rate]}"), TimeRemainingColumn())
    with Progress(
        *columns,
        console=Console(file=sys.stderr, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=300,
    ) as bar:
        task = bar.add_task(label, total=total, rate="")

        def advance(count: int) -> None:
            bar.advance(task, count)
            speed = bar.tasks[0].speed
            bar.update(task, rate=f"{speed:.1f}/s" if speed else "")

        yield advance


def _log_lines(total: int, label: str) -> Callable[[int], None]:
    start = last = time.monotonic()
    done = 0

    def advance(count: int) -> None:
        nonlocal done, last
        done += count
        now = time.monotonic()
        if done and now - last >= LOG_EVERY_SECONDS:
            last = now
            rate = done / (now - start)
            info(f"{label} {done:,}/{total:,}, {rate:.1f}/s, {duration((total - done) / rate)} left")

    return advance


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
