"""Replacing a file that people and other programs also write to."""

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from engine.atomic import open_atomic, temp_path

ATTEMPTS = 5
_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


class ChangedMeanwhile(Exception):
    """The file is no longer the one that was read, so the merge has to be made again."""


def signature(path: str | Path) -> str:
    """Changes whenever the file does; empty if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except FileNotFoundError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def is_disk_full(error: OSError) -> bool:
    return error.errno in _NO_ROOM


def check_writable(path: str | Path) -> None:
    """Raise the OSError that replacing `path` would, as far as it can be foreseen without writing."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "Not a regular file", str(path))
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, "No such folder", str(path))
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))


@contextlib.contextmanager
def replacing(path: str | Path, read_as: str) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file at once, provided that its signature is still `read_as`."""
    with open_atomic(Path(path)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())  # the slow part comes before the check, so that little can happen after it
        if signature(path) != read_as:
            raise ChangedMeanwhile


def remove_leftover(path: str | Path) -> None:
    """Remove what a killed run staged for `path`."""
    with contextlib.suppress(OSError):
        temp_path(Path(path)).unlink()
