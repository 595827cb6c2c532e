"""ADS-Cap's object words, found zero-shot: a picture's vector against a stored table of text vectors."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from engine.model.english import singular, stem
from engine.model.levels import deflated, to_levels

CANDIDATES = 60
CONCEPT_TEXT = "a photo of {}."
_WHOLE = ("priors", "is_thing", "centre", "hub")
OWN_PRIOR = 0.035  # a thing that the user lists is as expected as one that the corpus names 150 times


@dataclass(frozen=True, eq=False)
class ConceptTable:
    names: Sequence[str]
    vectors: np.ndarray  # (concepts, vector size), less their mean
    priors: np.ndarray  # added to the cosines
    is_thing: np.ndarray  # whether the concept is something to see, which a style has no business adding
    centre: np.ndarray  # the mean that was taken from the vectors
    hub: np.ndarray  # a vector's product with this was taken from its prior, against concepts that fit any photo

    def with_terms(self, terms: Sequence[str], text_vectors: np.ndarray) -> "ConceptTable":
        """The table with the user's own things, in place of any concepts of those names."""
        names, vectors = [term.lower() for term in terms], text_vectors - self.centre
        kept = np.flatnonzero(~np.isin(self.names, names))
        return replace(
            self,
            names=[*(self.names[number] for number in kept.tolist()), *names],
            vectors=np.concatenate([self.vectors[kept], vectors]),
            priors=np.concatenate([self.priors[kept], OWN_PRIOR - vectors @ self.hub]),
            is_thing=np.concatenate([self.is_thing[kept], np.ones(len(names), bool)]),
        )

    def scores(self, picture: np.ndarray) -> np.ndarray:
        # Not `@`: NumPy's BLAS threads would spin on the cores that the networks need.
        return np.einsum("cv,v->c", self.vectors, picture) + self.priors

    def best(self, scores: np.ndarray, count: int) -> list[str]:
        """The top concepts, passing over any whose words the better ones already hold."""
        top = np.argpartition(-scores, min(CANDIDATES, len(scores) - 1))[:CANDIDATES]
        chosen: list[str] = []
        said: set[str] = set()
        for index in top[np.argsort(-scores[top], kind="stable")]:
            words = {singular(word) for word in self.names[index].split()}
            if not words <= said and len(chosen) < count:
                chosen.append(self.names[index])
                said |= words
        return chosen

    @cached_property
    def by_word(self) -> dict[str, list[int]]:
        """For the singular of each word, the concepts that hold it."""
        index: dict[str, list[int]] = {}
        for number, name in enumerate(self.names):
            for word in name.replace("-", " ").split():
                index.setdefault(singular(word), []).append(number)
        return index

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def things(self) -> frozenset[str]:
        """Singulars of the one-word things."""
        return frozenset(singular(name) for name, thing in zip(self.names, self.is_thing, strict=True) if thing)

    @cached_property
    def thing_stems(self) -> frozenset[str]:
        return frozenset(map(stem, self.things))

    def to_bytes(self) -> bytes:
        levels, scales = to_levels(self.vectors)
        names = np.frombuffer("\n".join(self.names).encode(), np.uint8)
        whole = {field: getattr(self, field) for field in _WHOLE}
        levels, scales = np.rint(levels / 3).astype(np.int8), 3 * scales  # 85 levels are plenty, and deflate well
        packed = np.frombuffer(deflated(levels.tobytes()), np.uint8)
        return save({"names": names, "levels": packed, "scales": scales} | whole)

    @classmethod
    def read(cls, path: Path) -> "ConceptTable":
        stored = load_file(path)
        names = stored["names"].tobytes().decode().split("\n")
        levels = stored["levels"]
        if levels.ndim == 1:  # deflated
            levels = np.frombuffer(zlib.decompress(levels.tobytes()), np.int8).reshape(len(names), -1)
        return cls(names, levels * stored["scales"], *(stored[field] for field in _WHOLE))


def concept_prompt(concepts: Sequence[str]) -> str:
    """What E_c reads after the visual prefix. Commas would be over a quarter of its tokens."""
    return " ".join(concepts)
