"""Sentences of the training text, found by their likeness to a style's examples. None is tied to a style's name."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file, save

LEVELS = 48  # to a unit; a coordinate of a point is seldom over a third


class Precedent(NamedTuple):
    """A rewrite that holds its plain caption whole."""

    opener: str
    plain: str
    tail: str
    reach: int  # its thought suits: 0, this subject; 1, any of its kind; 2, nearly anything

    @classmethod
    def of(cls, plain: str, text: str, reach: int) -> "Precedent | None":
        plain = plain.rstrip(".")
        opener, found, tail = text.partition(plain if plain in text else plain[0].lower() + plain[1:])
        return cls(opener, plain, tail, reach) if found and len(opener + tail) > 1 and not tail[:1].isalnum() else None

    def around(self, plain: str) -> str:
        """The same words around another plain caption."""
        plain = plain.rstrip(".")
        if self.opener and self.opener.rstrip()[-1] not in ".!?" and not plain[1:2].isupper():
            plain = plain[0].lower() + plain[1:]
        return self.opener + plain + self.tail


@dataclass(frozen=True)
class Precedents:
    rows: Sequence[Sequence]
    points: np.ndarray  # (rows, style space), unit vectors

    def __add__(self, other: "Precedents") -> "Precedents":
        return Precedents([*self.rows, *other.rows], np.concatenate([self.points, other.points]))

    def nearest(self, point: np.ndarray, count: int) -> list[tuple[Precedent, float]]:
        likeness = np.einsum("rs,s->r", self.points, point)
        best = np.argsort(-likeness, kind="stable")[:count].tolist()
        return [(Precedent(*self.rows[number]), float(likeness[number])) for number in best]

    def to_bytes(self) -> bytes:
        levels = np.rint(self.points * LEVELS).astype(np.int8)
        parts = {"rows": json.dumps(self.rows).encode(), "levels": levels.tobytes()}
        return save({name: np.frombuffer(zlib.compress(data, 9), np.uint8) for name, data in parts.items()})

    @classmethod
    def read(cls, path: Path) -> "Precedents":
        stored = {name: zlib.decompress(data.tobytes()) for name, data in load_file(path).items()}
        rows = json.loads(stored["rows"])
        return cls(rows, np.frombuffer(stored["levels"], np.int8).reshape(len(rows), -1) / np.float32(LEVELS))
