"""Run the encoder's two towers and the projector in ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from engine.model.bases import Report, silent
from engine.model.device import batch_size_for
from engine.model.graphs import CUDA, open_session
from engine.model.halving import Halving
from engine.values import Runtime

TOKENIZER_KEY = "tokenizer"  # the text graph carries its tokenizer in its metadata


class _Tower:
    def __init__(self, path: Path, runtime: Runtime, report: Report = silent) -> None:
        self._session = open_session(path, runtime, report)
        self._input = self._session.get_inputs()[0].name
        self.vector_size: int = self._session.get_outputs()[0].shape[-1]
        # The CPU's int8 graph takes its scales from all of its input, so a row must go through it alone.
        self._batches = Halving(batch_size_for(runtime) if CUDA in self._session.get_providers() else 1, report)

    def _encode(self, rows: np.ndarray) -> np.ndarray:
        vectors = self._batches.map(lambda part: self._session.run(None, {self._input: np.array(part)})[0], list(rows))
        return np.array(vectors, np.float32).reshape(len(rows), self.vector_size)


class ImageEncoder(_Tower):
    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """uint8 RGB (frames, size, size, 3) to unit float32 (frames, vector_size)."""
        return self._encode(frames)


class TextEncoder(_Tower):
    def __init__(self, path: Path, runtime: Runtime) -> None:
        super().__init__(path, runtime)
        self._tokenizer = Tokenizer.from_str(self._session.get_modelmeta().custom_metadata_map[TOKENIZER_KEY])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit float32 (texts, vector_size). Each text is lower-cased, and padded or cut to the tower's 64 tokens."""
        return self._encode(np.array([self._tokenizer.encode(text.lower()).ids for text in texts], np.int64))


class OnnxProjector:
    def __init__(self, path: Path, runtime: Runtime) -> None:
        self._session = open_session(path, runtime)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """One clip's (frames, vector_size) to its float32 (prefix_length, width)."""
        return self._session.run(None, {"vectors": np.ascontiguousarray(vectors[None], np.float32)})[0][0]
