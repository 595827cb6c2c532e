"""Small photos and clips whose content says whether they were read rightly."""

import os
import signal
import time
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from engine.errors import MediaError
from engine.values import Media

CORNERS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.uint8)


def quadrants(width=96, height=64):
    """Red and green above blue and white, which shows any turn or mirroring."""
    return Image.fromarray(CORNERS).resize((width, height), Image.Resampling.NEAREST)


def corners(frame):
    near, far = len(frame) // 4, 3 * len(frame) // 4
    return frame[np.ix_([near, far], [near, far])].astype(int)


def is_upright(frame):
    return np.abs(corners(frame) - CORNERS).max() < 40


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def grey(level):
    return Image.new("RGB", (64, 48), (level,) * 3)


def write_clip(path, images, codec="libx264", times=None, gop=12, options=None, prepare=None, format=None):
    """Ten frames a second, unless `times` gives each frame's own tenth of a second."""
    with av.open(str(path), "w", format=format, options=options or {}) as container:
        stream = container.add_stream(codec, rate=10)
        stream.width, stream.height = images[0].size
        stream.pix_fmt = "yuv420p"
        stream.codec_context.gop_size = gop
        stream.codec_context.thread_count = 1
        if codec == "libx264":
            stream.options = {"preset": "veryfast", "crf": "8", "sc_threshold": "0"}
        if prepare:
            prepare(stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_image(image)
            frame.pts, frame.time_base = times[index] if times else index, Fraction(1, 10)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def unruly_decode(path, size, frames):
    """Stands in for `decode` in the child process, and does what the file's name says."""
    name = Path(path).name
    print("noise", flush=True)
    os.write(2, b"more noise")
    if name == "crash":
        signal.raise_signal(signal.SIGSEGV)
    if name == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "sleep":
        time.sleep(600)
    if name == "spin":  # never lets go of the GIL
        Path(path).write_text(str(os.getpid()))
        sum(range(10**12))
    if name == "unreadable":
        raise MediaError("can't be read", permanent=False)
    return Media("image", np.zeros((frames, size, size, 3), np.uint8), (name, str(os.getpid())))
