"""From a clip's frames to all that describing needs of them."""

import numpy as np
from PIL import Image

from engine.model.bases import Report, silent
from engine.model.describer_names import EYE_SIZE
from engine.model.encoder import ImageEncoder
from engine.model.graphs import Graphs
from engine.model.witness.glimpses import with_glimpses
from engine.values import Runtime


class Viewer:
    def __init__(self, graphs: Graphs, image_size: int, runtime: Runtime, report: Report = silent) -> None:
        self._encoder, self._size = ImageEncoder(graphs.image_encoder, runtime, report), image_size
        self._eye = ImageEncoder(graphs.eye, runtime) if graphs.eye else None

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """uint8 RGB (frames, size, size, 3) to unit vectors, in float16 as the cache keeps them.

        Frames of the eye's size get the witness's glimpses too.
        """
        small = [Image.fromarray(frame).resize((self._size,) * 2, Image.Resampling.BICUBIC) for frame in frames]
        vectors = self._encoder(np.stack([np.asarray(frame) for frame in small])).astype(np.float16)
        return with_glimpses(vectors, frames, self._eye) if self._eye and frames.shape[1] == EYE_SIZE else vectors
