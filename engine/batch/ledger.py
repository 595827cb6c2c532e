"""What must outlive the cache: which text is ours, which files are bad, and which folders have had media.

A text is entered before it is written and its forerunners are struck out afterwards, so wherever a run is killed, what
is on the disk is in the ledger.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from engine.batch.database import Database, text
from engine.folders import state_dir
from engine.media.find import Found
from engine.outputs.existing import Verdict

_SCHEMA = """
CREATE TABLE IF NOT EXISTS texts (output, name, style, text, ours, picture, content, asked, maker, cells);
CREATE INDEX IF NOT EXISTS texts_by_slot ON texts (output, name, style);
CREATE INDEX IF NOT EXISTS texts_by_text ON texts (text, content);
CREATE INDEX IF NOT EXISTS texts_by_content ON texts (content);
CREATE TABLE IF NOT EXISTS verdicts (output, style, name, stamp, verdict, PRIMARY KEY (output, style, name))
    WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS bad_files (path PRIMARY KEY, size, mtime_ns, cause);
CREATE TABLE IF NOT EXISTS folders (path PRIMARY KEY, mounted);
"""
_AT_SLOT = "output = ? AND name = ? AND style = ?"
_ENTRY = "text, ours, picture, content, asked, maker, cells"


class Slot(NamedTuple):
    """A place for one caption: (table, file_name, style), or (folder, sidecar's name, kind of sidecar)."""

    output: str
    name: str
    style: str


class Entry(NamedTuple):
    """A text that we wrote."""

    text: str
    ours: str  # less than the text where it was joined to a person's
    picture: str  # its file name
    content: str
    asked: str
    maker: str
    cells: str = ""  # the whole row of a table, as JSON


class Settled(NamedTuple):
    """A verdict that stands for as long as nothing in its stamp changes."""

    slot: Slot
    stamp: str
    verdict: Verdict


class Ledger:
    def __init__(self, warn: Callable[[str], None], essential: bool = True) -> None:
        self._database = Database(state_dir() / "ledger-1.sqlite", _SCHEMA, warn, essential, keep_damaged=True)

    def close(self) -> None:
        self._database.close()

    def entries(self, slot: Slot) -> list[Entry]:
        """Oldest first. There are several only after an interrupted write."""
        return _entries(self._database.query(f"SELECT {_ENTRY} FROM texts WHERE {_AT_SLOT} ORDER BY rowid", *slot))

    def moved_entry(self, written: str, content: Callable[[], str]) -> Entry | None:
        """Where we wrote this text for the same picture under another path. `content` is asked only if need be."""
        if not self._database.query("SELECT 1 FROM texts WHERE text = ? LIMIT 1", written):
            return None
        statement = f"SELECT {_ENTRY} FROM texts WHERE text = ? AND content = ? ORDER BY rowid DESC LIMIT 1"
        return next(iter(_entries(self._database.query(statement, written, content()))), None)

    def entries_for(self, content: str) -> list[Entry]:
        """All that we wrote about a picture, wherever it was. Newest first."""
        statement = f"SELECT {_ENTRY} FROM texts WHERE content = ? ORDER BY rowid DESC"
        return _entries(self._database.query(statement, content))

    def slots(self, output: str) -> list[Slot]:
        statement = "SELECT DISTINCT name, style FROM texts WHERE output = ?"
        return [Slot(output, text(name), text(style)) for name, style in self._database.query(statement, output)]

    def intend(self, writes: Iterable[tuple[Slot, Entry]]) -> None:
        rows = [(*slot, *entry) for slot, entry in writes]
        self._database.change(("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows))

    def confirm(self, written: Sequence[Settled]) -> None:
        """The texts last intended for these slots are on the disk."""
        older = f"DELETE FROM texts WHERE {_AT_SLOT} AND rowid < (SELECT max(rowid) FROM texts WHERE {_AT_SLOT})"
        self._database.change((older, [(*item.slot, *item.slot) for item in written]), _settling(written))

    def settle(self, settled: Sequence[Settled]) -> None:
        self._database.change(_settling(settled))

    def verdicts(self, output: str, style: str) -> dict[str, tuple[bytes, int]]:
        """The stamp and the verdict for each name."""
        statement = "SELECT name, stamp, verdict FROM verdicts WHERE output = ? AND style = ?"
        return {text(name): (stamp, verdict) for name, stamp, verdict in self._database.query(statement, output, style)}

    def bad_files(self) -> dict[Found, str]:
        """The cause for each, by its real path."""
        rows = self._database.query("SELECT * FROM bad_files")
        return {Found(text(path), size, int(mtime_ns)): text(cause) for path, size, mtime_ns, cause in rows}

    def note_bad_files(self, bad: dict[Found, str], recovered: Iterable[Found]) -> None:
        rows = [(found.path, found.size, str(found.mtime_ns), cause) for found, cause in bad.items()]
        self._database.change(
            ("DELETE FROM bad_files WHERE path = ?", [(found.path,) for found in recovered]),
            ("INSERT OR REPLACE INTO bad_files VALUES (?, ?, ?, ?)", rows),
        )

    def folders(self) -> dict[str, bool]:
        """The folders that have had media, and whether a drive was mounted on each."""
        return {text(path): bool(mounted) for path, mounted in self._database.query("SELECT * FROM folders")}

    def note_folders(self, folders: dict[str, bool], forget: Iterable[str]) -> None:
        self._database.change(
            ("DELETE FROM folders WHERE path = ?", [(path,) for path in forget]),
            ("INSERT OR REPLACE INTO folders VALUES (?, ?)", list(folders.items())),
        )


def _entries(rows: list[tuple]) -> list[Entry]:
    return [Entry(*map(text, row)) for row in rows]


def _settling(settled: Sequence[Settled]) -> tuple[str, list[tuple]]:
    rows = [(slot.output, slot.style, slot.name, stamp, int(verdict)) for slot, stamp, verdict in settled]
    return "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)", rows
