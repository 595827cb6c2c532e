"""Text as people's programs save it: any common encoding, any line end."""

import codecs
import re
import unicodedata

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_SAMPLE_BYTES = 65536
_LINE_END = re.compile(r"\r{0,2}\n|[\r\v\f\x85\u2028\u2029]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]"  # a terminal's colour codes
    r"|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]"
)
_FOREIGN_RUN = re.compile(rb"[\x80-\xff]{4}")
# Capitals inside a word, and punctuation that no word holds: what the wrong Western code page makes of accents.
_GARBLED = re.compile(r"[a-z][À-ÞŽŠŒŸ]|[A-Za-z][‚„†‡ˆ‰‹›˜¡¢£¤¥§¨«¬¯±¶¸»¿÷√∫≈∆∏∑Ω\ufffd][a-z]|\ufffd")


def decode_text(data: bytes) -> str:
    """The text of a file, without its byte-order mark. Never fails: bytes that fit no encoding become U+FFFD."""
    if encoding := wide_or_marked_encoding(data):
        return data.decode(encoding, errors="replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        pass
    if _FOREIGN_RUN.search(data) and not _holds_utf8(data) and (guess := _guess_encoding(data)):
        return data.decode(guess, errors="replace")
    if _holds_utf8(data):
        # Two programs have written to this file. Each line is in one encoding.
        return "".join(_decode_line(line) for line in data.splitlines(keepends=True))
    return _decode_western(data)


def wide_or_marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark names, or that the zero bytes of unmarked UTF-16 give away."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[0:_SAMPLE_BYTES:2], head[1:_SAMPLE_BYTES:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 2 and low.count(0) <= len(low) / 10:
            return encoding
    return None


def split_lines(text: str) -> list[str]:
    """Lines without their ends. A final line end starts no further line."""
    lines = _LINE_END.split(text)
    return lines if lines[-1] else lines[:-1]


def is_binary(text: str) -> bool:
    """Whether decoded bytes were no text at all. Padding after the text does not count."""
    sample = text.rstrip("\x00")[:_SAMPLE_BYTES]
    return len(_CONTROL.findall(sample)) > len(sample) / 50


def tidy(text: str) -> str:
    """One line with single spaces and composed accents, without the invisible marks that copying and pasting leaves."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def _holds_utf8(data: bytes) -> bool:
    return any(not line.isascii() and _is_utf8(line) for line in data.splitlines())


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return False
    return True


def _decode_line(line: bytes) -> str:
    return line.decode("utf-8") if _is_utf8(line) else _decode_western(line)


def _decode_western(data: bytes) -> str:
    """Windows-1252, unless Mac Roman reads better. Detectors guess wildly from the few accents of an English text."""
    readings = [data.decode(encoding, errors="replace") for encoding in ("cp1252", "mac-roman")]
    return min(readings, key=lambda text: len(_GARBLED.findall(text)))


def _guess_encoding(data: bytes) -> str | None:
    from charset_normalizer import from_bytes  # slow to import, and rarely needed

    match = from_bytes(data[:_SAMPLE_BYTES]).best()
    return match.encoding if match else None
