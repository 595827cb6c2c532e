"""The real command, with stopwatches around its stages: python -m benchmarks.timed_stylecap [--loaded] caption ...

With --loaded the networks are ready before the command begins. Otherwise the first batch is decoded while they load,
and in a short run large files would seem to cost nothing.
"""

import sys
from collections.abc import Callable, Iterator

import stylecap_cli.main  # noqa: F401  (as start-up, not within `launch`)
from benchmarks.process import START_UP
from benchmarks.stages import stage
from engine.batch.steps import Steps
from engine.media.isolation import Decoder, _Worker
from engine.model.describer_names import DescriberName
from engine.values import Runtime
from stylecap import loading
from stylecap_cli.__main__ import launch


def timed_loading(load: Callable) -> Callable:
    @stage(START_UP)
    def timed(*arguments: object, **options: object) -> object:
        captioner = load(*arguments, **options)
        for name in ("describe", "restyle"):
            setattr(captioner, name, stage(name)(getattr(captioner, name)))
        return captioner

    return timed


def timed_decoding(decode_all: Callable) -> Callable:
    """Files are decoded in another process, so this is the time spent waiting for it."""

    def timed(*arguments: object, **options: object) -> Iterator:
        results = decode_all(*arguments, **options)
        return iter(stage("decode")(lambda: next(results, None)), None)

    return timed


def loaded(load: Callable) -> Callable:
    import numpy as np

    captioner = load(None, Runtime("cpu"))
    size = DescriberName.builtin.image_size(captioner.bundle, fast=False)
    with stage(START_UP):
        captioner.describe([captioner.encode(np.zeros((1, size, size, 3), np.uint8))])  # both load on first use
    return lambda *_, **__: captioner


def main() -> None:
    loading.load_captioner = timed_loading(loading.load_captioner)
    Decoder.decode_all = timed_decoding(Decoder.decode_all)
    Steps._encode = stage("encode")(Steps._encode)
    _Worker._running = stage(START_UP)(_Worker._running)  # where the decoder's process starts
    if sys.argv[1] == "--loaded":
        del sys.argv[1]
        loading.load_captioner = loaded(loading.load_captioner)
    with stage("other"):
        launch()


if __name__ == "__main__":
    main()
