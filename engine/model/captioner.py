"""Encode, describe, restyle: the networks behind one object."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
import torch

from engine.model.bundle import Bundle
from engine.model.describer import FAST_DESCRIBING, Describer
from engine.model.device import resolve_device, thread_count
from engine.model.encoder import ImageEncoder, OnnxProjector
from engine.model.graphs import Graphs
from engine.model.one_pass import caption_in_one_pass
from engine.model.packing import ADAPTED, NETWORK, WORD_CHANCES
from engine.model.ranking import FAST_RESTYLING
from engine.model.restyler import Restyler
from engine.model.voice import learn_voice, style_points, style_states
from engine.model.word_chances import WordChances
from engine.model.writer import Writer
from engine.values import Description, Runtime, Style, Styled, Wording

Item = TypeVar("Item")


class Captioner:
    """No result depends on the others in a call, or on their order."""

    def __init__(self, bundle: Bundle, graphs: Graphs, runtime: Runtime) -> None:
        self.bundle, self.graphs, self.runtime = bundle, graphs, runtime
        torch.set_num_threads(thread_count(runtime))
        device = resolve_device(runtime)
        self.writer = writer = Writer.load(bundle, device)
        chances = WordChances.read(bundle.file(WORD_CHANCES))
        self.describer = Describer(
            writer, OnnxProjector(graphs.projector, runtime), chances, bundle.architecture.concept_words
        )
        self.restyler = Restyler(Writer.load(bundle, device, True) if ADAPTED + NETWORK in bundle.checksums else writer)
        if runtime.fast:
            self.describer.settings, self.restyler.settings = FAST_DESCRIBING, FAST_RESTYLING

    @cached_property
    def _encoder(self) -> ImageEncoder:
        return ImageEncoder(self.graphs.image_encoder, self.runtime)

    def encode(self, frames: np.ndarray) -> np.ndarray:
        """uint8 RGB (frames, size, size, 3) to unit vectors, in float16 as the cache keeps them."""
        return self._encoder(frames).astype(np.float16)

    @torch.inference_mode()
    def describe(self, clips: Sequence[np.ndarray]) -> list[Description]:
        return [result for batch in self._batches(clips) for result in self.describer(batch)]

    @torch.inference_mode()
    def restyle(self, plains: Sequence[str], style: Style | None, wording: Wording) -> list[Styled]:
        """With no style, the plain captions themselves, within the wording's limits."""
        return [result for batch in self._batches(plains) for result in self.restyler(batch, style, wording)]

    @torch.inference_mode()
    def one_pass(self, clips: Sequence[np.ndarray], style: Style, scale: float = 1.0) -> list[str]:
        """The paper's single pass, for comparison with `describe` followed by `restyle`."""
        voice = learn_voice(self.writer, style)
        readings = map(self.describer.read, self._batches(clips))
        return [text for batch in readings for text in caption_in_one_pass(self.writer, batch, voice, scale)]

    @torch.inference_mode()
    def style_points(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors that lie close for sentences of one style."""
        states = (style_states(self.writer, batch, {}) for batch in self._batches(texts))
        return torch.stack([point for batch in states for point in style_points(self.writer, batch)]).cpu().numpy()

    def _batches(self, items: Sequence[Item]) -> Iterator[Sequence[Item]]:
        size = self.runtime.batch_size
        return (items[at : at + size] for at in range(0, len(items), size))
