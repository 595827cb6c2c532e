"""What a phone would have made of the given photos: 12-megapixel JPEG and HEIC, and a one-minute 1080p clip."""

import hashlib
import struct
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path

import av
import numpy as np
import pillow_heif
from PIL import Image, ImageOps

PHOTO_SIZE = (4032, 3024)
GRAIN = 6  # levels either way; an enlargement without it would be a small file, and quick to decode
HEIC_ORIGINALS = 2  # each takes seconds to make, so the other files are copies
WIDTH, HEIGHT, FPS, BITS_A_SECOND = 1920, 1080, 30, 12_000_000
SCENES, SHOT_FRAMES, REPEATS = 6, 60, 5  # 60 seconds, with a key frame every 2


def jpegs(photos: Sequence[str], work: Path) -> list[Path]:
    return [_made_once(work, [photo], ".jpg", partial(_save_jpeg, photo)) for photo in photos]


def heics(photos: Sequence[str], work: Path) -> list[Path]:
    originals = [_made_once(work, [photo], ".heic", partial(_save_heic, photo)) for photo in photos[:HEIC_ORIGINALS]]
    return _copies(originals, len(photos))


def clips(photos: Sequence[str], work: Path, count: int) -> list[Path]:
    scenes = list(islice(cycle(photos), SCENES))
    return _copies([_made_once(work, scenes, ".mp4", partial(_save_clip, scenes))], count)


def _made_once(work: Path, sources: Sequence[str], suffix: str, save: Callable[[Path], object]) -> Path:
    digest = hashlib.sha256(b"".join(Path(source).read_bytes() for source in sources)).hexdigest()
    return _kept(work / f"{digest[:16]}{suffix}", save)


def _kept(path: Path, save: Callable[[Path], object]) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        save(unfinished := path.with_stem("unfinished"))
        unfinished.replace(path)
    return path


def _copies(originals: Sequence[Path], count: int) -> list[Path]:
    """`count` files. Each copy ends in a `free` box of its own, so that no cache can take it for another."""

    def save(original: Path, number: int, path: Path) -> None:
        path.write_bytes(original.read_bytes() + struct.pack(">I4sI", 12, b"free", number))

    sources = zip(range(len(originals), count), cycle(originals))
    copies = [_kept(path.with_stem(f"{path.stem}-{n}"), partial(save, path, n)) for n, path in sources]
    return [*originals, *copies]


@cache
def _grain(size: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(0).integers(-GRAIN, GRAIN + 1, (size[1], size[0], 1), np.int16)


def _enlarged(photo: str, size: tuple[int, int]) -> np.ndarray:
    with Image.open(photo) as image:
        pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB").resize(size))
    return (pixels + _grain(size)).clip(0, 255).astype(np.uint8)


def _save_jpeg(photo: str, path: Path) -> None:
    Image.fromarray(_enlarged(photo, PHOTO_SIZE)).save(path, quality=92)


def _save_heic(photo: str, path: Path) -> None:
    image = pillow_heif.from_pillow(Image.fromarray(_enlarged(photo, PHOTO_SIZE)))
    image.save(path, quality=50, tile_size=512, enc_params={"preset": "ultrafast"})


def _pans(scenes: Sequence[str]) -> Iterator[av.VideoFrame]:
    for number, photo in enumerate(scenes):
        pixels = _enlarged(photo, (WIDTH + 3 * SHOT_FRAMES, HEIGHT + SHOT_FRAMES))
        for at in range(SHOT_FRAMES):
            view = np.ascontiguousarray(pixels[at : at + HEIGHT, 3 * at : 3 * at + WIDTH])
            frame = av.VideoFrame.from_ndarray(view, "rgb24")
            frame.pts = number * SHOT_FRAMES + at
            yield frame


def _save_clip(scenes: Sequence[str], path: Path) -> None:
    """H.264. Each scene's pan is encoded once and stored several times, which a decoder can't tell."""
    options = {"preset": "superfast", "x264-params": f"keyint={SHOT_FRAMES}:scenecut=0"}
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", FPS, options, width=WIDTH, height=HEIGHT, bit_rate=BITS_A_SECOND)
        packets = [packet for frame in _pans(scenes) for packet in stream.encode(frame)] + stream.encode()
        for shot in range(SCENES * REPEATS):
            first = shot // REPEATS * SHOT_FRAMES
            shift = shot * SHOT_FRAMES - first
            for packet in packets[first : first + SHOT_FRAMES]:
                again = av.Packet(bytes(packet))
                again.pts, again.dts, again.duration = packet.pts + shift, packet.dts + shift, 1
                again.stream, again.time_base, again.is_keyframe = stream, Fraction(1, FPS), packet.is_keyframe
                file.mux(again)
