"""Camera RAW files, through LibRaw: the embedded preview where it is large enough, else a quick development."""

import io
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import rawpy
from PIL import Image

from engine.errors import MediaError
from engine.media import limits
from engine.media.photo import decode_photo
from engine.media.picture import squash, upright_aspect
from engine.values import Media

_ORIENTATIONS = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF's number for each of LibRaw's


def decode_raw(file: BinaryIO, size: int) -> Media:
    file.seek(0)
    try:
        with rawpy.imread(file) as raw, suppress(rawpy.LibRawError, MediaError, OSError):
            if preview := _preview(raw, size):
                return preview
        file.seek(0)
        with rawpy.imread(file) as raw:  # afresh: LibRaw closes a file after some errors
            limits.check_pixels(raw.sizes.raw_width, raw.sizes.raw_height, limits.MAX_PIXELS)
            return _from_array(raw.postprocess(half_size=True, use_camera_wb=True), size, 1)
    except rawpy.LibRawError as error:
        raise MediaError("a damaged RAW file, or one from a camera that LibRaw doesn't know") from error


def _preview(raw: rawpy.RawPy, size: int) -> Media | None:
    thumb = raw.extract_thumb()
    orientation = _ORIENTATIONS[raw.sizes.flip & 7]
    if isinstance(thumb.data, np.ndarray):
        return _from_array(thumb.data, size, orientation) if min(thumb.data.shape[:2]) >= size else None
    if min(Image.open(io.BytesIO(thumb.data), formats=["JPEG"]).size) < size:
        return None
    return decode_photo(io.BytesIO(thumb.data), size, 1, orientation)


def _from_array(pixels: np.ndarray, size: int, orientation: int) -> Media:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return Media("image", squash(image, size, orientation)[None], aspect=upright_aspect(*image.size, orientation))
