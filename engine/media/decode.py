"""One file to upright RGB frames. Its content picks the decoder; every failure becomes a MediaError."""

import errno
import os
import stat
from contextlib import suppress
from typing import BinaryIO

from engine.errors import MediaError
from engine.media import limits
from engine.media.kinds import HEAD_BYTES, is_raw_name, sniff
from engine.media.photo import decode_photo
from engine.media.raw import decode_raw
from engine.media.video import decode_video
from engine.values import Media


def decode(path: str, size: int, frames: int) -> Media:
    """A photo, or up to `frames` frames of a clip, squashed to `size` x `size`. Messages leave out the path."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # noqa: PTH116  (opening a pipe would block)
            raise MediaError("not a regular file")
        with open(path, "rb") as file:  # noqa: PTH123
            return _decode_file(file, is_raw_name(os.fspath(path)), size, frames)
    except MediaError:
        raise
    except MemoryError as error:
        raise MediaError("not enough memory to decode it", permanent=False) from error
    except Exception as error:  # decoders raise all kinds of errors on damaged files
        # EINVAL is a seek to an impossible offset, which only a damaged file asks for.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise MediaError(f"can't be read ({error.strerror})", permanent=False) from error
        raise MediaError(f"damaged ({' '.join(str(error).split())[:200] or type(error).__name__})") from error


def _decode_file(file: BinaryIO, named_raw: bool, size: int, frames: int) -> Media:
    head = file.read(HEAD_BYTES)
    if not head:
        raise MediaError("the file is empty")
    content = sniff(head)
    if content == "text":
        raise MediaError("holds text, not a photo or video")
    if content == "video" or (content == "unknown" and not named_raw):
        return decode_video(file, size, frames)
    if os.fstat(file.fileno()).st_size > limits.MAX_PHOTO_BYTES:
        raise MediaError(f"too large: the limit for a photo is {limits.MAX_PHOTO_BYTES // 10**9} GB")
    if content in ("raw", "unknown"):
        return decode_raw(file, size)
    if content == "tiff":
        return _decode_tiff(file, named_raw, size)
    return decode_photo(file, size, frames)


def _decode_tiff(file: BinaryIO, named_raw: bool, size: int) -> Media:
    """A TIFF file may be a camera's RAW under any name, and the other way round."""
    if named_raw:
        with suppress(MediaError):
            return decode_raw(file, size)
    try:
        return decode_photo(file, size, 1)
    except MediaError:
        with suppress(MediaError):
            return decode_raw(file, size)
        raise
