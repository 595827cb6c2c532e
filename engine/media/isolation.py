"""Decode in child processes, so that a decoder that hangs or crashes costs one file. Imports no decoder itself."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import cycle
from typing import IO, Self

from engine.errors import MediaError, ModelError
from engine.media import limits
from engine.media.worker import TIMED_OUT
from engine.values import Media

# Not multiprocessing: its "spawn" runs the user's script again, and its "fork" copies torch and its threads.
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from engine.media.worker import serve; serve()"
_START_SECONDS = 120
_GRACE_SECONDS = 5
_FAULTS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGFPE, signal.SIGILL)


class Decoder:
    """Children start with the first file, and end with the `with` block or with this process."""

    def __init__(
        self,
        size: int,
        frames: int,
        *,
        workers: int = 1,
        ahead: int = 16,
        timeout: float = limits.TIMEOUT_SECONDS,
        function: str = "engine.media.decode:decode",
    ) -> None:
        self._workers = [_Worker(function, size, frames, timeout) for _ in range(workers)]
        self._ahead = max(ahead, workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()

    def decode_all(self, paths: Iterable[str]) -> Iterator[tuple[str, Media | MediaError]]:
        """Each path with its frames or its failure, in order. One call at a time: a new one abandons the last."""
        for worker in self._workers:
            if worker.unanswered:
                worker.close()
        waiting: deque[tuple[str, _Worker]] = deque()
        for path, worker in zip(paths, cycle(self._workers)):
            worker.ask(path)
            waiting.append((path, worker))
            if len(waiting) > self._ahead:
                oldest, its_worker = waiting.popleft()
                yield oldest, its_worker.answer()
        for path, worker in waiting:
            yield path, worker.answer()


class _Worker:
    """A queue of files that outlives its child: after a crash, a new child gets the files behind the bad one."""

    def __init__(self, function: str, size: int, frames: int, timeout: float) -> None:
        self._settings = (function, size, frames, timeout)
        self._timeout = timeout
        self._child: _Child | None = None
        self.unanswered: deque[str] = deque()

    def ask(self, path: str) -> None:
        path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)  # noqa: PTH109, PTH117, PTH118
        self._running().send(path)
        self.unanswered.append(path)

    def answer(self) -> Media | MediaError:
        child = self._running()
        try:
            result = child.replies.get(timeout=self._timeout + _GRACE_SECONDS)
        except queue.Empty:
            result = self._failure(TIMED_OUT)
            self._stop()
        self.unanswered.popleft()
        if isinstance(result, Media | MediaError):
            return result
        return self._failure(self._stop())

    def close(self) -> None:
        self._stop()
        self.unanswered.clear()

    def _stop(self) -> int | None:
        child, self._child = self._child, None
        return child.stop() if child else None

    def _running(self) -> "_Child":
        if self._child is None:
            self._child = _Child()
            self._child.send(self._settings)
            try:
                ready = self._child.replies.get(timeout=_START_SECONDS)
            except queue.Empty:
                ready = "it gave no answer"
            if ready is not True:
                self._stop()
                raise ModelError(f"The decoder could not start ({ready or 'it ended at once'}). Reinstall stylecap.")
            for path in self.unanswered:
                self._child.send(path)
        return self._child

    def _failure(self, code: int | None) -> MediaError:
        if code == TIMED_OUT:
            return MediaError(f"decoding took longer than {self._timeout:g} seconds", permanent=False)
        if code is not None and -code in _FAULTS:
            return MediaError(f"the decoder crashed on it ({signal.Signals(-code).name})")
        return MediaError(f"the decoder ended with status {code}, perhaps for lack of memory", permanent=False)


class _Child:
    """One process. `replies` gets all that it sends, then None."""

    def __init__(self) -> None:
        self.replies: queue.SimpleQueue[object] = queue.SimpleQueue()
        started: queue.SimpleQueue[subprocess.Popen | OSError] = queue.SimpleQueue()
        threading.Thread(target=self._run, args=(started,), name="stylecap-decoder", daemon=True).start()
        process = started.get()
        if isinstance(process, OSError):
            raise ModelError(f"The decoder could not start ({process}).") from process
        self._process = process

    def send(self, value: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # a dead child shows in its replies
            self._process.stdin.write(pickle.dumps(value))
            self._process.stdin.flush()

    def stop(self) -> int | None:
        self._process.kill()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):  # a read from a dead network drive can outlast a kill
            self._process.wait(_GRACE_SECONDS)
        return self._process.returncode

    def _run(self, started: queue.SimpleQueue[subprocess.Popen | OSError]) -> None:
        """Linux ends the child with the thread that started it, so that is this one, which lasts as long."""
        try:
            process = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                start_new_session=True,  # Ctrl-C is for the parent
            )
        except OSError as error:
            started.put(error)
            return
        started.put(process)
        assert process.stdout
        self._collect(process.stdout)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
        self.replies.put(None)

    def _collect(self, results: IO[bytes]) -> None:
        with results, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self.replies.put(pickle.load(results))
