"""Reading example sentences from whatever the user has: typed text, a table, a profile or a folder of sidecars."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

from engine.errors import UsageError
from engine.styles.columns import choose_column
from engine.styles.csv_tables import csv_columns, looks_like_table
from engine.styles.json_tables import json_columns, looks_like_json, parse_json
from engine.styles.limits import MAX_BYTES, MAX_EXAMPLE_CHARACTERS, MAX_EXAMPLES, MAX_PARAGRAPH_CHARACTERS, MAX_ROWS
from engine.styles.profile_format import is_profile, profile_examples
from engine.styles.prose import examples_in
from engine.styles.sidecars import sidecar_captions
from engine.text_files import decode_text, is_binary, split_lines, tidy

Warn = Callable[[str], None]

CSV_SUFFIXES = (".csv", ".tsv")
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DOCUMENTS = {
    "a Word, Excel or other zipped document": r"PK\x03\x04",
    "a PDF": r"%PDF-",
    "rich text (RTF)": r"\{\\rtf",
    "HTML or XML": r"\s*<(?:\?xml|\?xpacket|x:xmpmeta|!doctype|html)",
}


def ignore(message: str) -> None:
    """The `warn` of a caller that wants no warnings."""


def read_examples(path: Path, column: str | None = None, warn: Warn = ignore) -> tuple[str, ...]:
    """The distinct examples of a file or folder, in order. Raises UsageError, naming the cause."""
    try:
        if path.is_dir():
            return _from_folder(path, warn)
        with path.open("rb") as file:
            return read_stream(file, str(path), column, warn)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from error


def read_stream(file: BinaryIO, name: str, column: str | None = None, warn: Warn = ignore) -> tuple[str, ...]:
    """Like `read_examples`, for an open file. `name` is used in messages, and its suffix hints at the format."""
    try:
        candidates = _parse(_text(file), Path(name).suffix.lower(), column)
        examples = usable_examples(candidates, lambda message: warn(f"{name}: {message}"))
        if not examples:
            raise UsageError("it holds no example sentences. Write one on each line.")
    except UsageError as error:
        raise UsageError(f"Can't use {name} as a style: {error}") from error
    return examples


def usable_examples(candidates: Iterable[str], warn: Warn) -> tuple[str, ...]:
    """Tidied, without blanks and repeats, and within the limits."""
    examples: dict[str, None] = {}
    too_long = 0
    for example in filter(None, map(tidy, candidates)):
        if len(example) > MAX_EXAMPLE_CHARACTERS:
            too_long += 1
            continue
        examples[example] = None
        if len(examples) > MAX_EXAMPLES:
            raise UsageError(f"there are more than {MAX_EXAMPLES:,} examples. Keep the most typical; a dozen will do.")
    if too_long and not examples:
        raise UsageError(f"every example is longer than {MAX_EXAMPLE_CHARACTERS:,} characters.")
    if too_long:
        warn(f"left out {too_long} of the examples for being longer than {MAX_EXAMPLE_CHARACTERS:,} characters.")
    return tuple(examples)


def not_plain_text(head: str) -> str | None:
    """What a file is, if its start shows that it is no plain text."""
    for kind, signature in _DOCUMENTS.items():
        if re.match(signature, head, re.IGNORECASE):
            return kind
    return "a binary file" if is_binary(head) else None


def _from_folder(folder: Path, warn: Warn) -> tuple[str, ...]:
    try:
        examples = usable_examples(sidecar_captions(folder, warn), lambda message: warn(f"{folder}: {message}"))
        if not examples:
            raise UsageError("the folder holds no captions in .txt, .caption or .xmp sidecars.")
    except UsageError as error:
        raise UsageError(f"Can't use {folder} as a style: {error}") from error
    return examples


def _text(file: BinaryIO) -> str:
    """The file's text, with Unix line ends."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UsageError(f"it is larger than {MAX_BYTES // 10**6} MB. A dozen typical sentences will do.")
    if max(data.count(b"\n"), data.count(b"\r")) > MAX_ROWS:
        raise UsageError(f"it has more than {MAX_ROWS:,} lines. A dozen typical sentences will do.")
    if kind := not_plain_text(decode_text(data[:4096])):
        raise UsageError(f"it is {kind}. Save the examples as plain text (.txt) or CSV.")
    return re.sub(r"\r\r\n|\r\n?", "\n", decode_text(data).rstrip("\x00\x1a"))


def _parse(text: str, suffix: str, column: str | None) -> Iterable[str]:
    if suffix in JSON_SUFFIXES or looks_like_json(text):
        values = parse_json(text)
        if len(values) == 1 and is_profile(values[0]):
            return profile_examples(values[0])
        return choose_column(json_columns(values), column)
    if suffix in CSV_SUFFIXES or looks_like_table(text, column):
        return choose_column(csv_columns(text, column), column)
    lines = split_lines(text)
    if any(len(line) > MAX_PARAGRAPH_CHARACTERS for line in lines):
        raise UsageError(f"a line is longer than {MAX_PARAGRAPH_CHARACTERS:,} characters. Write one example a line.")
    return examples_in(lines)
