"""CSV as spreadsheets save it: any usual separator, a title above the header, or no header at all."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from engine.errors import UsageError
from engine.outputs.rows import unescape_formula
from engine.styles.columns import column_key, is_prose, is_text_name
from engine.styles.limits import MAX_COLUMNS, MAX_ROWS
from engine.styles.markers import unquote
from engine.text_files import tidy

SEPARATORS = "\t;,|"
HEAD_ROWS = 30
HEAD_CHARACTERS = 100_000


def looks_like_table(text: str, wanted: str | None) -> bool:
    """Whether a file that is not named as a table opens with a header all the same, as Excel's .txt files do."""
    first = text.lstrip()[:1000].partition("\n")[0]
    cells = re.split(r"[\t;|]|,(?! )", first)
    return len(cells) > 1 and _names_the_text(cells, wanted) and not any(map(is_prose, cells))


def csv_columns(text: str, wanted: str | None) -> dict[str, list[str]]:
    """The cells under each heading. Columns without one are named by their number."""
    text = re.sub(r"\A\"?sep=.\"?(?=\n)", "", text)
    separator = _separator(text[:HEAD_CHARACTERS], wanted)
    rows = _rows(text, separator)
    is_typed = _is_punctuation(separator, text)
    start = _header_index([cells for _, cells in rows[:HEAD_ROWS]], wanted, is_typed)
    header, body = ([], rows) if start is None else (rows[start][1], rows[start + 1 :])
    if len(header) == 1 or (not header and is_typed):
        # One column, typed without quotes: its commas are the sentences' own.
        return {header[0] if header else "1": [_unescape(_join(cells, separator)) for _, cells in body]}
    width = len(header) or max((len(cells) for _, cells in body), default=0)
    for line, cells in body:
        if any(cell.strip() for cell in cells[width:]):
            raise UsageError(
                f"line {line} has {len(cells)} cells, but the header has {width}. "
                f"Put double quotes around text that holds {separator!r}."
            )
    columns: dict[str, list[str]] = {}
    for index in range(width):
        name = tidy(header[index]) if header else ""
        name = f"{name} {index + 1}".strip() if not name or name in columns else name
        columns[name] = [_unescape(row[index]) for _, row in body if index < len(row) and row != header]
    return columns


def _reader(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that hold something, each with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(f"line {line} is not valid CSV ({error}). Is a closing quote missing?") from error


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    if text.count(separator) > MAX_ROWS * 20:
        raise UsageError("it has too many cells. Keep only the column of examples.")
    rows = list(_reader(text, separator))
    if any(len(cells) > MAX_COLUMNS for _, cells in rows):
        raise UsageError(f"it has more than {MAX_COLUMNS} columns. Keep only the column of examples.")
    if text.count('"') % 2:
        for line, cells in rows:
            if any("\n" in cell for cell in cells):
                raise UsageError(f"a quote on line {line} or below is never closed.")
    return rows


def _separator(head: str, wanted: str | None) -> str:
    """The one that finds a known heading, and then the one that most often gives rows of one width."""

    def fit(separator: str) -> tuple[bool, int, bool]:
        rows = [cells for _, cells in islice(_reader(head, separator), HEAD_ROWS)]
        widths = [len(cells) for cells in rows if len(cells) > 1]
        even = max(map(widths.count, widths), default=0)
        return any(_names_the_text(cells, wanted) for cells in rows), even, not _is_punctuation(separator, head)

    return max(SEPARATORS, key=fit)


def _header_index(rows: list[list[str]], wanted: str | None, is_typed: bool) -> int | None:
    """The header is a row of short names. Titles may stand above it."""
    for index, cells in enumerate(rows):
        wider = next((row for row in rows[index + 1 :] if _filled(row) > 1), None)
        is_title = _filled(cells) == 1 and wider and _is_names(wider) and not is_typed
        if _names_the_text(cells, wanted) and not is_title and not any(len(cell) > 60 for cell in cells):
            return index
    widest = max(map(_filled, rows), default=0)
    for index, cells in enumerate(rows[:-1]):
        if _filled(cells) > widest / 2:
            return index if _is_names(cells) and not is_typed else None
    return None


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _is_names(cells: list[str]) -> bool:
    return not any(is_prose(cell) or cell.strip()[:1].isdigit() or cell.endswith((".", "!", "?")) for cell in cells)


def _names_the_text(cells: list[str], wanted: str | None) -> bool:
    if wanted and not wanted.isdigit() and column_key(wanted) in map(column_key, cells):
        return True
    return any(map(is_text_name, cells)) and not any(len(cell.split()) > 4 for cell in cells)


def _is_punctuation(separator: str, text: str) -> bool:
    """Programs put no space after a separator; people do."""
    return separator != "\t" and not re.search(rf"{re.escape(separator)}(?! |\d{{3}}\b)", text)


def _join(cells: list[str], separator: str) -> str:
    return f"{separator} ".join(cell for cell in cells if cell.strip())


def _unescape(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running the cell, or quotes that CSV does not know."""
    return unquote(unescape_formula(cell).strip())
