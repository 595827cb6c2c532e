"""T5's tokenizer, made lossless: what it lacks (emoji, most accents, some signs) travels as spare tokens."""

import json
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import regex
from tokenizers import Tokenizer, models, pre_tokenizers

PAD, END, UNKNOWN = 0, 1, 2
SPARE_TOKENS = 48
WORD_START = "▁"
_FIRST_STAND_IN = 0xE000  # private use, so never a piece of the vocabulary
_GRAPHEME = regex.compile(r"\X")

Symbols = dict[str, str]  # a character that T5 lacks -> the character that stands in for it


class Vocabulary:
    """The spare tokens are T5's rarest foreign pieces, renamed: T5 already knows how to copy them."""

    def __init__(self, base: Path) -> None:
        entries = json.loads((base / "tokenizer.json").read_text(encoding="utf-8"))["model"]["vocab"]
        self.pieces: list[str] = [piece for piece, _ in entries]
        foreign = [i for i, piece in enumerate(self.pieces) if len(piece) > 3 and not piece[1:].isascii()]
        self.spare_ids = foreign[-SPARE_TOKENS:]
        self.stand_ins = [chr(_FIRST_STAND_IN + slot) for slot in range(SPARE_TOKENS)]
        self._known = {piece for piece in self.pieces if len(piece) == 1} - {WORD_START} | {" "}
        for token, stand_in in zip(self.spare_ids, self.stand_ins, strict=True):
            self.pieces[token] = stand_in
        scored = [(piece, score) for piece, (_, score) in zip(self.pieces, entries, strict=True)]
        self._tokenizer = Tokenizer(models.Unigram(scored, unk_id=UNKNOWN))
        self._tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(replacement=WORD_START)

    def symbols(self, texts: Iterable[str], taken: Symbols | None = None, order: Sequence[str] = ()) -> Symbols:
        """Give a stand-in to each character of `texts` that needs one, beside those `taken`, until they run out."""
        symbols = dict(taken or {})
        free = [stand_in for stand_in in order or self.stand_ins if stand_in not in symbols.values()]
        for text in texts:
            if self._known.issuperset(text):
                continue
            for grapheme in _GRAPHEME.findall(_normal(text)):
                if free and grapheme not in symbols and not self._known.issuperset(grapheme):
                    symbols[grapheme] = free.pop(0)
        return symbols

    def covers(self, text: str, symbols: Symbols) -> bool:
        return all(g in symbols or self._known.issuperset(g) for g in _GRAPHEME.findall(_normal(text)))

    def encode(self, text: str, symbols: Symbols) -> list[int]:
        """Tokens of `text`, closed by END. A character with neither a piece nor a stand-in is left out."""
        text = _normal(text)
        if not self._known.issuperset(text):
            graphemes = _GRAPHEME.findall(text)
            text = _normal("".join(g if self._known.issuperset(g) else symbols.get(g, "") for g in graphemes))
        return [*self._tokenizer.encode(text).ids, END]

    def spellings(self, symbols: Symbols) -> dict[int, str]:
        """What each spare token in use stands for."""
        return {self.spare_ids[ord(stand_in) - _FIRST_STAND_IN]: symbol for symbol, stand_in in symbols.items()}

    def decode(self, tokens: Iterable[int], symbols: Symbols) -> str:
        spellings = self.spellings(symbols)
        spelt = (
            token for token in tokens if UNKNOWN < token < len(self.pieces)
        )  # T5's head has rows beyond its pieces
        parts = (spellings.get(t) or self.pieces[t].replace(WORD_START, " ") for t in spelt)
        return "".join(parts).strip()


def _normal(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
