"""The real command in a process of its own, with the fake captioner. Run as `python -m tests.caption_driver`.

DRIVER_SIGNAL=NAME:N   send itself that signal at its Nth step (a commit, an fsync, a rename or a call of the captioner)
DRIVER_STEPS=FILE      write there how many steps it took, and whether it imported torch
DRIVER_HOLD=1          print "holding" as it loads the captioner, and wait for a line on standard input
DRIVER_MAX_BYTES=N     let no file grow beyond N bytes
"""

import atexit
import json
import os
import resource
import signal
import sys
from pathlib import Path

from engine.batch.database import Database
from stylecap_cli import caption
from stylecap_cli.__main__ import launch

steps = 0


def step():
    global steps
    steps += 1
    name, _, moment = os.environ.get("DRIVER_SIGNAL", "").partition(":")
    if moment == str(steps):
        os.kill(os.getpid(), signal.Signals[name])


def count_steps(owner, name):
    original = getattr(owner, name)

    def counted(*args, **kwargs):
        step()
        result = original(*args, **kwargs)
        step()
        return result

    setattr(owner, name, counted)


def load(model, runtime, vocabulary):
    from tests.fake_captioner import FakeCaptioner

    if os.environ.get("DRIVER_HOLD"):
        print("holding", flush=True)
        sys.stdin.readline()
    captioner = FakeCaptioner()
    for name in ("encode", "describe", "restyle"):
        count_steps(captioner, name)
    return captioner


if __name__ == "__main__":
    caption.load = load
    for owner, name in ((os, "fsync"), (Path, "replace"), (Database, "change")):
        count_steps(owner, name)
    if record := os.environ.get("DRIVER_STEPS"):
        atexit.register(lambda: Path(record).write_text(json.dumps({"steps": steps, "modules": list(sys.modules)})))
    if limit := os.environ.get("DRIVER_MAX_BYTES"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background inherits "ignore"
    launch()
