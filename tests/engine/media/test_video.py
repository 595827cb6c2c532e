from pathlib import Path

import av
import numpy as np
import pytest

from engine.errors import MediaError
from engine.media.decode import decode
from engine.media.timeline import Timeline
from tests.media_files import grey, is_upright, noise, quadrants, write_clip

RAMP = [grey(40 + 2 * index) for index in range(80)]  # eight seconds, each frame brighter than the last
MIDDLES = [10, 30, 50, 70]


def frame_numbers(path, frames=4):
    return (decode(path, 16, frames).frames.mean(axis=(1, 2, 3)) - 40) / 2


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("a.mkv", {}),
        ("a.ts", {"gop": 25}),
        ("a.m2ts", {"gop": 1000}),
        ("a.avi", {"codec": "mpeg4"}),
        ("a.flv", {}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.vob", {}),
        ("no_timestamps.h264", {}),
        ("no_duration.webm", {"codec": "libvpx", "options": {"live": "1"}}),
        ("fragments.mp4", {"options": {"movflags": "frag_keyframe+empty_moov"}}),
        ("late_start.mp4", {"times": range(100, 180)}),
        ("late_start.mkv", {"times": range(100, 180)}),
        ("named_wrongly.jpg", {"format": "mp4"}),
    ],
)
def test_frames_come_from_the_middles_of_equal_segments(tmp_path, name, settings):
    assert frame_numbers(write_clip(tmp_path / name, RAMP, **settings)) == pytest.approx(MIDDLES, abs=2.5)


def test_a_changing_frame_rate_is_sampled_by_time(tmp_path):
    times = [*range(20), *range(20, 79, 10), 79]
    path = write_clip(tmp_path / "a.mkv", [RAMP[time] for time in times], times=times)
    assert frame_numbers(path) == pytest.approx(MIDDLES, abs=2)


@pytest.mark.parametrize(("before", "after"), [(80, 0), (30, 50), (700, 0)])
def test_black_ends_are_left_out(tmp_path, before, after):
    path = write_clip(tmp_path / "a.mp4", [grey(0)] * before + RAMP + [grey(0)] * after)
    assert frame_numbers(path) == pytest.approx(MIDDLES, abs=6)


@pytest.mark.parametrize("images", [[quadrants()], [grey(0)] * 20], ids=["one frame", "all black"])
def test_a_clip_with_one_picture_gives_one_frame(tmp_path, images):
    media = decode(write_clip(tmp_path / "a.mov", images), 16, 8)
    assert (media.kind, media.frames.shape) == ("video", (1, 16, 16, 3))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_the_display_matrix_is_applied(tmp_path, degrees, mirrored):
    stored = (quadrants().transpose(0) if mirrored else quadrants()).rotate(-degrees, expand=True)
    path = write_clip(
        tmp_path / "a.mp4", [stored], prepare=lambda stream: stream.set_display_rotation(degrees, mirrored)
    )
    media = decode(path, 16, 1)
    assert is_upright(media.frames[0]) and media.aspect == 1.5


@pytest.mark.parametrize(("transfer", "paper_white"), [(16, 148), (18, 191)], ids=["PQ", "HLG"])
def test_hdr_white_is_bright(tmp_path, transfer, paper_white):
    def label(stream):
        stream.codec_context.color_trc, stream.codec_context.color_primaries = transfer, 9

    path = write_clip(tmp_path / "a.mp4", [grey(paper_white)], prepare=label)
    assert decode(path, 16, 1).frames.mean() == pytest.approx(224, abs=4)


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_an_hour_costs_about_the_frames_of_a_minute(tmp_path, monkeypatch, name):
    decoded, original = [], Timeline._decode_packets

    def counting(self):
        for frame in original(self):
            decoded[-1] += 1
            yield frame

    monkeypatch.setattr(Timeline, "_decode_packets", counting)
    for seconds in (60, 3600):
        images = [RAMP[80 * second // seconds] for second in range(seconds)]
        path = write_clip(tmp_path / name, images, times=range(0, seconds * 10, 10), gop=10)
        decoded.append(0)
        assert frame_numbers(path) == pytest.approx(MIDDLES, abs=3)
    assert decoded[1] <= 2 * decoded[0]


def test_a_video_cut_short_is_sampled_as_far_as_it_goes(tmp_path):
    path = Path(
        write_clip(
            tmp_path / "a.mp4", [noise(64, 48).rotate(turn) for turn in range(80)], options={"movflags": "faststart"}
        )
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    media = decode(str(path), 16, 4)
    assert len({frame.tobytes() for frame in media.frames}) == 4
    assert media.warnings == ("part of the video is damaged or missing",)


def test_sound_alone_is_reported(tmp_path):
    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), format="fltp", layout="mono")
        frame.sample_rate = 8000
        container.mux([*stream.encode(frame), *stream.encode()])
    with pytest.raises(MediaError, match="sound but no picture"):
        decode(str(tmp_path / "a.mp4"), 16, 4)


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile real.ts\n", "#EXTM3U\n#EXT-X-TARGETDURATION:8\n#EXTINF:8,\nreal.ts\n#EXT-X-ENDLIST\n"],
    ids=["concat", "hls"],
)
@pytest.mark.parametrize("padding", ["", "#\1\n"], ids=["as text", "past the check for text"])
def test_a_playlist_is_never_followed(tmp_path, monkeypatch, playlist, padding):
    monkeypatch.chdir(tmp_path)
    write_clip("real.ts", RAMP)
    Path("list.m3u8").write_text(playlist + padding)
    with pytest.raises(MediaError, match="not a photo or video"):
        decode("list.m3u8", 16, 4)


def test_a_name_is_never_taken_for_a_protocol(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(write_clip("a.mp4", RAMP)).rename("concat:b%03d.mp4")
    assert frame_numbers("concat:b%03d.mp4") == pytest.approx(MIDDLES, abs=2)


def test_a_large_picture_settles_for_a_nearby_key_frame(tmp_path):
    large = [image.resize((1280, 800)) for image in RAMP]
    assert frame_numbers(write_clip(tmp_path / "large.mp4", large, gop=25), 2) == pytest.approx([20, 50], abs=1.5)
    assert frame_numbers(write_clip(tmp_path / "small.mp4", RAMP, gop=25), 2) == pytest.approx([20, 60], abs=1.5)
