"""The child process that makes graphs, so that their memory goes back to the system before captioning starts.

It reads a pickled `Job` from standard input, and answers in JSON lines of {"progress": text} or {"error": text}.
The child holds the lock itself: if its parent is killed, it still finishes alone, and the next run waits for it.
"""

import json
import signal
import sys
from contextlib import suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout

from engine.errors import StylecapError
from engine.folders import models_dir
from exporters.store import GraphFile, lock_path


@dataclass(frozen=True)
class Job:
    graphs: tuple[GraphFile, ...]
    threads: int | None
    force: bool


def work(job: Job) -> None:
    models_dir().mkdir(parents=True, exist_ok=True)
    lock = FileLock(lock_path())
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        _tell(progress="Waiting for another stylecap to finish its export...")
        held = lock.acquire()
    with held:
        for graph in job.graphs:
            if job.force or not graph.is_whole():
                _tell(progress=f"Exporting the {graph.title} to ONNX, once...")
                from exporters.making import make

                make(graph, job.threads)


def serve(job: Job) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind, so that the draft is removed
    try:
        work(job)
    except StylecapError as error:
        _tell(error=str(error))
    except OSError as error:
        _tell(
            error=f"Can't write the ONNX graphs in {models_dir()} ({error.strerror or error}). "
            "Make room there, or set STYLECAP_MODELS to another folder."
        )


def _tell(**message: str) -> None:
    with suppress(OSError):  # the parent may be gone
        sys.stdout.write(json.dumps(message) + "\n")
        sys.stdout.flush()
