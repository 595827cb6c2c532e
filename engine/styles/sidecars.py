"""A folder's existing captions as examples, one from each sidecar."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from engine.errors import StylecapError, UsageError
from engine.media.kinds import is_media_name
from engine.styles.limits import MAX_SIDECAR_BYTES
from engine.text_files import decode_text, is_binary

SUFFIXES = (".txt", ".caption", ".xmp")


def sidecar_captions(folder: Path, warn: Callable[[str], None]) -> Iterator[str]:
    """The captions in and below `folder`, in path order. A sidecar that can't be read is left out with a warning."""
    for path in _sidecars(folder, warn):
        try:
            yield _xmp_caption(path) if path.suffix.lower() == ".xmp" else _text_caption(path)
        except OSError as error:
            warn(f"Left out {path}: {error.strerror}")
        except StylecapError as error:
            warn(f"Left out {path}: {error}")


def _sidecars(folder: Path, warn: Callable[[str], None]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        warn(f"Left out {error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "@")))
        media = [name for name in names if is_media_name(name)]
        owners = {*media, *(Path(name).stem for name in media)}
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            # Among pictures, a text file that belongs to none of them is a note, not a caption.
            if path.suffix.lower() in SUFFIXES and (not media or path.stem in owners) and path.is_file():
                yield path


def _read(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise UsageError(f"it is larger than {limit:,} bytes")
    return data


def _text_caption(path: Path) -> str:
    text = decode_text(_read(path, MAX_SIDECAR_BYTES))
    if is_binary(text):
        raise UsageError("it is not text")
    return text


def _xmp_caption(path: Path) -> str:
    from engine.outputs import xmp  # lxml is slow to import

    return xmp.read_xmp(_read(path, xmp.MAX_BYTES)).text or ""
