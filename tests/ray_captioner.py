"""The fake captioner for Ray's workers, and the real command with it. Run as `python -m tests.ray_captioner`.

Files in the working folder steer it, since workers of a running cluster don't get a test's environment:

pids/       each worker leaves a file named after its process here, which holds its number of threads
hold        while it exists, each worker stops in its second batch, and says so with a file in held/
no-model    loading fails
crash       describing kills the process
"""

import os
import signal
import sys
import time
from pathlib import Path

from engine.errors import ModelError
from engine.model.device import thread_count
from tests.fake_captioner import FakeCaptioner


class SteeredCaptioner(FakeCaptioner):
    def describe(self, clips):
        if Path("crash").exists():
            os.kill(os.getpid(), signal.SIGKILL)
        while self.calls["describe"] and Path("hold").exists():
            sign("held")
            time.sleep(0.05)
        return super().describe(clips)


def sign(folder, text=""):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, str(os.getpid())).write_text(text)


def load(model, runtime, vocabulary):
    if Path("no-model").exists():
        raise ModelError("The model is not here.")
    print("noise from a library", flush=True)
    print("noise from a library", file=sys.stderr, flush=True)
    sign("pids", str(thread_count(runtime)))
    return SteeredCaptioner()


if __name__ == "__main__":
    from stylecap_cli import caption
    from stylecap_cli.__main__ import launch
    from tests import ray_captioner

    caption.load = ray_captioner.load  # under a name that workers can import
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a test run in the background inherits "ignore"
    launch()
