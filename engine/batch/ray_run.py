"""Captioning on a Ray cluster, as the command sees it: batches out, results back. Imports no Ray."""

import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from engine.batch.destination import Result
from engine.batch.plan import Task
from engine.batch.ray_driver import CONNECTED, FINISHED, STOP_SECONDS, Commission, missing_ray
from engine.batch.ray_worker import Assignment, Outcome
from engine.batch.request import LoadCaptioner, Request
from engine.errors import MediaError, StylecapError, UsageError
from engine.media.find import Found
from engine.model.device import resolve_device
from engine.values import Runtime

CONNECT_SECONDS = 90  # Ray takes 60 to say that this machine is no node of the cluster
SILENCE_SECONDS = 300

_MOST_UNREAD = 64  # batches; a cluster can be faster than the disk that takes its captions
_PROGRAM = "from engine.batch.ray_driver import serve; serve()"
_FORWARDED = ("STYLECAP_HOME", "STYLECAP_MODELS", "STYLECAP_BASES", "HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE")


def check_ray(address: str) -> None:
    """Refuse at once what can't work, also on a night when there is nothing to do."""
    if find_spec("ray") is None:
        raise missing_ray("is not installed")
    if "://" in _resolved(address):
        raise UsageError(
            f"--ray {_resolved(address)}: Ray Data does not work through Ray Client. "
            "Run this command on a machine of the cluster, with --ray auto or the head's HOST:PORT."
        )


class RayRun:
    """The driver starts with `caption`, and ends with `close` or with this process. So does a cluster of its own."""

    def __init__(
        self,
        request: Request,
        load: LoadCaptioner,
        warn: Callable[[str], None],
        fail: Callable[[Found, MediaError], None],
    ) -> None:
        self._request, self._load, self._warn, self._fail = request, load, warn, fail
        self._address = _resolved(request.ray or "")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._replies: queue.Queue[object] = queue.Queue(_MOST_UNREAD)
        self._driver: subprocess.Popen[bytes] | None = None
        self._collector = threading.Thread(target=self._collect, name="stylecap-ray", daemon=True)

    def caption(self, batches: Iterable[list[Task]]) -> Iterator[tuple[int, list[Result]]]:
        """Each batch's number and results, as they are finished."""
        self._start(self._commission(batches))
        self._await_connection()
        while (reply := self._await_reply()) != FINISHED:
            assert isinstance(reply, bytes)
            outcome: Outcome = pickle.loads(reply)
            for warning in outcome.warnings:
                self._warn(warning)
            for found, error in outcome.failures:
                self._fail(found, error)
            if outcome.error:
                raise outcome.error
            yield outcome.number, outcome.results

    def close(self) -> None:
        self._log.close()
        if driver := self._driver:
            assert driver.stdin
            try:
                with suppress(OSError):
                    driver.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    driver.wait(STOP_SECONDS)
            finally:
                driver.kill()
                driver.wait()
            while self._collector.is_alive():  # it may be waiting for room
                with suppress(queue.Empty):
                    self._replies.get(timeout=0.01)

    def _commission(self, batches: Iterable[list[Task]]) -> Commission:
        here, shared, pickled = str(Path.cwd()), [], []
        for number, tasks in enumerate(batches):
            if not number:
                shared.append(str(Path(here, tasks[0].found.path).parent))
            pickled.append(pickle.dumps((number, tasks)))
        if not all(map(os.path.isabs, self._request.paths)):
            shared.append(here)
        runtime = _runtime(self._request)
        request = replace(self._request, paths=(), device=partial(resolve_device, runtime))
        environment = {name: os.environ[name] for name in _FORWARDED if name in os.environ}
        assignment = Assignment(request, self._load, version("stylecap"), environment, here, shared)
        return Commission(self._address, runtime, pickle.dumps(assignment), pickled)

    def _start(self, commission: Commission) -> None:
        self._driver = driver = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            cwd=Path(__file__).parents[2],  # Ray's workers import from here, and the user's folder may hold an `engine`
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent
        )
        self._collector.start()
        assert driver.stdin
        with suppress(OSError):  # a dead driver shows in its replies
            pickle.dump(commission, driver.stdin)
            driver.stdin.flush()

    def _collect(self) -> None:
        assert self._driver and self._driver.stdout
        with self._driver.stdout as replies, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._replies.put(pickle.load(replies))
        self._replies.put(None)

    def _await_connection(self) -> None:
        try:
            reply = self._reply(CONNECT_SECONDS)
        except queue.Empty:
            if not self._address:
                raise StylecapError(f"Ray did not start within {CONNECT_SECONDS} seconds.") from None
            assert self._driver
            self._driver.kill()  # it has started nothing, and can't be interrupted while it connects
            raise UsageError(
                f"--ray {self._address}: no Ray cluster answered within {CONNECT_SECONDS} seconds. "
                "Give the address that `ray start --head` printed, on a machine of that cluster."
            ) from None
        assert reply == CONNECTED

    def _await_reply(self) -> object:
        with suppress(queue.Empty):
            return self._reply(SILENCE_SECONDS)
        self._warn(
            f"Ray has returned nothing for {SILENCE_SECONDS // 60} minutes. Its workers may be fetching the models, "
            "or waiting for free cores. Still waiting."
        )
        return self._reply(None)

    def _reply(self, seconds: float | None) -> object:
        reply = self._replies.get(timeout=seconds)
        if isinstance(reply, Exception):
            raise reply
        if reply is None:
            error = StylecapError("The connection to the Ray cluster was lost. The same command goes on from here.")
            self._log.seek(0)
            error.add_note(self._log.read()[-4000:].decode(errors="replace"))
            raise error
        return reply


def _resolved(address: str) -> str:
    """As Ray reads it, with "" for a new cluster."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    return "" if address == "local" else address


def _runtime(request: Request) -> Runtime:
    """--device and --threads as they were given: they are about the workers' machines, not this one."""
    if isinstance(request.device, partial) and request.device.func is resolve_device:
        return request.device.args[0]
    return Runtime("cuda" if request.device() == "cuda" else "cpu")
