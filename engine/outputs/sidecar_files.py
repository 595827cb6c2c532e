"""The kinds of sidecar: how each is named, read and merged."""

import errno
import os
import stat
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from engine.errors import StylecapError
from engine.media.kinds import is_media_name
from engine.outputs.existing import Existing
from engine.outputs.naming import Naming
from engine.outputs.rows import one_line
from engine.text_files import decode_text, is_binary

MAX_TEXT_BYTES = 1_000_000


class SidecarKind(StrEnum):
    txt = "txt"
    caption = "caption"
    xmp = "xmp"


class SidecarFormat(Protocol):
    naming: Naming  # unless the user picks the other
    max_bytes: int

    def read(self, data: bytes) -> Existing:
        """The caption, with what the file itself shows of whose it is."""

    def merge(self, existing: bytes | None, text: str, ours: str, plain: str) -> bytes: ...


class TextSidecar:
    naming = Naming.stem
    max_bytes = MAX_TEXT_BYTES

    def read(self, data: bytes) -> Existing:
        text = decode_text(data)
        if is_binary(text):
            raise StylecapError("it is not a text file")
        return Existing(one_line(text))

    def merge(self, existing: bytes | None, text: str, ours: str, plain: str) -> bytes:
        if existing and "\ufffd" in text.replace(ours, "") and "\ufffd".encode() not in existing:
            raise StylecapError("some of its text is in an unknown encoding, and would be lost")
        return f"{text}\n".encode()


class XmpSidecar:
    naming = Naming.full

    def __init__(self) -> None:
        from engine.outputs import xmp  # lxml is slow to import

        self._xmp = xmp
        self.max_bytes = xmp.MAX_BYTES

    def read(self, data: bytes) -> Existing:
        caption = self._xmp.read_xmp(data)
        return Existing((caption.text or "").strip(), caption.ours, caption.edited and caption.ours is not None)

    def merge(self, existing: bytes | None, text: str, ours: str, plain: str) -> bytes:
        return self._xmp.merge_xmp(existing, text, ours, plain)


def sidecar_format(kind: SidecarKind) -> SidecarFormat:
    return XmpSidecar() if kind is SidecarKind.xmp else TextSidecar()


def read_sidecar(path: str, max_bytes: int) -> bytes | None:
    """The file's content, or None if there is none. Raises for a file that is not ours to touch."""
    file = Path(path)
    try:
        status = file.stat()
    except FileNotFoundError:
        if file.is_symlink():
            raise StylecapError("it is a broken link") from None
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if file.is_symlink() and is_media_name(os.path.realpath(path)):
        raise StylecapError("it is a link to a picture")
    if status.st_size > max_bytes:
        raise StylecapError(f"it is larger than the limit of {max_bytes // 10**6} MB")
    return file.read_bytes()
