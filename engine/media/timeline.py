"""A video's frames by time, whatever its header claims and wherever its seeks land."""

from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO, NamedTuple

import av

from engine.errors import MediaError
from engine.media import limits

# FFmpeg gets an open file, no protocol to open another with, and no playlist, script or image-sequence format.
_OPTIONS = {
    "protocol_whitelist": "none",
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,dv,mxf,rm,h264,hevc,m4v",
}
_DECODER_OPTIONS = {"max_pixels": str(2 * limits.MAX_VIDEO_PIXELS)}  # for sizes that the header doesn't own up to
_STEPS_BACK = (0, 1, 4, 16, 64)  # seconds; an MPEG-TS seek lands after the key frame that it should find
_TAIL_SECONDS = 5  # the last frame shown is not always the last one stored
_MOST_BAD_PACKETS = 500
LARGE_PIXELS = 1_000_000  # of a frame that is slow to decode


class _Shown(NamedTuple):
    time: float
    frame: av.VideoFrame


class Timeline:
    """The main video stream of an open file. `start` and `end` are measured, in seconds."""

    _current: _Shown
    _next: _Shown | None
    _frames: Iterator[_Shown]

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._key_frame_gap = 1.0  # the longest seen; a shorter way is quicker to decode than to seek
        self.damaged = False
        self._open()
        self._frame_seconds = 1 / float(self.stream.guessed_rate or self.stream.average_rate or 25)
        last = self._measure_end()
        self._rewind()
        self.start = self._current.time
        self.end = max(last, self.start)

    def close(self) -> None:
        self._container.close()

    def frame_at(self, time: float, slack: float = 0.0) -> av.VideoFrame:
        """The frame on screen at `time`, or a key frame at most `slack` seconds from it."""
        if not self._current.time <= time <= self._current.time + self._key_frame_gap:
            self._seek(time, slack)
            if abs(time - self._current.time) <= slack:
                return self._current.frame
        for _ in range(limits.MAX_FRAMES_PER_SAMPLE):
            self._next = self._next or next(self._frames, None)
            if self._next is None or self._next.time > time:
                break
            self._current, self._next = self._next, None
        return self._current.frame

    def _open(self) -> None:
        self._file.seek(0)
        self._container = av.open(self._file, "r", options=_OPTIONS | _DECODER_OPTIONS, metadata_errors="ignore")
        cover = av.stream.Disposition.attached_pic
        streams = [stream for stream in self._container.streams.video if not stream.disposition & cover]
        if not streams:
            raise MediaError("holds sound but no picture" if self._container.streams.audio else "holds no picture")
        best = self._container.streams.best("video")
        self.stream = next((stream for stream in streams if stream is best), streams[0])
        if self.stream.codec_context is None:
            raise MediaError("its video codec is not supported")
        codec = self.stream.codec_context
        limits.check_pixels(codec.width, codec.height, limits.MAX_VIDEO_PIXELS)
        codec.options = dict(_DECODER_OPTIONS)
        # Frame threads decode ahead, which each seek throws away; that pays only for large frames.
        codec.thread_type = "AUTO" if codec.width * codec.height > LARGE_PIXELS else "SLICE"
        self._tick = float(self.stream.time_base or 1 / av.time_base)

    def _reopen(self) -> None:
        """The one way back to the start that works in every format."""
        self.close()
        self._open()

    def _rewind(self) -> None:
        self._reopen()
        frames = self._decode(0.0)
        if (first := next(frames, None)) is None:
            raise MediaError("holds no picture that can be decoded")
        self._play(first, frames)

    def _play(self, first: _Shown, frames: Iterator[_Shown]) -> None:
        self._current, self._next, self._frames = first, None, frames

    def _seek(self, time: float, slack: float) -> None:
        for step in _STEPS_BACK:
            if not self._jump(time - step):
                break
            frames = self._decode(None)
            first = next(frames, None)
            if first and first.time <= time + slack:
                self._key_frame_gap = max(self._key_frame_gap, time - first.time)
                self._play(first, frames)
                return
            if time - step <= self.start:
                break
        self._rewind()
        self._key_frame_gap = max(self._key_frame_gap, time - self.start)

    def _jump(self, time: float) -> bool:
        try:
            self._container.seek(int(time / self._tick), stream=self.stream)
        except (av.FFmpegError, OverflowError):
            return False
        return True

    def _packets(self) -> Iterator[av.Packet]:
        try:
            yield from (packet for packet in self._container.demux(self.stream) if packet.size)
        except (av.FFmpegError, IndexError):  # IndexError: PyAV met a stream that the header didn't list
            self.damaged = True

    def _decode(self, clock: float | None) -> Iterator[_Shown]:
        """Frames from here on. Those without a timestamp are counted from `clock`, and end it if that is unknown."""
        for frame in self._decode_packets():
            stamp = frame.pts if frame.pts is not None else frame.dts
            time = clock if stamp is None else stamp * self._tick
            if time is None:
                return
            yield _Shown(time, frame)
            clock = time + self._frame_seconds

    def _decode_packets(self) -> Iterator[av.VideoFrame]:
        failures = 0
        for packet in self._packets():
            try:
                yield from self.stream.decode(packet)
            except av.FFmpegError:
                failures += 1
                if failures > _MOST_BAD_PACKETS:
                    self.damaged = True
                    return
        with suppress(av.FFmpegError):
            yield from self.stream.decode(None)

    def _measure_end(self) -> float:
        """Read the last packets. Headers give no duration, or that of the sound, or that of a file since cut short."""
        begins = (self.stream.start_time or 0) * self._tick
        length = (self.stream.duration or 0) * self._tick
        claimed = begins + (length or (self._container.duration or 0) / av.time_base)
        end = self._last_packet_end(None) if claimed > begins and self._jump(claimed - _TAIL_SECONDS) else None
        if end is None or end <= begins:
            self._reopen()
            end = self._last_packet_end(0.0) or 0.0
        self.damaged = self.damaged or end < begins + 0.9 * length - 1
        return end

    def _last_packet_end(self, end: float | None) -> float | None:
        for packet in self._packets():
            stamp = packet.pts if packet.pts is not None else packet.dts
            if stamp is None:
                end = None if end is None else end + self._frame_seconds
            elif not packet.is_discard:
                shown_until = stamp * self._tick + ((packet.duration or 0) * self._tick or self._frame_seconds)
                end = shown_until if end is None else max(end, shown_until)
        return end
