"""Choosing the column of a table that holds the examples."""

import re
from collections.abc import Mapping, Sequence

from engine.errors import UsageError

_TEXT_NAMES = {"caption", "text", "example", "sentence", "description", "post", "message", "content", "tweet", "body"}
MAX_LISTED = 20


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def is_text_name(name: str) -> bool:
    return column_key(name).removesuffix("s") in _TEXT_NAMES


def is_prose(cell: str) -> bool:
    return sum(any(map(str.isalpha, word)) for word in cell.split(maxsplit=20)) >= 3


def choose_column(columns: Mapping[str, Sequence[str]], wanted: str | None) -> Sequence[str]:
    """The cells of the wanted column (a name, or a number from 1), or of the only one that can be meant."""
    names = list(columns)
    if wanted is not None:
        found = [wanted] if wanted in columns else [name for name in names if column_key(name) == column_key(wanted)]
        found = found or [name for name in names if name.endswith(f".{wanted}")]
        found = found or [name for number, name in enumerate(names, 1) if str(number) == wanted]
        if not found:
            raise UsageError(f"it has no column '{wanted}'. Its columns are {_listed(names)}.")
        return columns[found[0]]
    filled = [name for name in names if any(cell.strip() for cell in columns[name])]
    if not filled:
        return []
    prose = [name for name in filled if _mostly_prose(columns[name])]
    named = [name for name in filled if is_text_name(name.rpartition(".")[2])]
    candidates = [name for name in named if name in prose] or prose or named
    if not candidates and len(names) > 1:
        raise UsageError(f"none of its columns holds sentences: {_listed(names)}. Name one with --column.")
    candidates = candidates or filled
    if len(candidates) > 1:
        raise UsageError(
            f"it is unclear which column holds the examples: {_listed(candidates)}. Name it with --column."
        )
    return columns[candidates[0]]


def _mostly_prose(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.strip()][:200]
    return sum(map(is_prose, filled)) >= len(filled) / 2


def _listed(names: list[str]) -> str:
    return ", ".join(f"'{name[:40]}'" for name in names[:MAX_LISTED]) + (", ..." if len(names) > MAX_LISTED else "")
