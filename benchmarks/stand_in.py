"""The `stylecap` command with stand-ins for the decoder and the model, which leaves the cost of all the rest.

The last line of standard error is a JSON report. Run by library.py.
"""

import atexit
import json
import os
import resource
import sys
from pathlib import Path

from engine.batch import pipeline
from engine.values import Description, Media, Styled
from stylecap_cli import caption
from stylecap_cli.main import main

SAMPLE_EVERY = 256
report: dict = {"loaded": False, "files": 0, "memory": []}


def resident_megabytes() -> float:
    """Now on Linux; elsewhere, the peak so far."""
    statm = Path("/proc/self/statm")
    if statm.exists():
        return int(statm.read_text().split()[1]) * resource.getpagesize() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


class Decoder:
    """Frames of the real size, so that holding on to them would show."""

    def __init__(self, size, frames):
        self._shape = (1, size, size, 3)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        return None

    def decode_all(self, paths):
        import numpy as np

        return ((path, Media("image", np.ones(self._shape, np.uint8))) for path in paths)


class Captioner:
    def __init__(self, model, runtime, vocabulary):
        report["loaded"] = True

    def encode(self, frames):
        import numpy as np

        return np.ones((len(frames), 768), np.float16)

    def describe(self, clips):
        plain = "a brown dog runs along a sandy beach for the {}th time"
        return [Description(plain.format(self._count()), ("dog", "beach", "sand", "sea"), 0.8) for _ in clips]

    def restyle(self, plains, style, wording):
        return [Styled(f"{plain}, and the sea is glad of it", (), 0.9) for plain in plains]

    def _count(self):
        if report["files"] % SAMPLE_EVERY == 0:
            report["memory"].append(resident_megabytes())
        report["files"] += 1
        return report["files"]


def print_report() -> None:
    usage = resource.getrusage(resource.RUSAGE_SELF)
    facts = {"torch": "torch" in sys.modules, "cpu": usage.ru_utime + usage.ru_stime}
    print(json.dumps(report | facts), file=sys.stderr)


if __name__ == "__main__":
    caption.load = Captioner
    pipeline.Decoder = Decoder
    os.fsync = lambda descriptor: None  # 200,000 waits for the disk would take most of the set-up
    atexit.register(print_report)
    main()
