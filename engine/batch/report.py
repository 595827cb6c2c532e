"""What a run tells its caller: events as they happen, and a summary at the end."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

from engine.atomic import write_atomic
from engine.errors import OutputError
from engine.outputs.naming import as_unicode
from engine.outputs.replacing import check_writable
from engine.outputs.rows import Row, json_line


class Failure(NamedTuple):
    path: str
    cause: str
    known: bool = False  # an earlier run has reported it


class Listener(Protocol):
    def warn(self, message: str) -> None: ...

    def failed(self, failure: Failure) -> None:
        """Not called for known failures."""

    def captioned(self, rows: Sequence[Row]) -> None:
        """The rows of some files, in path order, with `file_name` as the user typed it."""

    def progress(self, total: int) -> AbstractContextManager[Callable[[int], None]]: ...


class InOrder:
    """Passes on the rows of batches 0, 1, 2 and so on, holding back those that come early."""

    def __init__(self, show: Callable[[Sequence[Row]], None]) -> None:
        self._show = show
        self._early: dict[int, Sequence[Row]] = {}
        self._next = 0

    def add(self, number: int, rows: Sequence[Row]) -> None:
        self._early[number] = rows
        while self._next in self._early:
            self._show(self._early.pop(self._next))
            self._next += 1


@dataclass
class Summary:
    found: int = 0
    captioned: int = 0
    pruned: int = 0
    to_do: list[str] = field(default_factory=list)  # filled by a dry run
    kept: Counter[int] = field(default_factory=Counter)  # captions, by their Verdict
    failures: list[Failure] = field(default_factory=list)

    @property
    def failed(self) -> int:
        return sum(not failure.known for failure in self.failures)


def unwritable(path: Path | str, error: OSError) -> OutputError:
    return OutputError(f"Can't write {path}: {error.strerror or error}.")


def _is_stream(path: Path) -> bool:
    """Such as /dev/stderr, which may lead to a log file that is not ours to replace."""
    return path.is_char_device() or path.is_fifo() or path.parent in (Path("/dev"), Path("/dev/fd"))


def check_errors_file(path: Path) -> None:
    try:
        if not _is_stream(path):
            check_writable(path)
    except OSError as error:
        raise unwritable(path, error) from error


def write_errors(path: Path, failures: Sequence[Failure]) -> None:
    fields = (
        {"file_name": as_unicode(name), "error": cause, "known": known} for name, cause, known in sorted(failures)
    )
    data = "".join(map(json_line, fields)).encode()
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
        else:
            write_atomic(path, data)
    except OSError as error:
        raise unwritable(path, error) from error
