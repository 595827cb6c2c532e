"""The result row, and its lines of text, JSON Lines and CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from engine.values import Description, Kind, Styled

Format = Literal["text", "jsonl", "csv"]

PLAIN = "plain"  # the `style` of a row that has none
FIELDS = ("file_name", "kind", "style", "caption", "plain", "variants", "keywords", "style_score", "confidence")
RESTYLE_FIELDS = FIELDS[2:]

_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_BYTE_ESCAPE = re.compile(r"\\x(5c|[89a-f][0-9a-f])")
_NEEDS_BYTE_ESCAPE = re.compile(f"[\udc80-\udcff]|(?={_BYTE_ESCAPE.pattern})\\\\")


@dataclass(frozen=True)
class Affixes:
    """Fixed text around every caption."""

    prefix: str = ""
    suffix: str = ""

    def around(self, caption: str) -> str:
        return " ".join(part for part in (one_line(self.prefix), caption, one_line(self.suffix)) if part)


@dataclass(frozen=True)
class Row:
    """One caption. A row of `restyle` has no `file_name` or `kind`, and no picture to be confident about."""

    style: str
    caption: str
    plain: str
    variants: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    style_score: float = 0.0
    confidence: float | None = None
    file_name: str | None = None
    kind: Kind | None = None

    def as_dict(self) -> dict[str, Any]:
        """The fields in their documented order, as JSON holds them."""
        fields = {name: getattr(self, name) for name in (RESTYLE_FIELDS if self.file_name is None else FIELDS)}
        return fields | {"variants": list(self.variants), "keywords": list(self.keywords)}


def make_row(
    style: str,
    source: Description | str,
    styled: Styled,
    affixes: Affixes | None = None,
    file_name: str | None = None,
    kind: Kind | None = None,
) -> Row:
    """The row for a described picture, or for a plain caption that the user gave."""
    affixes = affixes or Affixes()
    return Row(
        style=style,
        caption=affixes.around(styled.caption),
        plain=source if isinstance(source, str) else source.plain,
        variants=tuple(map(affixes.around, styled.variants)),
        keywords=() if isinstance(source, str) else tuple(source.keywords),
        style_score=round(float(styled.style_score), 3),
        confidence=None if isinstance(source, str) else round(float(source.confidence), 3),
        file_name=file_name,
        kind=kind,
    )


def one_line(text: str) -> str:
    return " ".join(text.split())


def escape_controls(text: str) -> str:
    r"""Spell tabs, line ends and terminal codes as `\t`, `\n` and `\x1b`."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def escape_bytes(name: str) -> str:
    r"""Spell the bytes of a file name that are not UTF-8 as `\xe9`, in a way that `unescape_bytes` undoes."""
    return _NEEDS_BYTE_ESCAPE.sub(lambda match: f"\\x{ord(match[0]) & 0xFF:02x}", name)


def unescape_bytes(cell: str) -> str:
    if "\\" not in cell:
        return cell
    return _BYTE_ESCAPE.sub(lambda match: bytes.fromhex(match[1]).decode("ascii", "surrogateescape"), cell)


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run, in a way that `unescape_formula` undoes."""
    return "'" + cell if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def json_line(fields: Mapping[str, Any]) -> str:
    r"""One line of valid UTF-8. A byte of a file name that is not UTF-8 becomes `\udce9`, as Python reads it back."""
    text = json.dumps(fields, ensure_ascii=False)
    if not text.isascii():
        text = re.sub("[\x85\u2028\u2029\ud800-\udfff]", lambda match: f"\\u{ord(match[0]):04x}", text)
    return text + "\n"


def csv_cells(fields: Mapping[str, Any], for_spreadsheets: bool = True) -> dict[str, str]:
    """The fields as the text of CSV cells: lists are JSON, and nothing runs as a formula."""
    cells = {}
    for name, value in fields.items():
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else "" if value is None else str(value)
        text = escape_bytes(text) if name == "file_name" else _SURROGATE.sub("\ufffd", text)
        cells[name] = escape_formula(text) if for_spreadsheets else text
    return cells


def csv_line(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()


def text_lines(row: Row) -> str:
    """`path<TAB>caption`, or the caption alone, with a line for each variant."""
    start = "" if row.file_name is None else escape_controls(row.file_name) + "\t"
    return "".join(f"{start}{one_line(caption)}\n" for caption in row.variants or (row.caption,))


def lines(rows: Iterable[Row], format: Format, header: bool = True) -> Iterator[str]:
    """The rows as standard output gets them, line ends included. CSV starts with its header."""
    for number, row in enumerate(rows):
        if format == "text":
            yield text_lines(row)
        elif format == "jsonl":
            yield json_line(row.as_dict())
        else:
            cells = csv_cells(row.as_dict())
            if header and number == 0:
                yield csv_line(cells)
            yield csv_line(cells.values())
