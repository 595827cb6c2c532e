"""Plain captions to restyle, one on each line, read as they come and in bounded memory."""

import io
from collections.abc import Iterator

from engine.errors import UsageError
from engine.styles.examples import not_plain_text
from engine.styles.json_tables import looks_like_json
from engine.styles.limits import MAX_CAPTION_CHARACTERS
from engine.styles.markers import strip_marker, strip_path, unquote
from engine.text_files import decode_text, tidy, wide_or_marked_encoding

_READ_LIMIT = 8 * MAX_CAPTION_CHARACTERS  # room for wide characters and padding


def plain_lines(file: io.BufferedReader, name: str) -> Iterator[str | None]:
    """One caption for each line: empty for a blank line, None for one that is too long to be a caption."""
    head = file.peek(4096)[:4096]
    start = decode_text(head)
    if kind := not_plain_text(start) or (looks_like_json(start) and "JSON"):
        raise UsageError(f"{name} is {kind}. Give plain text with one caption on each line.")
    encoding = wide_or_marked_encoding(head)
    is_wide = encoding not in (None, "utf-8-sig")
    # Latin-1 hands over the bytes unchanged, to be decoded a line at a time: the first accent may come late.
    text = io.TextIOWrapper(file, encoding=encoding if is_wide else "latin-1", errors="replace")
    try:
        for line in _bounded_lines(text):
            if line is None:
                yield None
                continue
            decoded = line if is_wide else decode_text(line.encode("latin-1"))
            caption = unquote(strip_marker(tidy(strip_path(decoded))))
            yield caption if len(caption) <= MAX_CAPTION_CHARACTERS else None
    finally:
        if not file.closed:
            text.detach()  # the file is the caller's to close


def _bounded_lines(text: io.TextIOWrapper) -> Iterator[str | None]:
    while line := text.readline(_READ_LIMIT):
        if len(line) < _READ_LIMIT or line.endswith("\n"):
            if line != "\x1a":  # the end-of-file mark of DOS programs
                yield line
            continue
        while line and not line.endswith("\n"):
            line = text.readline(_READ_LIMIT)
        yield None
