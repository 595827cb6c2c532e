"""Run one contestant as a process, and watch it from outside. Needs Linux, for /proc."""

import json
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
START_UP = "start-up"
SAMPLE_SECONDS = 0.1


class RunFailed(Exception):
    pass


@dataclass(frozen=True)
class Run:
    seconds: float  # from start to exit
    peak_bytes: int
    captions: Sequence[str]
    arrivals: Sequence[float]  # when each caption came, in seconds from the start
    stages: Mapping[str, float]  # seconds

    @property
    def files(self) -> int:
        return len(self.captions)

    @property
    def seconds_each(self) -> float:
        """What a file costs once the process has started."""
        return sum(seconds for stage, seconds in self.stages.items() if stage != START_UP) / self.files

    def seconds_for(self, count: int) -> float:
        """The run as if it had gone on to `count` files: it would still start only once."""
        return self.seconds + (count - self.files) * self.seconds_each


def measure(command: Sequence[str], environment: Mapping[str, str], files: int) -> Run:
    """`command` prints JSON lines: a `caption` for each of its `files`, and any number of `stage` and `seconds`."""
    captions, arrivals, stages = [], [], Counter[str]()
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        child = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=log)
        with TreeMemory(child.pid) as memory, child:
            for row in (json.loads(line) for line in child.stdout if line.startswith(b"{")):
                if "stage" in row:
                    stages[row["stage"]] += row["seconds"]
                else:
                    captions.append(row["caption"])
                    arrivals.append(time.perf_counter() - start)
        seconds = time.perf_counter() - start
        if child.returncode or len(captions) != files:
            log.seek(0)
            ending = log.read().decode(errors="replace").strip()[-600:]
            raise RunFailed(f"exit status {child.returncode} after {len(captions)} of {files} files\n{ending}")
    return Run(seconds, memory.peak, captions, arrivals, stages)


class TreeMemory:
    """The most resident memory that a process and its descendants held at once. Shared pages count in each."""

    def __init__(self, root: int) -> None:
        self.peak = 0
        self._tree, self._seen = {root}, {root}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "TreeMemory":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(SAMPLE_SECONDS):
            for pid in sorted({int(path.name) for path in Path("/proc").glob("[0-9]*")} - self._seen):
                self._seen.add(pid)
                if _status(pid).get("PPid") in self._tree:
                    self._tree.add(pid)
            members = [_status(pid) for pid in self._tree]
            together = sum(member.get("VmRSS", 0) for member in members)
            alone = max(member.get("VmHWM", 0) for member in members)  # catches a spike between two samples
            self.peak = max(self.peak, 1024 * together, 1024 * alone)


def _status(pid: int) -> dict[str, int]:
    """Empty once the process has gone."""
    with suppress(OSError):
        fields = (line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines())
        return {name: int(value.split()[0]) for name, value in fields if name in ("PPid", "VmRSS", "VmHWM")}
    return {}
