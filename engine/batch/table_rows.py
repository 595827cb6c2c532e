"""The rows that an `-o` file holds now, however a person or Excel has left them."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from engine.batch.ledger import Ledger, Slot
from engine.errors import UsageError
from engine.outputs.csv_file import flattened, same_cell
from engine.outputs.rows import csv_cells
from engine.outputs.table_files import Cells, TableFile

_TELLING = (("caption", "plain", "confidence"), ("plain", "confidence"), ("caption",))  # the surest first


def read_rows(path: Path, file: TableFile, ledger: Ledger) -> Iterator[Cells]:
    """Raises UsageError if the file is not a table of ours."""
    if not path.exists() or not path.stat().st_size:
        return
    restorer = _Restorer(str(path.resolve()), ledger)
    try:
        for row in file.read(path):
            yield restorer.restored(row) if file.lossy else row
    except UnicodeError as error:
        raise UsageError(f"{path} is not in UTF-8. Save it in that, or add --overwrite to replace it.") from error
    except ValueError as error:
        raise UsageError(
            f"{path} is not a table of captions: {error}. Choose another name, or add --overwrite to replace it."
        ) from error


class _Restorer:
    """Saved as Windows-1252, other scripts and emoji become question marks. The ledger knows what they were."""

    def __init__(self, output: str, ledger: Ledger) -> None:
        self._output = output
        self._ledger = ledger
        self._unclaimed: dict[tuple[str, str], list[Slot]] | None = None

    def restored(self, row: Cells) -> Cells:
        if "?" not in "".join(row.values()):
            return row
        slot = self._slot(row)
        row = row | {"file_name": slot.name, "style": slot.style}
        for entry in self._ledger.entries(slot):
            for column, cell in csv_cells(json.loads(entry.cells or "{}"), for_spreadsheets=False).items():
                if column != "file_name" and _may_have_been(row.get(column, ""), cell):
                    row[column] = cell
        return row

    def _slot(self, row: Cells) -> Slot:
        slot = Slot(self._output, row["file_name"], row["style"])
        if "?" not in slot.name + slot.style or self._ledger.entries(slot):
            return slot
        if self._unclaimed is None:
            self._unclaimed = defaultdict(list)
            for known in sorted(self._ledger.slots(self._output)):
                self._unclaimed[flattened(known.name), flattened(known.style)].append(known)
        candidates = self._unclaimed[flattened(slot.name), flattened(slot.style)]
        # Names that differ only in what was lost are told apart by their other cells, or else taken in order.
        alike = (known for columns in _TELLING for known in candidates if self._wrote(known, row, columns))
        if match := next(alike, None) or next(iter(candidates), None):
            candidates.remove(match)
        return match or slot

    def _wrote(self, slot: Slot, row: Cells, columns: Sequence[str]) -> bool:
        """Whether these cells of the row are as we wrote them for `slot`."""
        written = (json.loads(entry.cells) for entry in self._ledger.entries(slot) if entry.cells)
        return any(all(_is_left_of(row.get(column, ""), cells[column]) for column in columns) for cells in written)


def _is_left_of(cell: str, written: object) -> bool:
    return flattened(cell) == flattened(written) if isinstance(written, str) else same_cell(cell, written)


def _may_have_been(cell: str, written: str) -> bool:
    return not written.isascii() and not _beyond_1252(cell) and flattened(cell) == flattened(written)


def _beyond_1252(text: str) -> bool:
    return text.encode("cp1252", "replace").decode("cp1252") != text
