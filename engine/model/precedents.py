"""Sentences of the training text, found by their likeness to a style's examples. None is tied to a style's name."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from safetensors.numpy import load_file, save

from engine.model.english import content_stems
from engine.model.levels import deflated

LEVELS = 40  # to a unit; a coordinate of a point is seldom over a third
SLOT = "{}"
LEAST_KEPT = 0.7
_CLAUSES = regex.compile(r"([^.!?,;:]+)([.!?,;:] .+)")


class Precedent(NamedTuple):
    """What a rewrite puts around its plain caption. SLOT stands for the noun of that caption's subject."""

    opener: str
    tail: str
    suits: str  # the realms of the subjects that it suits; "1" or "2" if they must be one or several; "!" if it is apt

    @classmethod
    def of(cls, plain: str, text: str, noun: str, suits: str) -> "Precedent | None":
        """None if the rewrite's own words can't be parted from the caption's."""
        plain, stems = plain.rstrip("."), content_stems(plain)
        opener, found, tail = text.partition(plain if plain in text else plain[0].lower() + plain[1:])
        if not found:
            clauses = _CLAUSES.fullmatch(text)
            first = content_stems(clauses[1]) if clauses else set()
            if not clauses or len(first & stems) < LEAST_KEPT * len(stems) or len(first - stems) > 1:
                return None
            opener, tail = "", clauses[2]
        if noun:
            opener, tail = (regex.sub(rf"(?i)\b{regex.escape(noun)}\b", SLOT, part) for part in (opener, tail))
        is_apart = not (tail[:1].isalnum() or content_stems(f"{opener} {tail}") & stems)
        return cls(opener, tail, suits) if is_apart and len(opener + tail) > 1 else None

    @property
    def added(self) -> str:
        return f"{self.opener} {self.tail}"

    def around(self, plain: str, noun: str) -> str:
        """The same words around another plain caption."""
        plain = plain.rstrip(".")
        if self.opener and self.opener.rstrip()[-1] not in ".!?" and not plain[1:2].isupper():
            plain = plain[0].lower() + plain[1:]
        opener, tail = (_filled(part, noun) for part in (self.opener, self.tail))
        return opener + plain + tail


def _filled(part: str, noun: str) -> str:
    return regex.sub(r"(?<=^|[.!?] )\{\}", lambda _: noun.capitalize(), part).replace(SLOT, noun)


@dataclass(frozen=True)
class Precedents:
    rows: Sequence[Sequence[str]]
    points: np.ndarray  # (rows, style space), no longer than 1

    def __add__(self, other: "Precedents") -> "Precedents":
        return Precedents([*self.rows, *other.rows], np.concatenate([self.points, other.points]))

    def nearest(self, point: np.ndarray, count: int) -> list[tuple[Precedent, float]]:
        likeness = np.einsum("rs,s->r", self.points, point)
        best = np.argsort(-likeness, kind="stable")[:count].tolist()
        return [(Precedent(*self.rows[number]), float(likeness[number])) for number in best]

    def to_bytes(self) -> bytes:
        levels = np.rint(self.points * LEVELS).astype(np.int8)
        parts = {"rows": zlib.compress(json.dumps(self.rows).encode(), 9), "levels": deflated(levels.tobytes())}
        return save({name: np.frombuffer(data, np.uint8) for name, data in parts.items()})

    @classmethod
    def read(cls, path: Path) -> "Precedents":
        stored = {name: zlib.decompress(data.tobytes()) for name, data in load_file(path).items()}
        rows = json.loads(stored["rows"])
        return cls(rows, np.frombuffer(stored["levels"], np.int8).reshape(len(rows), -1) / np.float32(LEVELS))
