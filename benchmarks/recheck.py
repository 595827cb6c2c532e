"""The `senticap` suite with and without recheck: python benchmarks/recheck.py DATA [val|test]"""

import sys
from dataclasses import replace
from pathlib import Path

from engine.model.describer_names import EYE_SIZE
from engine.values import Runtime, Wording
from stylecap.loading import load_captioner
from training.evaluation.data import EvalData
from training.evaluation.styled import senticap


def main(folder: str, split: str = "val") -> None:
    captioner, data = load_captioner(None, Runtime()), EvalData(Path(folder), image_size=EYE_SIZE)
    mimic, default = captioner.restyler.mimic, captioner.restyler.settings
    for name, settings in {
        "greedy draft": replace(default, temperatures=(0.0,), borrowed=0, least_kept=0),
        "recheck": default,
    }.items():
        captioner.restyler.settings = settings
        captioner.restyler.mimic = mimic if settings is default else lambda: None
        for score in senticap(captioner, data, split, Wording()).scores:
            print(f"{name:14}{score.name:10}CIDEr {score.figures['cider']:5.1f}  sACC {score.figures['sacc']:5.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
