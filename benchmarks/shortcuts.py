"""What speed costs in scores: python -m benchmarks.shortcuts DATA [--modes float32,default,fast] [--suites coco,wild]

`float32` has no int8 in either network, and scores every token. Each line of output is one score on a val split.
"""

import argparse
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from engine.model.captioner import Captioner
from engine.model.describer_names import DescriberName
from engine.model.linears import SteadyLinear
from engine.model.search import Searcher
from engine.values import Runtime, Wording
from stylecap.loading import load_captioner
from training.evaluation import plain, styled, unseen
from training.evaluation.data import EvalData

MODES = {"float32": Runtime("cpu", float32=True), "default": Runtime("cpu"), "fast": Runtime("cpu", fast=True)}
SUITES = {
    suite.__name__: suite
    for suite in (plain.coco, plain.flickr, plain.wild, plain.msvd, styled.senticap, styled.flickrstyle, unseen.unseen)
}


def load(mode: str) -> Captioner:
    captioner = load_captioner(None, MODES[mode])
    if mode == "float32":
        head = captioner.writer.network.head
        writer = replace(
            captioner.writer, searcher=Searcher(captioner.writer.network, range(len(head)), SteadyLinear(head))
        )
        captioner.describer.writer = captioner.restyler.writer = writer
    encode = captioner.encode
    once = cache(lambda pixels, shape: encode(np.frombuffer(pixels, np.uint8).reshape(shape)))
    captioner.encode = lambda frames: once(frames.tobytes(), frames.shape)  # two suites share their photos
    return captioner


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.shortcuts", description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA", help="as for `stylecap eval`")
    parser.add_argument("--modes", type=lambda text: text.split(","), default=list(MODES))
    parser.add_argument("--suites", type=lambda text: text.split(","), default=list(SUITES))
    options = parser.parse_args()
    if unknown := (set(options.modes) - set(MODES)) | (set(options.suites) - set(SUITES)):
        parser.error(f"{min(unknown)!r} is none of {', '.join([*MODES, *SUITES])}")
    for mode in options.modes:
        captioner = load(mode)
        size = DescriberName.builtin.image_size(captioner.bundle, captioner.runtime.fast)
        for suite in options.suites:
            for score in SUITES[suite](captioner, EvalData(options.data, image_size=size), "val", Wording()).scores:
                figures = {name: round(value, 1) for name, value in score.figures.items()}
                print(mode, score.name, score.count, json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
