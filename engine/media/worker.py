"""The decoder's child process: pickled paths in on standard input, pickled results out on standard output."""

import ctypes
import faulthandler
import os
import pickle
import pkgutil
import queue
import signal
import sys
import threading
from contextlib import suppress
from typing import BinaryIO

from engine.errors import MediaError
from engine.media import limits

TIMED_OUT = 1  # the exit code of faulthandler's watchdog
_FAILED = 70
_PR_SET_PDEATHSIG = 1


def serve() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # standard error leads nowhere, and now neither does anything that a library prints
    try:
        _restrain()
        _answer(results)
    finally:
        os._exit(_FAILED)


def _restrain() -> None:
    if sys.platform == "linux":
        import resource

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # works even while a decoder holds the GIL
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or soft > limits.MAX_DECODER_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (limits.MAX_DECODER_BYTES, hard))


def _answer(results: BinaryIO) -> None:
    def send(value: object) -> None:
        pickle.dump(value, results, pickle.HIGHEST_PROTOCOL)
        results.flush()

    function, size, frames, timeout = pickle.load(sys.stdin.buffer)
    paths: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(paths,), daemon=True).start()
    try:
        decode = pkgutil.resolve_name(function)
    except Exception as error:
        send(f"{type(error).__name__}: {error}")
        return
    send(True)
    while True:
        path = paths.get()
        faulthandler.dump_traceback_later(timeout, exit=True)  # a watchdog that needs neither the GIL nor the parent
        try:
            result = decode(path, size, frames)
        except MediaError as error:
            result = MediaError(str(error), error.permanent)  # without the traceback, which holds the picture
        faulthandler.cancel_dump_traceback_later()
        send(result)


def _listen(paths: queue.SimpleQueue[str]) -> None:
    """The pipe closes when the parent ends, however it ends."""
    with suppress(Exception):
        while True:
            paths.put(pickle.load(sys.stdin.buffer))
    os._exit(0)
