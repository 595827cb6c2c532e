"""A glimpse is what the witness's eye makes of one frame. It travels in further columns of the clip's vectors."""

from collections.abc import Callable

import numpy as np

from engine.model.clips import typical_frames

MOST_GLIMPSES = 3  # of a clip


def with_glimpses(vectors: np.ndarray, frames: np.ndarray, eye: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The frames that get no glimpse have zeros."""
    chosen = typical_frames(vectors, MOST_GLIMPSES)
    seen = eye(frames[chosen])
    columns = np.zeros((len(vectors), seen.shape[1]), vectors.dtype)
    columns[chosen] = seen
    return np.hstack([vectors, columns])


def glimpses_in(clip: np.ndarray, vector_size: int) -> np.ndarray:
    """There are none in a clip of bare vectors."""
    columns = clip[:, vector_size:]
    return columns[columns.any(1)]
