"""Write scikit-image's sample photos, and a clip made from one, into a folder: python examples/make_samples.py DIR"""

import sys
from pathlib import Path

import av
import skimage.data
from PIL import Image

PHOTOS = {
    "astronaut": "astronaut.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "motorcycle": "motorcycle_left.png",
    "rocket": "rocket.jpg",
}
CLIP_FRAMES = 48


def make_samples(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, file in PHOTOS.items():
        Image.open(Path(skimage.data.data_dir) / file).convert("RGB").save(folder / f"{name}.jpg", quality=92)
    _write_pan(Image.open(folder / "cat.jpg"), folder / "clip.mp4")
    return folder


def _write_pan(photo: Image.Image, path: Path) -> None:
    width, height = 384, 288
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", rate=24, width=width, height=height, bit_rate=2_000_000)
        for number in range(CLIP_FRAMES):
            left = (photo.width - width) * number // CLIP_FRAMES
            container.mux(stream.encode(av.VideoFrame.from_image(photo.crop((left, 0, left + width, height)))))
        container.mux(stream.encode())


if __name__ == "__main__":
    make_samples(Path(sys.argv[1]))
