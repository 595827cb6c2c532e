"""What the network trains on: groups of targets that share a style's examples, and fill one decoder row."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

ROW_TOKENS = 128


@dataclass(frozen=True)
class Sample:
    content: list[int]  # a sentence's tokens, or a picture's concept words
    target: list[int]
    frames: np.ndarray | None = None  # (frames, vector size), for the projector
    phrase: list[int] | None = None  # the words that carry the target's style, for the VAE


@dataclass(frozen=True)
class Group:
    samples: list[Sample]
    examples: list[list[int]]  # none: the plain style
    attend: bool = True  # whether G reads the examples' tokens as well as their style vector
    style: str | None = None  # groups of one name are one class to the VAE's classifier


def fill_row(samples: Iterable[Sample]) -> list[Sample]:
    """As many of the samples as fit a row."""
    row: list[Sample] = []
    room, misses = ROW_TOKENS, 0
    for sample in samples:
        if len(sample.target) <= room or not row:
            row.append(sample)
            room -= len(sample.target)
        elif (misses := misses + 1) == 2:
            break
    return row
