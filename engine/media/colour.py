"""Bring colours that are far from sRGB to it: CMYK, linear light and HDR."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

PQ, HLG = 16, 18  # transfer functions and primaries, as ITU-T H.273 numbers them
_BT2020, _DISPLAY_P3 = 9, 12
_TO_SRGB_PRIMARIES = {
    _BT2020: np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]),
    _DISPLAY_P3: np.array([[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]]),
}
_WHITE_NITS = 203  # a sheet of paper in an HDR picture (ITU-R BT.2408)
_KNEE = 0.5  # light above this is compressed
_NEAR_SRGB = 12  # levels out of 255


def apply_profile(image: Image.Image, profile: bytes | None) -> Image.Image:
    """An RGB or CMYK picture in sRGB. Profiles with sRGB's tones are ignored, as in the encoder's own training."""
    transform = _transform(profile, image.mode) if isinstance(profile, bytes) else None
    return transform.apply(image) if transform else image.convert("RGB")


@lru_cache(maxsize=4)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except (ImageCms.PyCMSError, OSError):
        return None  # viewers, too, ignore a damaged profile or one made for another mode
    if mode == "RGB":
        greys = Image.linear_gradient("L").resize((1, 16)).convert("RGB")
        if np.abs(np.asarray(transform.apply(greys), int) - np.asarray(greys)).max() <= _NEAR_SRGB:
            return None
    return transform


def apply_gamma(image: Image.Image, gamma: float) -> Image.Image:
    """Honour a PNG's gamma, where it is far from the usual 1 / 2.2."""
    if gamma <= 0 or abs(gamma * 2.2 - 1) < 0.25:
        return image
    return image.point(lambda level: round(255 * (level / 255) ** (1 / (gamma * 2.2))))


def tone_map(pixels: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """PQ or HLG pixels (uint8 RGB) as an ordinary screen shows them. Other pixels are returned as they are."""
    if transfer not in (PQ, HLG):
        return pixels
    signal = pixels / 255
    light = (_pq_nits(signal) if transfer == PQ else _hlg_nits(signal)) / _WHITE_NITS
    if primaries in _TO_SRGB_PRIMARIES:
        light = (light @ _TO_SRGB_PRIMARIES[primaries].T).clip(0)
    peak = light.max(axis=-1, keepdims=True).clip(_KNEE)  # scaling all channels alike keeps the hue
    light *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
    srgb = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (srgb * 255).round().astype(np.uint8)


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    root = signal ** (1 / 78.84375)
    return 10_000 * ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)


def _hlg_nits(signal: np.ndarray) -> np.ndarray:
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    luminance = scene @ np.array([0.2627, 0.6780, 0.0593])
    return 1000 * luminance[..., None] ** 0.2 * scene
