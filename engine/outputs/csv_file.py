"""CSV that Excel opens rightly, read back however Excel has saved it."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from engine.outputs.rows import FIELDS, csv_cells, unescape_bytes, unescape_formula
from engine.text_files import wide_or_marked_encoding

_REQUIRED = ("file_name", "style", "caption")
_SCORES = ("style_score", "confidence")
_MAX_CELL = 1 << 24
_REPEAT = "\0"  # marks, after its name, a column whose name is empty or taken


def flattened(text: str) -> str:
    """What is left of a text once it has been saved as Windows-1252."""
    return re.sub(r"\?+", "?", text.encode("cp1252", "replace").decode("cp1252"))


def same_cell(cell: object, value: object) -> bool:
    """Whether a cell still holds `value`, however a spreadsheet spells numbers."""
    if cell == value or not isinstance(cell, str):
        return cell == value
    if isinstance(value, float):
        return re.fullmatch(r"\d+([.,]\d+)?", cell) is not None and float(cell.replace(",", ".")) == value
    return cell == csv_cells({"": value}, for_spreadsheets=False)[""]


class CsvFile:
    """Keeps the separator and decimal mark that it finds, since the user's Excel wants those, but writes UTF-8."""

    def __init__(self, for_spreadsheets: bool = True) -> None:
        self.lossy = False
        self._for_spreadsheets = for_spreadsheets
        self._separator = ","
        self._decimal_comma = False

    def read(self, path: Path) -> Iterator[dict[str, Any]]:
        encoding = _encoding(path)
        self.lossy = encoding in ("cp1252", "utf-8")  # no mark, so Excel may have left only ASCII and question marks
        csv.field_size_limit(_MAX_CELL)
        with path.open(encoding=encoding, newline="") as file:
            try:
                first = file.readline(_MAX_CELL)
                columns = self._header(file.readline(_MAX_CELL) if first.startswith("sep=") else first)
                for cells in csv.reader(file, delimiter=self._separator, strict=True):
                    if any(cells):
                        yield self._row(columns, cells)
            except csv.Error as error:
                raise ValueError(f"it does not parse as CSV: {error}") from error

    def write(self, file: BinaryIO, columns: list[str], rows: Iterable[dict[str, Any]]) -> None:
        # Excel takes a file without a byte-order mark for Windows-1252; programs take the mark for text.
        text = io.TextIOWrapper(file, "utf-8-sig" if self._for_spreadsheets else "utf-8", newline="")
        try:
            writer = csv.writer(text, delimiter=self._separator if self._for_spreadsheets else ",")
            writer.writerow(column.partition(_REPEAT)[0] for column in columns)
            for row in rows:
                cells = row | self._our_cells(row)
                writer.writerow([cells.get(column, "") for column in columns])
        finally:
            text.detach()

    def _header(self, line: str) -> list[str]:
        for separator in ",;\t":
            names = next(csv.reader([line], delimiter=separator), [])
            if all(name in names for name in _REQUIRED):
                self._separator = separator
                return [
                    name if name and name not in names[:place] else f"{name}{_REPEAT}{place}"
                    for place, name in enumerate(names)
                ]
        raise ValueError("its first line does not name the columns file_name, style and caption")

    def _row(self, columns: list[str], cells: list[str]) -> dict[str, Any]:
        if len(cells) != len(columns):
            columns.extend(f"{_REPEAT}{place}" for place in range(len(columns), len(cells)))
            cells += [""] * (len(columns) - len(cells))
        row = dict(zip(columns, cells, strict=True))
        if self._for_spreadsheets:
            if "\0'" in "\0".join(["", *cells]):  # a quick look, since a rerun reads every row
                row |= {name: unescape_formula(row[name]) for name in FIELDS if name in row}
            self._decimal_comma |= "," in row.get("confidence", "")
        row["file_name"] = unescape_bytes(row["file_name"])
        return row

    def _our_cells(self, row: dict[str, Any]) -> dict[str, str]:
        """Added columns are the user's, formulas included, and pass through as they are."""
        cells = csv_cells({name: row[name] for name in FIELDS if name in row}, self._for_spreadsheets)
        if self._decimal_comma:
            cells |= {name: cells[name].replace(".", ",") for name in _SCORES if isinstance(row.get(name), float)}
        return cells


def _encoding(path: Path) -> str:
    with path.open("rb") as file:
        if marked := wide_or_marked_encoding(file.read(4)):
            return marked
        file.seek(0)
        try:
            for _ in codecs.iterdecode(iter(lambda: file.read(1 << 20), b""), "utf-8"):
                pass
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8"
