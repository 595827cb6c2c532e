"""The files that `-o` writes. Each reads back as rows, so that a run can merge into it."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from engine.errors import UsageError
from engine.outputs.csv_file import CsvFile
from engine.outputs.rows import json_line

Cells = dict[str, Any]


class TableFile(Protocol):
    lossy: bool  # whether the file last read may have been through an encoding that lacks some characters

    def read(self, path: Path) -> Iterator[Cells]:
        """The rows of a file that is not empty. Raises ValueError, with the cause, if it is no such table."""

    def write(self, file: BinaryIO, columns: list[str], rows: Iterable[Cells]) -> None: ...


def _checked(row: object, where: str) -> Cells:
    if not isinstance(row, dict) or not all(isinstance(row.get(name), str) for name in ("file_name", "style")):
        raise ValueError(f"{where} has no file_name and style")
    if not isinstance(row.get("caption", ()), str | None):
        raise ValueError(f"{where} has no caption")
    return row


class JsonLinesFile:
    lossy = False

    def read(self, path: Path) -> Iterator[Cells]:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    row = json.loads(line)
                except (ValueError, RecursionError):
                    raise ValueError(f"line {number} is not JSON") from None
                yield _checked(row, f"line {number}")

    def write(self, file: BinaryIO, columns: list[str], rows: Iterable[Cells]) -> None:
        blank = dict.fromkeys(columns)
        file.writelines(json_line(blank | row).encode() for row in rows)


class GalleryFile:
    """A page is rendered whole, so unlike the other tables it is held in memory."""

    lossy = False

    def __init__(self) -> None:
        self.thumbnails: dict[str, bytes] = {}  # of the rows that wait to be written
        self._on_page: dict[str, bytes] = {}

    def read(self, path: Path) -> Iterator[Cells]:
        from engine.outputs.gallery import read_gallery

        page = read_gallery(path.read_bytes())
        if page is None:
            raise ValueError("it is not a gallery of ours")
        rows, self._on_page = page
        return (_checked(row, "a row") for row in rows)

    def write(self, file: BinaryIO, columns: list[str], rows: Iterable[Cells]) -> None:
        from engine.outputs.gallery import render_gallery

        rows = list(rows)
        known = self._on_page | self.thumbnails
        file.write(render_gallery(rows, {name: known[name] for row in rows if (name := row["file_name"]) in known}))


def table_file(path: Path) -> TableFile:
    match path.suffix.lower():
        case ".csv":
            return CsvFile(for_spreadsheets=path.name != "metadata.csv")
        case ".jsonl":
            return JsonLinesFile()
        case ".html":
            return GalleryFile()
    raise UsageError(f"-o {path}: the name must end in .csv, .jsonl or .html.")
