"""From a clip's frames to the one picture that they agree on."""

import numpy as np

STRAY = 0.8  # a frame this much less like the rest than the typical frame is a title card or a cutaway


def steady_frames(vectors: np.ndarray) -> np.ndarray:
    return vectors[_is_steady(vectors)]


def _is_steady(vectors: np.ndarray) -> np.ndarray:
    if len(vectors) < 3:
        return np.ones(len(vectors), bool)
    likeness = (np.einsum("av,bv->a", vectors, vectors) - 1) / (len(vectors) - 1)
    return likeness >= min(STRAY * np.median(likeness), np.median(likeness))


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)).astype(np.float32)


def typical_frames(vectors: np.ndarray, most: int) -> list[int]:
    """From each part of the clip, the frame most like the whole, which is no title card or cutaway."""
    frames = vectors.astype(np.float32)
    steady = np.flatnonzero(_is_steady(frames))
    likeness = np.einsum("fv,v->f", frames, frames[steady].mean(0))
    return [int(part[likeness[part].argmax()]) for part in np.array_split(steady, min(most, len(steady)))]
