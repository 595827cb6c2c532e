"""Which moments of a clip to look at: the middles of equal time segments (TSN), black ends left out."""

from collections.abc import Callable

import numpy as np

FrameAt = Callable[[float], np.ndarray]

_BLACK_LEVEL = 20  # above video black (16), in case its range is mislabelled
_BISECTIONS = 5


def sample_frames(frame_at: FrameAt, start: float, end: float, count: int) -> np.ndarray:
    """Up to `count` frames, stacked. Black ones are dropped, and a clip in which nothing changes gives one."""
    times = _middles(start, end, count)
    frames = [frame_at(time) for time in times]
    lit = [not _is_black(frame) for frame in frames]
    if not any(lit):
        times = _middles(start, end, 32)
        lit = [not _is_black(frame_at(time)) for time in times]
    if any(lit) and not (lit[0] and lit[-1]):
        first, last = lit.index(True), len(lit) - 1 - lit[::-1].index(True)
        if not lit[0]:
            start = _edge(frame_at, times[first - 1], times[first])
        if not lit[-1]:
            end = _edge(frame_at, times[last + 1], times[last])
        frames = [frame_at(time) for time in _middles(start, end, count)]
    frames = [frame for frame in frames if not _is_black(frame)] or frames
    return np.stack(frames[:1] if all(np.array_equal(frame, frames[0]) for frame in frames) else frames)


def _middles(start: float, end: float, count: int) -> list[float]:
    return [start + (end - start) * (index + 0.5) / count for index in range(count)]


def _is_black(frame: np.ndarray) -> bool:
    return bool((frame > _BLACK_LEVEL).mean() < 0.001)


def _edge(frame_at: FrameAt, black: float, lit: float) -> float:
    """The lit moment nearest to a black one."""
    for _ in range(_BISECTIONS):
        middle = (black + lit) / 2
        black, lit = (middle, lit) if _is_black(frame_at(middle)) else (black, middle)
    return lit
