"""How much one file may ask of the machine. docs/inputs.md states the same figures."""

from engine.errors import MediaError

MAX_PIXELS = 300_000_000  # held in memory whole, at 4 bytes each
MAX_JPEG_PIXELS = 1_000_000_000  # a baseline JPEG is decoded at down to a 64th of that
MAX_VIDEO_PIXELS = 8192 * 8192
MAX_PHOTO_BYTES = 2_000_000_000
MAX_ANIMATION_PIXELS = 2_000_000_000  # over all frames; an animation can't be sought, so the rest is left unread
MAX_FRAMES_PER_SAMPLE = 3000  # how far a video is decoded past a key frame
MAX_DECODER_BYTES = 6 * 2**30
TIMEOUT_SECONDS = 120.0


def check_pixels(width: int, height: int, limit: int) -> None:
    if width * height > limit:
        raise MediaError(f"too large: {width} x {height} pixels, and the limit is {limit // 10**6} megapixels")
