"""A tuned model's tokens, which are runs of bytes: an emoji may take several."""

import codecs
from collections.abc import Container
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
# Byte-level BPE shows a printable byte as itself, and the others, in order, from U+0100 on.
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(256 + number): byte for number, byte in enumerate(sorted(set(range(256)) - set(_PRINTABLE)))
}


class Pieces:
    def __init__(self, base: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(base / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # a user's "<|endoftext|>" is only text
        added = self._tokenizer.get_added_tokens_decoder()
        self._special, self._special_tokens = frozenset(added), {own.content: token for token, own in added.items()}
        self._bytes = cache(lambda token: bytes(_BYTES[sign] for sign in self._tokenizer.id_to_token(token) or ""))

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False).ids

    def special(self, name: str) -> int:
        return self._special_tokens[name]

    def spell(self, pending: bytes, token: int, signs: Container[bytes]) -> tuple[str, bytes] | None:
        """The whole characters that the token completes, and the bytes left over.

        None if they would be no text, or beyond ASCII and not among `signs`.
        """
        if token in self._special or not self._bytes(token):
            return None
        data = pending + self._bytes(token)
        try:
            text, used = codecs.utf_8_decode(data, "strict", False)
        except UnicodeDecodeError:
            return None
        parts = [*(sign.encode() for sign in text if not " " <= sign <= "~"), data[used:]]
        return (text, data[used:]) if all(part in signs for part in parts if part) else None


def signs_of(text: str) -> frozenset[bytes]:
    """The text's characters beyond ASCII, and the beginnings of each."""
    spelt = {sign.encode(errors="replace") for sign in text if sign > "~"}
    return frozenset(sign[:end] for sign in spelt for end in range(1, len(sign) + 1))
