"""Earlier posts as JSON Lines, or as one JSON list."""

import json
import re
from collections.abc import Iterator
from typing import Any

from engine.errors import UsageError
from engine.styles.limits import MAX_COLUMNS, MAX_ROWS

MAX_DEPTH = 8


def looks_like_json(text: str) -> bool:
    """A house format may open with a bracket too, but not with a bracket and a quote."""
    return re.match(r'\s*(?:\{\s*"[^"\n]*"\s*:|\[\s*(?:\{\s*"|"))', text) is not None


def parse_json(text: str) -> list[Any]:
    """The values in the text, whether there is one in all or one on each line."""
    if text.count(",") > MAX_ROWS * 20:
        raise UsageError("it has too many fields. Keep only the field of examples.")
    text = re.sub(r"(?m)^[ \t]*(?:```|//|#).*", "", text)  # comments, and the fence of a chat's answer
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[^\s,\ufeff]")
    values, position = [], 0
    while start := gap.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise UsageError(f"line {error.lineno} is not valid JSON ({error.msg}).") from error
        except (RecursionError, ValueError) as error:
            raise UsageError("its JSON is nested too deeply, or holds an endless number.") from error
        values.append(value)
    return values


def json_columns(values: list[Any]) -> dict[str, list[str]]:
    """The strings under each key. Nested keys are joined by dots, as in `media.title`."""
    columns: dict[str, list[str]] = {}
    for name, cell in _strings(values, ()):
        columns.setdefault(name, []).append(cell)
        if len(columns) > MAX_COLUMNS:
            raise UsageError(f"it has more than {MAX_COLUMNS} keys. Keep only the field of examples.")
    return columns


def _strings(value: Any, keys: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield ".".join(keys) or "text", value
    elif isinstance(value, list) and depth <= MAX_DEPTH:
        for item in value:
            yield from _strings(item, keys, depth + 1)
    elif isinstance(value, dict) and depth <= MAX_DEPTH:
        for key, item in value.items():
            yield from _strings(item, (*keys, key), depth + 1)
