"""The `stylecap` command: its subcommands, and how a failure becomes a message and an exit code."""

import io
import os
import signal
import sys
import traceback
from types import FrameType
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from engine.errors import StylecapError
from stylecap_cli import cache, caption, console, doctor, evaluate, export, restyle, style, train

EXIT_INTERRUPTED = 130
EXIT_CLOSED_PIPE = 141


class Terminated(KeyboardInterrupt):
    """SIGTERM, unwinding the way Ctrl-C does."""

    exit_code = 143


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, typer.TyperException):
            raise
        except BrokenPipeError:
            console.discard_output()
            raise typer.Exit(EXIT_CLOSED_PIPE) from None
        except KeyboardInterrupt as stop:
            console.info("Interrupted.")
            raise typer.Exit(getattr(stop, "exit_code", EXIT_INTERRUPTED)) from None
        except Exception as error:
            raise typer.Exit(_report(error, ctx.params["verbose"] or console.volume.verbose)) from error


def _report(error: Exception, verbose: bool) -> int:
    if verbose:
        traceback.print_exception(error)
    if isinstance(error, StylecapError):
        console.error(str(error))
        return error.exit_code
    hint = "" if verbose else " Run `stylecap -v ...` to see where."
    console.error(f"Unexpected {type(error).__name__}: {str(error).rstrip('.')}.{hint}")
    return 1


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        console.out(f"stylecap {version('stylecap')}\n")
        raise typer.Exit


app = typer.Typer(
    name="stylecap",
    cls=Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show the traceback of a failure.")] = False,
) -> None:
    """Caption photos and videos in your own voice, from a few example sentences."""
    console.volume.quiet = console.volume.verbose = False


app.command()(caption.caption)
app.command()(restyle.restyle)
app.command()(export.export)
app.command("eval")(evaluate.evaluate)
app.command()(doctor.doctor)
app.add_typer(style.app, name="style")
app.add_typer(train.app, name="train")
app.add_typer(cache.app, name="cache")


def _terminate(number: int, frame: FrameType | None) -> None:
    raise Terminated


def main() -> None:
    # After `>&-` or `2>&-` Python has no such stream, and would print messages among the results.
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    # Always UTF-8, also under cron's LANG=C; a file name that is not UTF-8 leaves as the bytes that it came as.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="\n")
    if isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    signal.signal(signal.SIGTERM, _terminate)
    app(prog_name="stylecap")
