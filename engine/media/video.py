"""Videos, through PyAV."""

import struct
from contextlib import closing
from typing import BinaryIO

import av
import numpy as np
from PIL import Image

from engine.errors import MediaError
from engine.media.colour import tone_map
from engine.media.picture import squash, upright_aspect
from engine.media.sampling import sample_frames
from engine.media.timeline import LARGE_PIXELS, Timeline
from engine.values import Media

_SLACK = 0.05  # a key frame within this part of a segment from its middle will do, which long videos always have
_LARGE_SLACK, _LARGE_SECONDS = 0.3, 2.0  # for large frames, where those between cost too much


def decode_video(file: BinaryIO, size: int, frames: int) -> Media:
    try:
        with closing(Timeline(file)) as timeline:
            return _sample(timeline, size, frames)
    except av.FFmpegError as error:
        raise MediaError("damaged, or not a photo or video in a supported format") from error


def _sample(timeline: Timeline, size: int, frames: int) -> Media:
    first = timeline.frame_at(timeline.start)
    orientation = _orientation(first)
    aspect = upright_aspect(first.width * float(timeline.stream.sample_aspect_ratio or 1), first.height, orientation)
    segment = (timeline.end - timeline.start) / frames
    slack = _SLACK * segment
    if first.width * first.height > LARGE_PIXELS and frames > 1:
        slack = max(slack, min(_LARGE_SLACK * segment, _LARGE_SECONDS))

    def frame_at(time: float) -> np.ndarray:
        return _square(timeline.frame_at(time, slack), size, orientation)

    pixels = sample_frames(frame_at, timeline.start, timeline.end, frames)
    return Media("video", pixels, ("part of the video is damaged or missing",) if timeline.damaged else (), aspect)


def _square(frame: av.VideoFrame, size: int, orientation: int) -> np.ndarray:
    width, height = min(frame.width, 4 * size), min(frame.height, 4 * size)
    rgb = frame.reformat(width, height, "rgb24", interpolation="AREA").to_ndarray()
    return tone_map(squash(Image.fromarray(rgb), size, orientation), frame.color_trc, frame.color_primaries)


def _orientation(frame: av.VideoFrame) -> int:
    """The display matrix as an EXIF orientation. PyAV's own `rotation` loses mirroring."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))  # x' = ax + cy, y' = bx + dy
    if abs(a) + abs(d) >= abs(b) + abs(c):
        return ((1, 4), (2, 3))[a < 0][d < 0]
    return ((5, 8), (6, 7))[c < 0][b < 0]
