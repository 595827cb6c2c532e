"""Encode, describe, restyle: the networks behind one object."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch

from engine.model.bundle import Bundle
from engine.model.describer import Describer
from engine.model.device import resolve_device, thread_count
from engine.model.encoder import ImageEncoder, OnnxProjector
from engine.model.graphs import Graphs
from engine.model.restyler import Restyler
from engine.model.writer import Writer
from engine.values import Description, Runtime, Style, Styled, Wording


class Captioner:
    """No result depends on the others in a call, or on their order."""

    def __init__(self, bundle: Bundle, graphs: Graphs, runtime: Runtime) -> None:
        self.bundle, self.graphs, self.runtime = bundle, graphs, runtime
        torch.set_num_threads(thread_count(runtime))
        writer = Writer.load(bundle, resolve_device(runtime))
        self.describer = Describer(writer, OnnxProjector(graphs.projector, runtime), bundle.architecture.concept_words)
        self.restyler = Restyler(writer)

    @cached_property
    def _encoder(self) -> ImageEncoder:
        return ImageEncoder(self.graphs.image_encoder, self.runtime)

    def encode(self, frames: np.ndarray) -> np.ndarray:
        """uint8 RGB (frames, size, size, 3) to unit vectors, in float16 as the cache keeps them."""
        return self._encoder(frames).astype(np.float16)

    @torch.inference_mode()
    def describe(self, clips: Sequence[np.ndarray]) -> list[Description]:
        size = self.runtime.batch_size
        return [result for at in range(0, len(clips), size) for result in self.describer(clips[at : at + size])]

    @torch.inference_mode()
    def restyle(self, plains: Sequence[str], style: Style | None, wording: Wording) -> list[Styled]:
        """With no style, the plain captions themselves, within the wording's limits."""
        size = self.runtime.batch_size
        batches = (plains[at : at + size] for at in range(0, len(plains), size))
        return [result for batch in batches for result in self.restyler(batch, style, wording)]
