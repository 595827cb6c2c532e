"""From a clip's frames to the one picture that they agree on."""

import numpy as np

STRAY = 0.8  # a frame this much less like the rest than the typical frame is a title card or a cutaway


def steady_frames(vectors: np.ndarray) -> np.ndarray:
    if len(vectors) < 3:
        return vectors
    likeness = (np.einsum("av,bv->a", vectors, vectors) - 1) / (len(vectors) - 1)
    return vectors[likeness >= min(STRAY * np.median(likeness), np.median(likeness))]


def unit(vectors: np.ndarray) -> np.ndarray:
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)).astype(np.float32)
