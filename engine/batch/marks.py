"""Locks that runs of any user, STYLECAP_HOME or container on one machine can see, and that need no file.

A mark is a shared lock on one byte of a folder, at an offset made from a name. A folder can't take exclusive locks, but
the system tells whether one would have to wait. Only Linux has the kind of lock that survives another `close` of the
same folder. Elsewhere, and where a folder can't be opened or locked, there are no marks.
"""

import contextlib
import hashlib
import os
import struct
import sys
from collections.abc import Iterator

_FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid


def is_marked(folder: str, name: str) -> bool:
    with contextlib.suppress(OSError), _opened(folder) as descriptor:
        return _has_rival(descriptor, name)
    return False


@contextlib.contextmanager
def marking(folder: str, name: str) -> Iterator[bool]:
    """Hold a mark, and yield whether another run holds it too. Of two that start together, at least one sees that."""
    with contextlib.ExitStack() as stack:
        contested = False
        with contextlib.suppress(OSError):
            contested = _has_rival(stack.enter_context(_opened(folder)), name, mark=True)
        yield contested


@contextlib.contextmanager
def _opened(folder: str) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | getattr(os, "O_DIRECTORY", 0))
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _has_rival(descriptor: int, name: str, mark: bool = False) -> bool:
    if sys.platform != "linux":
        return False
    import fcntl

    offset = int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:7])
    if mark:
        fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, offset, 1, 0))
    answer = fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, offset, 1, 0))
    return bool(_FLOCK.unpack(answer)[0] != fcntl.F_UNLCK)
