"""What `stylecap caption` shows: its rows, its failures and its summary."""

import sys
import time
from collections.abc import Sequence

from engine.batch.report import Failure, Summary
from engine.batch.request import Request
from engine.outputs.existing import Verdict
from engine.outputs.rows import Format, Row, escape_controls, lines
from stylecap_cli import console
from stylecap_cli.console import counted
from stylecap_cli.options import FormatName


class Display:
    warn = staticmethod(console.warn)
    progress = staticmethod(console.progress)

    def __init__(self, request: Request, format: FormatName | None) -> None:
        self._request = request
        self._format: Format = format.value if format else "text"
        self._as_table = format is None and sys.stdout.isatty()
        self._name_width = 0
        self._first = True
        self._start = time.monotonic()
        if format and request.writes_files:
            console.warn("--format is for standard output, which gets nothing when there is -o or --sidecar.")

    def failed(self, failure: Failure) -> None:
        console.error(f"{escape_controls(failure.path)}: {failure.cause}")

    def captioned(self, rows: Sequence[Row]) -> None:
        if self._request.writes_files:
            for row in rows:
                console.detail(f"{escape_controls(row.file_name or '')} ({row.style}): {row.caption}")
        elif rows:
            console.out(self._table(rows) if self._as_table else "".join(lines(rows, self._format, self._first)))
            self._first = False

    def close(self, summary: Summary) -> None:
        console.out("".join(escape_controls(path) + "\n" for path in summary.to_do))
        known = [failure for failure in summary.failures if failure.known]
        for failure in known:
            console.detail(f"{escape_controls(failure.path)}: {failure.cause} (as before)")
        dropped = "Would drop" if self._request.dry_run else "Dropped"
        notes = [
            (summary.failed, "{} failed.", "file"),
            (len(known), "Passed over {} that failed before; --retry-failed tries again.", "file"),
            (summary.kept[Verdict.THEIRS], "Kept {} that a person wrote or edited.", "caption"),
            (
                summary.kept[Verdict.OUTDATED],
                "Skipped {} of ours that another style, option or version may have made; "
                "--if-exists update rewrites them.",
                "caption",
            ),
            (summary.pruned, dropped + " {} whose files are gone.", "row"),
        ]
        console.info(self._headline(summary))
        for number, note, noun in notes:
            if number:
                console.info(note.format(counted(number, noun)))

    def _headline(self, summary: Summary) -> str:
        files = counted(summary.found, "file")
        if not summary.found:
            return "Found no photos or videos."
        if self._request.dry_run:
            return f"Would caption {len(summary.to_do):,} of {files}."
        if not summary.captioned and not summary.failed:
            return f"Nothing new among {files}."
        return f"Captioned {summary.captioned:,} of {files} in {console.duration(time.monotonic() - self._start)}."

    def _table(self, rows: Sequence[Row]) -> str:
        """Each batch is a table of its own, with columns as wide as the first one's, so rows show as they come."""
        from rich.cells import cell_len
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        terminal = Console()
        names = [console.printable(escape_controls(row.file_name or "")) for row in rows]
        self._name_width = max(self._name_width, min(max(map(cell_len, names)), terminal.width // 3), len("File"))
        styles = list(self._request.voices)
        table = Table(box=None, show_header=self._first, pad_edge=False)
        table.add_column("File", style="cyan", width=self._name_width, overflow="fold")
        if len(styles) > 1:
            table.add_column("Style", style="dim", width=max(map(cell_len, ["Style", *styles])), overflow="fold")
        table.add_column("Caption", overflow="fold")
        for name, row in zip(names, rows, strict=True):
            captions = "\n".join(row.variants or [row.caption])
            cells = [name if row.style == styles[0] else "", *[row.style] * (len(styles) > 1), captions]
            table.add_row(*(Text(console.printable(cell)) for cell in cells))
        with terminal.capture() as captured:
            terminal.print(table)
        return captured.get()
