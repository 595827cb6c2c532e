"""Writing a file so that readers, and a crash, see the old content or the new and never a part."""

import contextlib
import errno
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LEFTOVER = re.compile(r"\.stylecap-[0-9a-f]{16}\.tmp")


def temp_path(path: Path) -> Path:
    """Where `path` is staged. The name is short whatever the target's length, and the same in every run."""
    target = Path(os.path.realpath(path))
    digest = hashlib.sha256(os.fsencode(target.name)).hexdigest()[:16]
    return target.with_name(f".stylecap-{digest}.tmp")


def is_leftover(name: str) -> bool:
    """Whether a file of this name is one that `write_atomic` staged."""
    return _LEFTOVER.fullmatch(name) is not None


def write_atomic(path: Path, data: bytes) -> None:
    """Replace the content of `path`, or of the file that it links to, keeping its permissions. Raises OSError.

    What a killed run staged for the same path is removed, so callers must keep two writers off one path.
    """
    with open_atomic(path) as file:
        file.write(data)


@contextlib.contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """`write_atomic` for content that comes in parts. It takes the target's place if the block ends well."""
    target = Path(os.path.realpath(path))
    existing = _replaceable(target)
    temp = temp_path(target)
    temp.unlink(missing_ok=True)
    try:
        file = temp.open("xb")
        try:
            if existing:
                _copy_access(existing, temp)
            yield file
            file.flush()
            os.fsync(file.fileno())
        finally:
            with contextlib.suppress(OSError):  # on a full disk, closing fails again and would hide the first error
                file.close()
        temp.replace(target)
    except BaseException:
        with contextlib.suppress(OSError):
            temp.unlink()
        raise


def _replaceable(target: Path) -> os.stat_result | None:
    """The target's status, if it exists. A rename would also replace a device or a read-only file, so refuse those."""
    try:
        status = target.stat()
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), str(target))
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", str(target))
    if not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(target))
    return status


def _copy_access(status: os.stat_result, path: Path) -> None:
    """As far as allowed: only root gives files away, and FAT and some network drives have no permissions."""
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(path, owner, group)
    with contextlib.suppress(OSError):
        path.chmod(stat.S_IMODE(status.st_mode))
