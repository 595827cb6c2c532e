"""How likely a caption of a picture is to use each common word: a low-rank logistic regression on its vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from engine.model.levels import to_levels

_MATRICES = ("down", "up")


@dataclass(frozen=True)
class WordChances:
    words: Sequence[str]  # singulars, and no function words
    down: np.ndarray  # (rank, vector size)
    up: np.ndarray  # (words, rank)
    centre: np.ndarray  # of the training photos
    bias: np.ndarray

    def __call__(self, picture: np.ndarray) -> dict[str, float]:
        logits = np.einsum("wr,r->w", self.up, np.einsum("rv,v->r", self.down, picture - self.centre)) + self.bias
        return dict(zip(self.words, ((1 + np.tanh(logits / 2)) / 2).tolist(), strict=True))

    def to_bytes(self) -> bytes:
        stored = {"words": np.frombuffer("\n".join(self.words).encode(), np.uint8)}
        for name in _MATRICES:
            stored[name], stored[f"{name}/scales"] = to_levels(getattr(self, name))
        return save(stored | {"centre": self.centre, "bias": self.bias})

    @classmethod
    def read(cls, path: Path) -> "WordChances":
        stored = load_file(path)
        down, up = (stored[name] * stored[f"{name}/scales"] for name in _MATRICES)
        return cls(stored["words"].tobytes().decode().splitlines(), down, up, stored["centre"], stored["bias"])
