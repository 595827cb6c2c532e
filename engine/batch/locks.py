"""Keeping two runs off one output.

Each run posts what it writes in the state folder and holds a lock on the notice. The system lets go of that lock when
the process dies, however it dies, and the next run throws the notice away. Runs with another state folder never see
the notice, so outputs are also marked where they lie.
"""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path, PurePath

from filelock import FileLock, Timeout

from engine.batch.marks import is_marked, marking
from engine.batch.report import unwritable
from engine.errors import BusyError
from engine.folders import state_dir

_SIDECARS = "/"  # the mark on a tree; no table can have this name
_MOST_MARKED_TREES = 100  # each keeps a folder open


@dataclass(frozen=True)
class Claim:
    """All paths are real ones."""

    tables: list[str]
    trees: list[str]  # sidecars go anywhere below these
    folders: list[str]  # and directly into these
    split: str = ""  # the same for all the shards of one job
    shard: int = 0

    def overlap(self, other: "Claim") -> str | None:
        """An output that both runs write."""
        shared = sorted(set(self.tables) & set(other.tables))
        if not (self.split and self.split == other.split and self.shard != other.shard):
            shared += sorted(set(self.folders) & set(other.folders)) + self._inside(other) + other._inside(self)
        return shared[0] if shared else None

    def _inside(self, other: "Claim") -> list[str]:
        trees = set(map(PurePath, other.trees))
        return [path for path in self.trees + self.folders if trees & {PurePath(path), *PurePath(path).parents}]


@contextlib.contextmanager
def claimed(claim: Claim) -> Iterator[None]:
    """Raises BusyError if a live run has claimed any of it."""
    board = state_dir() / "locks"
    notice = board / f"{os.getpid()}-{uuid.uuid4().hex[:8]}.json"
    lock = FileLock(notice.with_suffix(".held"))
    try:
        try:
            board.mkdir(parents=True, exist_ok=True)
            with FileLock(board / "board.lock"):
                _check_others(board, claim)
                lock.acquire()
                notice.write_text(json.dumps(asdict(claim)), encoding="ascii")
        except OSError as error:
            raise unwritable(board, error) from error
        with _marked(claim):
            yield
    finally:
        lock.release()
        _throw_away(notice)


@contextlib.contextmanager
def _marked(claim: Claim) -> Iterator[None]:
    """Shards mark no trees, since they would shut each other out."""
    around = {str(folder) for path in claim.trees + claim.folders for folder in (path, *PurePath(path).parents)}
    for folder in sorted(around):
        if is_marked(folder, _SIDECARS):
            raise BusyError(f"Another run is writing to {folder}. Try again later.")
    marks = {table: os.path.split(table) for table in claim.tables}
    if not claim.split:
        marks |= {tree: (tree, _SIDECARS) for tree in claim.trees[:_MOST_MARKED_TREES]}
    with contextlib.ExitStack() as stack:
        for output, mark in marks.items():
            if stack.enter_context(marking(*mark)):
                raise BusyError(f"Another run is writing to {output}. Try again later.")
        yield


def _check_others(board: Path, claim: Claim) -> None:
    for notice in {file.with_suffix(".json") for file in board.iterdir() if file.suffix in (".json", ".held")}:
        try:
            with FileLock(notice.with_suffix(".held"), timeout=0):
                pass
        except Timeout:
            with contextlib.suppress(FileNotFoundError, ValueError):  # its run is just ending
                if output := claim.overlap(Claim(**json.loads(notice.read_text(encoding="ascii")))):
                    process = notice.name.partition("-")[0]
                    raise BusyError(
                        f"Another run (process {process}) is writing to {output}. Try again later."
                    ) from None
        else:
            _throw_away(notice)


def _throw_away(notice: Path) -> None:
    for file in (notice, notice.with_suffix(".held")):
        with contextlib.suppress(OSError):
            file.unlink()
