"""What a contestant tells `benchmarks.process`: its captions, and where its time goes."""

import json
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

_thread = threading.local()


def tell(**row: object) -> None:
    sys.stdout.write(json.dumps(row) + "\n")
    sys.stdout.flush()


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Time a block or a function, less the stages inside it."""
    outer, _thread.inner = getattr(_thread, "inner", 0.0), 0.0
    start = time.perf_counter()
    try:
        yield
    finally:
        seconds = time.perf_counter() - start
        tell(stage=name, seconds=seconds - _thread.inner)
        _thread.inner = outer + seconds


def read_lines(path: str | Path) -> list[str]:
    return Path(path).read_text(encoding="utf-8").splitlines()


def batches(paths: Sequence[str], size: int) -> Iterator[Sequence[str]]:
    return (paths[at : at + size] for at in range(0, len(paths), size))
