"""An `-o` file: new rows wait in memory for a little while, and are then merged into it as a stream."""

import heapq
import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from engine.batch.destination import Bookkeeper, Result
from engine.batch.drives import is_below
from engine.batch.ledger import Entry, Settled, Slot
from engine.batch.report import unwritable
from engine.batch.table_rows import read_rows
from engine.errors import MediaError, OutputError
from engine.media.find import Found
from engine.outputs.csv_file import same_cell
from engine.outputs.existing import Existing, compose
from engine.outputs.naming import RelativeNames
from engine.outputs.replacing import ATTEMPTS, ChangedMeanwhile, check_writable, replacing, signature
from engine.outputs.rows import FIELDS
from engine.outputs.table_files import Cells, GalleryFile, table_file

# A save costs as much as the table is long, so the pauses grow with it and saving stays a twentieth of a run.
PAUSE_PER_SAVE = 20
# Memory cuts a pause short, but only once a share of the table waits: a fixed number would make the saves quadratic.
MAX_WAITING_ROWS = 10_000
WAITING_SHARE = 0.1

Key = tuple[str, str]  # file_name, style


class Table:
    def __init__(self, path: Path, books: Bookkeeper) -> None:
        self.path = path
        self.names = RelativeNames(str(path))
        self._file = table_file(path)
        self.wants_thumbnails = isinstance(self._file, GalleryFile)
        self._output = str(path.resolve())
        self._books = books
        self._afresh = books.request.overwrite
        self._captions: dict[Key, str] = {}  # from `open` until the survey is over
        self._columns = list(FIELDS)
        self._in_order = True
        self._length = 0  # about how many rows the file has
        self._read_as = ""
        self._waiting: dict[Key, Result] = {}
        self._gone: set[str] = set()
        self._next_save = 0.0

    def open(self) -> None:
        try:
            if self.path.exists() and not self.path.is_file():
                check_writable(self.path)
            for row in self._scan():
                self._captions.setdefault(_key(row), row["caption"] or "")
            self._length = len(self._captions)
        except OSError as error:
            raise unwritable(self.path, error) from error

    def has_rows_below(self, folder: str) -> bool:
        real = self.names.path(self.names.prefix(folder))
        return any(name and is_below(self.names.path(name), real) for name, _ in self._captions)

    def prune(self, absent_drives: Sequence[str]) -> int:
        """Mark the rows of files that are gone, whatever this run's paths and filters. Returns how many."""
        self._gone = {name for name in {name for name, _ in self._captions} if self._is_gone(name, absent_drives)}
        return sum(name in self._gone for name, _ in self._captions)

    def survey(self, files: Sequence[Found]) -> Iterator[tuple[Found, str | MediaError]]:
        books, names = self._books, [self.names.name(found.path) for found in files]
        for style in books.request.voices:
            verdicts = books.ledger.verdicts(self._output, style)
            for name, found in zip(names, files, strict=True):
                if (text := self._captions.get((name, style))) is None:
                    yield found, style
                elif not books.stands(verdicts.get(name), stamp := self._stamp(found, style, text)):
                    slot = Slot(self._output, name, style)
                    try:
                        existing, _ = books.recognise(slot, Existing(text), books.content_of(found))
                    except MediaError as error:
                        yield found, error
                    else:
                        if books.needs_caption(slot, existing, style, stamp):
                            yield found, style
        self._captions = {}

    def check_writable(self) -> None:
        try:
            check_writable(self.path)
        except OSError as error:
            raise unwritable(self.path, error) from error

    def write(self, result: Result, style: str) -> None:
        self._waiting[self.names.name(result.found.path), style] = result

    def save_if_due(self) -> None:
        crowded = len(self._waiting) >= max(MAX_WAITING_ROWS, self._length * WAITING_SHARE)
        if crowded or time.monotonic() >= self._next_save:
            self.save()

    def finish(self) -> None:
        self.save(even_if_idle=bool(self._gone) or self._afresh or not self.path.exists())

    def save(self, even_if_idle: bool = False) -> None:
        if not (self._waiting or even_if_idle):
            return
        start = time.monotonic()
        for _ in range(ATTEMPTS):
            try:
                self._merge_into_file()
            except ChangedMeanwhile:
                continue
            except OSError as error:
                raise unwritable(self.path, error) from error
            self._next_save = time.monotonic() + PAUSE_PER_SAVE * (time.monotonic() - start)
            return
        raise OutputError(f"Can't write {self.path}: another program keeps changing it.")

    def _rows(self) -> Iterator[Cells]:
        return iter(()) if self._afresh else read_rows(self.path, self._file, self._books.ledger)

    def _scan(self) -> Iterator[Cells]:
        """The rows, noting their columns and whether someone has sorted them another way."""
        read_as, columns, last, in_order = signature(self.path), dict[str, object](), ("", ""), True
        for row in self._rows():
            columns |= row
            in_order = last <= (last := _key(row)) and in_order
            yield row
        self._read_as, self._in_order, self._columns = read_as, in_order, list(columns | dict.fromkeys(FIELDS))

    def _merge_into_file(self) -> None:
        if signature(self.path) != self._read_as:
            for _ in self._scan():
                pass
        if isinstance(self._file, GalleryFile):
            waiting = self._waiting.items()
            self._file.thumbnails = {name: result.thumbnail for (name, _), result in waiting if result.thumbnail}
        written: list[tuple[Settled, Entry]] = []
        with replacing(self.path, self._read_as) as file:
            old = self._rows() if self._in_order else sorted(self._rows(), key=_key)
            self._file.write(file, self._columns, self._merged(old, written))
            self._books.ledger.intend((settled.slot, entry) for settled, entry in written)
        self._read_as, self._in_order, self._afresh = signature(self.path), True, False
        self._waiting, self._gone = {}, set()
        self._books.ledger.confirm([settled for settled, _ in written])

    def _merged(self, old: Iterable[Cells], written: list[tuple[Settled, Entry]]) -> Iterator[Cells]:
        kept = (row for row in old if row["file_name"] not in self._gone)
        new: Iterator[Cells] = ({"file_name": name, "style": style} for name, style in sorted(self._waiting))
        self._length = 0
        for key, rows in groupby(heapq.merge(kept, new, key=_key), key=_key):
            self._length += 1
            if key in self._waiting:
                first, *others = rows
                yield self._revised(first, self._waiting[key], written)
                yield from others[:-1]  # rows that a person has doubled; the last is our placeholder
            else:
                yield from rows

    def _revised(self, row: Cells, result: Result, written: list[tuple[Settled, Entry]]) -> Cells:
        """The row with its new caption, judged anew, and with every cell that a person has edited left as it is."""
        books, (name, style), text = self._books, _key(row), row.get("caption") or ""
        slot = Slot(self._output, name, style)
        existing, entry = books.recognise(slot, Existing(text), lambda: result.content)
        if not books.needs_caption(slot, existing, style, self._stamp(result.found, style, text)):
            return row
        text, ours = compose(existing, result.rows[style].caption, books.request.if_exists)
        cells = result.rows[style].as_dict() | {"file_name": name, "caption": text}
        settled = books.written(slot, self._stamp(result.found, style, text), result, ours)
        written.append((settled, books.entry(result, style, text, ours, json.dumps(cells))))
        before = json.loads(entry.cells) if entry and entry.cells else {}
        edited = {
            column: row[column]
            for column in before.keys() & row.keys() - {"file_name", "style", "caption"}
            if row[column] not in ("", None) and not same_cell(row[column], before[column])
        }
        return row | cells | edited

    def _stamp(self, found: Found, style: str, text: str) -> str:
        return self._books.stamp(found, style, zlib.crc32(text.encode("utf-8", "surrogatepass")))

    def _is_gone(self, name: str, absent_drives: Sequence[str]) -> bool:
        """Only if the system says so: a file that can't be looked at may well be there."""
        try:
            os.lstat(path := self.names.path(name))
        except (FileNotFoundError, NotADirectoryError):
            return not any(is_below(os.path.realpath(path), drive) for drive in absent_drives)
        except (OSError, ValueError):
            return False
        return False


def _key(row: Cells) -> Key:
    return row["file_name"], row["style"]
