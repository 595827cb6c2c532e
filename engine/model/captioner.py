"""Encode, describe, restyle: the networks behind one object."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial

import numpy as np
import torch

from engine.model.bases import Report, base_folder, silent
from engine.model.bundle import Bundle
from engine.model.describer import FAST_DESCRIBING, Describer
from engine.model.device import batch_size_for, release_freed_memory, resolve_device, thread_count
from engine.model.encoder import OnnxProjector
from engine.model.encoding_queue import EncodingQueue
from engine.model.graphs import Graphs, graphs_use_cuda
from engine.model.halving import Halving, Item, Outcome
from engine.model.mimic.sampling import Mimic, load_mimic
from engine.model.one_pass import caption_in_one_pass
from engine.model.packing import ADAPTED, NETWORK, WORD_CHANCES
from engine.model.prepared import number_type
from engine.model.ranking import FAST_RESTYLING
from engine.model.restyler import Restyler
from engine.model.tuned.adapter import Adapter
from engine.model.viewer import Viewer
from engine.model.voice import learn_voice, style_points, style_states
from engine.model.witness.search import Witness
from engine.model.word_chances import WordChances
from engine.model.writer import Writer
from engine.values import Description, Runtime, Style, Styled, Wording

# With so few, the text networks keep up on one, and the encoder fills the rest. With more, they take turns.
SHARED_THREADS = range(2, 5)


class Captioner:
    """On a CPU, no result depends on the others in a call, or on their order."""

    def __init__(
        self,
        bundle: Bundle,
        graphs: Graphs,
        runtime: Runtime,
        report: Report = silent,
        pictures: bool = False,
        witness: Adapter | None = None,
    ) -> None:
        """If `pictures` are expected, a spare thread opens the encoder while the text networks load."""
        self.bundle, self.graphs, self.runtime = bundle, graphs, runtime
        self.batches, self._threads = Halving(batch_size_for(runtime), report), thread_count(runtime)
        torch.set_num_threads(self._threads)
        device = resolve_device(runtime)
        self.is_stopgap = bool(pictures and witness and not graphs.eye)  # G stands in, so nothing should be cached
        self._open_encoder: Callable[[], Viewer] = partial(
            Viewer, graphs, bundle.architecture.image_size, runtime, report
        )
        if pictures and self._threads > 1:
            opener = ThreadPoolExecutor(1)
            self._open_encoder = opener.submit(self._open_encoder).result
            opener.shutdown(wait=False)
        numbers = number_type(device, runtime.float32)
        load = partial(Writer.load, bundle, device, numbers)
        self.writer = writer = load()
        chances = WordChances.read(bundle.file(WORD_CHANCES))
        self.describer = Describer(
            writer, OnnxProjector(graphs.projector, runtime), chances, bundle.architecture.concept_words
        )
        if witness and graphs.eye:
            self.describer.witness = cache(partial(Witness, witness, base_folder(witness.base), device, numbers))
        adapter = None if runtime.fast else Adapter.find(bundle.folder, "mimic")
        self.lacks_mimic = False  # set once a style has needed it in vain

        @cache
        def mimic() -> Mimic | None:
            loaded = load_mimic(adapter, device, numbers, report)
            self.lacks_mimic = bool(adapter and not loaded)
            return loaded

        self.restyler = Restyler(
            load(adapted=True) if ADAPTED + NETWORK in bundle.checksums else writer,
            mimic,
        )
        if runtime.fast:
            self.describer.settings, self.restyler.settings = FAST_DESCRIBING, FAST_RESTYLING
        self.queue: EncodingQueue | None = None  # where encoding in the background pays
        if (on_gpu := graphs_use_cuda(runtime)) or self._threads in SHARED_THREADS:
            self.queue = EncodingQueue(self.encode, self.batches.size if on_gpu and not graphs.eye else 1)

    @cached_property
    def _encoder(self) -> Viewer:
        encoder = self._open_encoder()
        release_freed_memory()
        return encoder

    def encode(self, frames: np.ndarray) -> np.ndarray:
        return self._encoder(frames)

    def describe(self, clips: Sequence[np.ndarray]) -> list[Description]:
        return self._in_batches(self.describer, clips)

    def restyle(self, plains: Sequence[str], style: Style | None, wording: Wording) -> list[Styled]:
        """With no style, the plain captions themselves, within the wording's limits."""
        return self._in_batches(lambda batch: self.restyler(batch, style, wording), plains)

    @torch.inference_mode()
    def one_pass(self, clips: Sequence[np.ndarray], style: Style, scale: float = 1.0) -> list[str]:
        """The paper's single pass, for comparison with `describe` followed by `restyle`."""
        voice, read = learn_voice(self.writer, style), self.describer.read
        return self._in_batches(lambda batch: caption_in_one_pass(self.writer, read(batch), voice, scale), clips)

    def style_points(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors that lie close for sentences of one style."""
        points = self._in_batches(lambda batch: style_points(self.writer, style_states(self.writer, batch, {})), texts)
        return torch.stack(points).cpu().numpy()

    @torch.inference_mode()
    def _in_batches(self, work: Callable[[Sequence[Item]], Iterable[Outcome]], items: Sequence[Item]) -> list[Outcome]:
        """PyTorch's threads spin while they wait for each other, so beside a busy encoder it gets only one."""
        if not (self.queue and self.queue.is_busy):
            return self.batches.map(work, items)
        torch.set_num_threads(1)
        try:
            return self.batches.map(work, items)
        finally:
            torch.set_num_threads(self._threads)
