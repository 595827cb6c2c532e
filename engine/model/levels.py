"""Tables at eight bits a number, as the weights folder keeps them."""

import numpy as np


def to_levels(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 levels and a scale for each row, whose product is nearly the matrix."""
    scales = np.abs(matrix).max(1, keepdims=True).clip(1e-9) / 127
    return np.round(matrix / scales).astype(np.int8), scales
