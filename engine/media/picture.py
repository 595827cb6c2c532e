"""One loaded picture, in any mode and of any size, to an upright RGB square."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from engine.media.colour import apply_gamma, apply_profile

_LARGE_PIXELS = 16_000_000  # above this, a picture is shrunk strip by strip instead of being copied whole
_STRIP_PIXELS = 4_000_000
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def squash(image: Image.Image, size: int, orientation: int = 1) -> np.ndarray:
    """uint8 (size, size, 3). For an ordinary photo this is exactly `convert("RGB")` and a bicubic `resize`."""
    flatten = _deep_grey_scaler(image) if image.mode[0] in "IF" else _over_white
    flat = _shrink(image, size, flatten) if image.width * image.height > _LARGE_PIXELS else flatten(image)
    if orientation in _TURNS:
        flat = flat.transpose(_TURNS[orientation])
    profile = image.info.get("icc_profile")
    square = apply_profile(flat.resize((size, size), Image.Resampling.BICUBIC), profile)
    if not profile and "srgb" not in image.info:
        square = apply_gamma(square, image.info.get("gamma", 0))
    return np.array(square)


def upright_aspect(width: float, height: float, orientation: int) -> float:
    return height / width if orientation in (5, 6, 7, 8) else width / height


def _over_white(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    awaits_profile = image.mode == "CMYK" and image.info.get("icc_profile")
    return image if image.mode == "RGB" or awaits_profile else image.convert("RGB")


def _deep_grey_scaler(image: Image.Image) -> Callable[[Image.Image], Image.Image]:
    """Pillow's `convert` clips 16-bit, 32-bit and float grey at 255, so these are scaled here."""
    sample = np.asarray(image.resize((min(image.width, 1024), min(image.height, 1024)), Image.Resampling.NEAREST))
    peak = float(sample[np.isfinite(sample)].max(initial=0))
    # Instruments put 12 bits or fewer into 16, which would be black on the full scale.
    white = 65535.0 if image.mode != "F" and 4096 <= peak <= 65535 else max(peak, 1.0)

    def scale(part: Image.Image) -> Image.Image:
        levels = np.nan_to_num(np.asarray(part, np.float32)).clip(0, white) * (255 / white)
        return Image.fromarray(levels.round().astype(np.uint8)).convert("RGB")

    return scale


def _shrink(image: Image.Image, size: int, flatten: Callable[[Image.Image], Image.Image]) -> Image.Image:
    across, down = (max(1, side // (4 * size)) for side in image.size)
    rows = down * max(1, _STRIP_PIXELS // (image.width * down))
    strips = [
        flatten(image.crop((0, top, image.width, min(top + rows, image.height)))).reduce((across, down))
        for top in range(0, image.height, rows)
    ]
    small = Image.new(strips[0].mode, (strips[0].width, sum(strip.height for strip in strips)))
    for index, strip in enumerate(strips):
        small.paste(strip, (0, index * rows // down))
    return small
