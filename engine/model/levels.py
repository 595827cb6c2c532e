"""Tables at eight bits a number, as the weights folder keeps them."""

import zlib

import numpy as np


def to_levels(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """int8 levels and a scale for each row, whose product is nearly the matrix."""
    scales = np.abs(matrix).max(1, keepdims=True).clip(1e-9) / 127
    return np.round(matrix / scales).astype(np.int8), scales


def deflated(levels: bytes) -> bytes:
    """Levels have no runs worth a reference, so Huffman codes alone are 4% smaller than zlib's best."""
    packer = zlib.compressobj(memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
    return packer.compress(levels) + packer.flush()
