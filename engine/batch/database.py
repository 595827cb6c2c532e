"""An SQLite file that several runs share, and that starts afresh when it is damaged."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from engine.errors import OutputError

T = TypeVar("T")
Change = tuple[str, Sequence[Sequence[Any]]]  # a statement, and the values to run it with

_WAIT_SECONDS = 60
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def text(blob: bytes) -> str:
    """A string as it was stored. Strings go in as bytes, since file names need not be valid Unicode."""
    return blob.decode("utf-8", "surrogatepass")


def _bound(values: Iterable[Any]) -> list[Any]:
    return [value.encode("utf-8", "surrogatepass") if isinstance(value, str) else value for value in values]


class Database:
    """If the file can't be used, an `essential` database raises OutputError; any other warns and forgets."""

    def __init__(
        self, path: Path, schema: str, warn: Callable[[str], None], essential: bool, keep_damaged: bool = False
    ) -> None:
        self.path = path
        self._schema = schema
        self._warn = warn
        self._essential = essential
        self._keep_damaged = keep_damaged
        self._connection: sqlite3.Connection | None = None
        self._given_up = False

    def query(self, statement: str, *values: Any) -> list[tuple]:
        return self._attempt(lambda connection: connection.execute(statement, _bound(values)).fetchall()) or []

    def change(self, *changes: Change) -> None:
        """All of them, or none."""

        def apply(connection: sqlite3.Connection) -> None:
            with connection:
                for statement, rows in changes:
                    connection.executemany(statement, map(_bound, rows))

        if any(rows for _, rows in changes):
            self._attempt(apply)

    def close(self) -> None:
        if self._connection:
            with contextlib.suppress(sqlite3.Error):
                self._connection.close()
        self._connection = None

    def _attempt(self, action: Callable[[sqlite3.Connection], T]) -> T | None:
        if self._given_up:
            return None
        try:
            try:
                return action(self._connection or self._connect())
            except sqlite3.DatabaseError as error:
                # What can be made again is not worth a second thought; anything else must be damaged for certain.
                if _code(error) not in _DAMAGE and (self._keep_damaged or _code(error) != sqlite3.SQLITE_ERROR):
                    raise
                self._start_afresh()
                return action(self._connect())
        except (sqlite3.DatabaseError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            if self._essential:
                raise OutputError(f"Can't write {self.path}: {cause}.") from error
            self._warn(f"Going on without {self.path}: {cause}.")
            self._given_up = True
            return None

    def _connect(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._connection = connection = sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level="IMMEDIATE")
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                connection.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {self._schema}")
                return connection
            except sqlite3.OperationalError as error:  # SQLite does not wait for a lock while it changes journals
                if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def _start_afresh(self) -> None:
        self.close()
        aside = self.path.with_suffix(".damaged")
        if self._keep_damaged:
            with contextlib.suppress(FileNotFoundError):
                self.path.replace(aside)
        for ending in ("", "-wal", "-shm"):
            self.path.with_name(self.path.name + ending).unlink(missing_ok=True)
        self._warn(f"{self.path} was damaged and is being rebuilt." + f" The old one is {aside}." * self._keep_damaged)


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
