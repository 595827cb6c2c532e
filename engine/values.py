"""The values that pass between the steps. Importing them imports neither torch nor numpy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import numpy as np

Kind = Literal["image", "video"]


@dataclass(frozen=True)
class Media:
    """A decoded photo or clip, as a viewer shows it, squashed to the encoder's size."""

    kind: Kind
    frames: np.ndarray  # uint8 RGB (frames, size, size, 3); a photo has one frame
    warnings: tuple[str, ...] = ()
    aspect: float = 1.0  # upright width / height before the squash


@dataclass(frozen=True)
class Style:
    """A named voice, given by example sentences."""

    name: str
    examples: tuple[str, ...]
    blend: tuple[tuple[Style, float], ...] = ()  # the styles that `examples` come from, with shares that add up to 1


@dataclass(frozen=True)
class Description:
    """What a picture shows, in no style."""

    plain: str
    keywords: tuple[str, ...]
    confidence: float


@dataclass(frozen=True)
class Wording:
    """How to word a caption."""

    strength: float = 1.0
    variants: int = 1
    seed: int = 0
    max_words: int | None = None
    avoid: tuple[str, ...] = ()


@dataclass(frozen=True)
class Styled:
    """A finished caption. `variants` holds all of them, `caption` first, when more than one was asked for."""

    caption: str
    variants: tuple[str, ...]
    style_score: float


@dataclass(frozen=True)
class Runtime:
    """What runs the networks. None of it but the device, `fast` and `float32` changes a caption."""

    device: Literal["auto", "cpu", "cuda"] = "auto"
    batch_size: int | None = None
    threads: int | None = None
    fast: bool = False
    float32: bool = False  # in place of int8 or half precision, to measure what those cost
