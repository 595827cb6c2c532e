"""Stand-ins for pictures, made from text vectors, so that captions without photos can teach new subjects."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.model.english import content_stems

RIDGE = 3.0
GAIN = 1.35  # undoes the map's shrinking, so that stand-ins yield the right concepts as often as real photos do
WORD_RIDGE = 1.0
LEAST_PHOTOS = 3


@dataclass(frozen=True)
class Imaginer:
    """A linear map from text vectors to photo vectors, and what it leaves unexplained in real photos."""

    text_centre: np.ndarray
    photo_centre: np.ndarray
    mapping: np.ndarray
    leftovers: np.ndarray

    @classmethod
    def fit(cls, texts: np.ndarray, photos: np.ndarray) -> "Imaginer":
        """The map is drawn towards a multiple of the identity, which keeps subjects that no photo shows."""
        text_centre, photo_centre = texts.mean(0), photos.mean(0)
        x, y = texts - text_centre, photos - photo_centre
        identity = np.eye(x.shape[1], dtype=np.float32)
        plain = identity * (x * y).sum() / max(float((x * x).sum()), 1e-9)
        mapping = plain + np.linalg.solve(x.T @ x + RIDGE * identity, x.T @ (y - x @ plain))
        return cls(text_centre, photo_centre, mapping, y - x @ mapping)

    def expected(self, texts: np.ndarray) -> np.ndarray:
        return self.photo_centre + GAIN * (texts - self.text_centre) @ self.mapping

    def noise(self, rng: np.random.Generator) -> np.ndarray:
        """A blend of real leftovers: a single one would let the network recognise its photo."""
        return rng.standard_normal(3, np.float32) @ self.leftovers[rng.integers(len(self.leftovers), size=3)] / 3**0.5


class WordGuesser:
    """A photo's vector guessed from its captions' words, by ridge regression.

    It knows only the subjects of the real photos, but needs no text tower, which takes an hour on COCO's captions.
    """

    def __init__(self, captions: Sequence[Sequence[str]], photos: np.ndarray) -> None:
        counts = Counter(stem for texts in captions for stem in content_stems(" ".join(texts)))
        self._columns = {stem: n for n, stem in enumerate(sorted(s for s in counts if counts[s] >= LEAST_PHOTOS))}
        x = np.zeros((len(captions), len(self._columns)), np.float32)
        for row, texts in zip(x, captions, strict=True):
            columns, shares = self._shares(texts)
            row[columns] = shares
        mean = x.mean(0)
        x -= mean
        self._weights = np.linalg.solve(x.T @ x + WORD_RIDGE * np.eye(len(mean), dtype=np.float32), x.T @ photos)
        self._offset = photos.mean(0) - mean @ self._weights

    def _shares(self, captions: Sequence[str]) -> tuple[list[int], np.ndarray]:
        counts = Counter(
            self._columns[s] for text in captions for s in sorted(content_stems(text)) if s in self._columns
        )
        return list(counts), np.array(list(counts.values()), np.float32) / len(captions)

    def expected(self, captions: Sequence[str]) -> np.ndarray:
        columns, shares = self._shares(captions)
        return self._offset + np.einsum("w,wv->v", shares, self._weights[columns])
