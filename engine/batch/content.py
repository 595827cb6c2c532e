"""Naming a file by what it holds."""

import hashlib
from pathlib import Path

WHOLE_UP_TO = 32 << 20
_SAMPLES = 64
_SAMPLE_BYTES = 256 << 10


def content_digest(path: str) -> str:
    """A large file is known by its size and by samples from end to end, so an hour of video is not read whole."""
    with Path(path).open("rb") as file:
        size = file.seek(0, 2)
        file.seek(0)
        digest = hashlib.sha256(b"%d:" % size)
        if size <= WHOLE_UP_TO:
            while block := file.read(_SAMPLE_BYTES):
                digest.update(block)
        else:
            for sample in range(_SAMPLES):
                file.seek((size - _SAMPLE_BYTES) * sample // (_SAMPLES - 1))
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:32]
