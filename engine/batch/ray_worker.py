"""An actor of the pool: batches of tasks in, outcomes out. It writes no output."""

import os
import pickle
import platform
import traceback
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from engine.batch.cache import Cache
from engine.batch.destination import Result
from engine.batch.request import LoadCaptioner, Request
from engine.batch.steps import Steps
from engine.errors import MediaError, ModelError, StylecapError
from engine.media.find import Found
from engine.media.isolation import Decoder


class Assignment(NamedTuple):
    """What a worker needs to see things as the command does."""

    request: Request
    load: LoadCaptioner
    version: str
    environment: dict[str, str]
    working_folder: str
    shared_folders: list[str]  # a machine without these would fail every file, and faster than the others succeed


@dataclass
class Outcome:
    """All that happened to one batch."""

    number: int
    results: list[Result] = field(default_factory=list)
    failures: list[tuple[Found, MediaError]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: Exception | None = None  # stops the run


class Worker:
    """Values travel pickled, since Arrow's strings can't hold every file name."""

    def __init__(self, assignment: bytes, threads: int, home_node: str) -> None:
        os.environ["OMP_NUM_THREADS"] = str(threads)
        self._assignment, self._home_node = assignment, home_node
        self._steps: Steps | None = None
        self._outcome = Outcome(-1)
        self._thread = ThreadPoolExecutor(1)  # SQLite wants the same thread each time, which Ray does not promise

    def __call__(self, block: Mapping[str, Sequence[bytes]]) -> dict[str, list[bytes]]:
        return {"item": list(self._thread.map(self._answer, block["item"]))}

    def _answer(self, batch: bytes) -> bytes:
        number, tasks = pickle.loads(batch)
        self._outcome = outcome = Outcome(number)
        try:
            self._steps = self._steps or self._prepare(pickle.loads(self._assignment))
            outcome.results = self._steps.caption(tasks)
        except Exception as error:
            outcome.error = _portable(error)
        return pickle.dumps(outcome)

    def _prepare(self, assignment: Assignment) -> Steps:
        import ray

        _enter(assignment)
        request = assignment.request
        # SQLite can't be shared between machines, and a cluster's home folders often are.
        at_home = ray.get_runtime_context().get_node_id() == self._home_node
        cache = Cache(request.cache_keys, self._warn, request.use_cache and at_home)
        decoder = Decoder(request.image_size, request.frames)  # its child ends with this process
        return Steps(request, assignment.load, decoder, cache, self._warn, self._fail)

    def _warn(self, message: str) -> None:
        self._outcome.warnings.append(message)

    def _fail(self, found: Found, error: MediaError) -> None:
        self._outcome.failures.append((found, error))


def _enter(assignment: Assignment) -> None:
    worker = f"The Ray worker on {platform.node()}"
    if (theirs := version("stylecap")) != assignment.version:
        raise ModelError(f"{worker} has stylecap {theirs}. Install {assignment.version} on every machine.")
    for folder in assignment.shared_folders:
        if not Path(folder).is_dir():
            raise StylecapError(f"{worker} can't see {folder}. Mount it at that path on every machine.")
    with suppress(OSError):  # it is among the shared folders if a file's path depends on it
        os.chdir(assignment.working_folder)
    os.environ.update(assignment.environment)


def _portable(error: Exception) -> Exception:
    """Another library's error may not survive pickling, and no traceback does."""
    portable = error if isinstance(error, StylecapError) else RuntimeError(f"{type(error).__name__}: {error}")
    portable.add_note(f"On {platform.node()}:\n{''.join(traceback.format_exception(error))}")
    return portable
