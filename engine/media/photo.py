"""Photos and animations, through Pillow."""

import io
from bisect import bisect_right
from typing import BinaryIO

import numpy as np
import pillow_heif
import pillow_jxl  # noqa: F401  (importing it registers the format)
from PIL import ExifTags, Image

from engine.errors import MediaError
from engine.media import limits
from engine.media.colour import tone_map
from engine.media.headers import colour_codes, jxl_size, reaches_last_scan
from engine.media.picture import squash, upright_aspect
from engine.media.sampling import sample_frames
from engine.values import Media

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = limits.MAX_JPEG_PIXELS  # Pillow's own limit refuses a 200-megapixel photo

# Not all that Pillow knows: it would hand an EPS file to Ghostscript.
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "AVIF", "HEIF", "JXL", "BMP", "JPEG2000", "PPM", "PSD")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # further frames of the others are pages, layers or a second eye
_JPEG = ("JPEG", "MPO")
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_ZERO_TAIL_BYTES = 64
_MOST_ROWS_MISSING = 0.15
_HEADER_BYTES = 65536


def decode_photo(file: BinaryIO, size: int, frames: int, default_orientation: int = 1) -> Media:
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    limits.check_pixels(*jxl_size(header), limits.MAX_PIXELS)  # that plug-in decodes as it opens
    image = _open(file, size)
    if image.format in _ANIMATED and getattr(image, "is_animated", False):
        return _decode_animation(image, file, size, frames)
    warnings: tuple[str, ...] = ()
    if image.format not in _JPEG:
        image.load()
    elif not _loads_whole(image, file):
        image = _load_cut_jpeg(file, size)
        warnings = ("the end of the file is missing",)
    orientation = _orientation(image) or default_orientation
    pixels = squash(image, size, orientation)
    if image.format in ("AVIF", "HEIF", "PNG") and not image.info.get("icc_profile"):
        pixels = tone_map(pixels, *colour_codes(header))
    return Media("image", pixels[None], warnings, upright_aspect(*image.size, orientation))


def _open(file: BinaryIO, size: int) -> Image.Image:
    file.seek(0)
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise MediaError(f"too large: the limit is {limits.MAX_PIXELS // 10**6} megapixels") from error
    except Image.UnidentifiedImageError as error:
        raise MediaError("damaged, or an unsupported variant of its format") from error
    streams = image.format in _JPEG and not image.info.get("progressive")
    limits.check_pixels(*image.size, limits.MAX_JPEG_PIXELS if streams else limits.MAX_PIXELS)
    if image.format in _JPEG:
        image.draft(None, (2 * size, 2 * size))
    return image


def _orientation(image: Image.Image) -> int | None:
    if image.format == "JXL" and not getattr(image, "jpeg", False):
        return None  # the decoder turns all but a repacked JPEG by itself
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # damaged metadata fails in many ways, and doesn't spoil the picture
        return None
    return orientation if isinstance(orientation, int) else None


def _loads_whole(jpeg: Image.Image, file: BinaryIO) -> bool:
    try:
        jpeg.load()
    except OSError as error:
        if "truncated" not in str(error):
            raise
        return False
    file.seek(-_ZERO_TAIL_BYTES, io.SEEK_END)
    if any(file.read()):
        return True
    file.seek(0)  # a broken copy leaves zeros, which decode without complaint; padding comes after an end marker
    data = file.read()
    return data.rfind(_JPEG_END) > data.rfind(_JPEG_SCAN)


def _load_cut_jpeg(file: BinaryIO, size: int) -> Image.Image:
    """Given an end marker, libjpeg paints what is missing mid-grey, which shows how much that is."""
    file.seek(0)
    data = file.read().rstrip(b"\0")
    image = _open(io.BytesIO(data + _JPEG_END), size)
    if image.info.get("progressive") and not reaches_last_scan(data):
        raise MediaError("the file is cut short: much of the picture's detail is missing")
    column = np.asarray(image.resize((16, image.height), Image.Resampling.NEAREST), int).reshape(image.height, -1)
    grey_rows = (np.abs(column - 128) <= 1).all(axis=1)
    missing = np.logical_and.accumulate(grey_rows[::-1]).mean()
    if missing > _MOST_ROWS_MISSING:
        raise MediaError(f"the file is cut short: {missing:.0%} of the picture is missing")
    return image


def _decode_animation(image: Image.Image, file: BinaryIO, size: int, frames: int) -> Media:
    first = 1 if image.info.get("default_image") else 0  # an APNG's stand-in for viewers that can't animate
    ends, warnings = _frame_ends(image, first)
    image = _open(file, size)
    orientation = _orientation(image) or 1

    def frame_at(time: float) -> np.ndarray:
        nonlocal image
        index = first + min(bisect_right(ends, time), len(ends) - 1)
        if index < image.tell():
            image = _open(file, size)  # Pillow can't rewind every APNG
        image.seek(index)
        image.load()
        return squash(image, size, orientation)

    pixels = sample_frames(frame_at, 0, ends[-1], frames)
    return Media("video", pixels, warnings, upright_aspect(*image.size, orientation))


def _frame_ends(image: Image.Image, first: int) -> tuple[list[float], tuple[str, ...]]:
    """When each frame leaves the screen, in milliseconds, and any warning."""
    ends: list[float] = []
    while len(ends) * max(image.width * image.height, 100_000) < limits.MAX_ANIMATION_PIXELS:
        try:
            image.seek(first + len(ends))
            limits.check_pixels(*image.size, limits.MAX_VIDEO_PIXELS)
            image.load()
        except (EOFError, OSError, SyntaxError, ValueError, IndexError) as error:
            if not ends or getattr(error, "errno", None):
                raise
            return ends, () if isinstance(error, EOFError) else (f"damaged after frame {len(ends)}",)
        duration = image.info.get("duration") or 0
        ends.append((ends[-1] if ends else 0) + (duration if duration > 10 else 100))  # as browsers play it
    return ends, (f"only the first {len(ends)} frames were read",)
