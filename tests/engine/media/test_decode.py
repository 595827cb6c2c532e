import errno
import io
import os
import random
from pathlib import Path

import numpy as np
import pytest

from engine.errors import MediaError
from engine.media.decode import decode
from engine.media.find import find_media
from tests.media_files import is_upright, noise, quadrants, write_clip


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("PNG", "a.jpg"),
        ("HEIF", "a.jpg"),
        ("JPEG", "a.heic"),
        ("JPEG", "a.mp4"),
        ("JPEG", "a.nef"),
        ("TIFF", "a.dng"),
        ("BMP", "a"),
    ],
)
def test_content_decides_where_the_extension_lies(tmp_path, format, name):
    quadrants().save(tmp_path / name, format)
    media = decode(str(tmp_path / name), 32, 8)
    assert media.kind == "image" and is_upright(media.frames[0])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.jpg", b"", "empty"),
        ("a.jpg", b"<html>Not found</html>\n", "holds text"),
        ("a.jpg", bytes(5000), "not a photo or video"),
        ("a.jpg", b"\xff\xd8\xff\xe0", "damaged"),
        ("a.cr2", bytes(5000), "RAW"),
        ("a.mp4", b"\0\0\0\x18ftypmp42" + bytes(99), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_reported_with_its_cause(tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(MediaError, match=cause) as caught:
        decode(str(tmp_path / name), 32, 8)
    assert caught.value.permanent


def test_a_read_error_is_worth_another_try(tmp_path):
    with pytest.raises(MediaError, match="No such file") as caught:
        decode(str(tmp_path / "gone.jpg"), 32, 8)
    assert not caught.value.permanent


def test_a_read_error_inside_a_video_is_worth_another_try(tmp_path, monkeypatch):
    class Failing(io.FileIO):
        def read(self, size=-1):
            if self.tell() > 40_000:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    path = write_clip(tmp_path / "a.mkv", [noise(64, 48).rotate(turn) for turn in range(80)])
    monkeypatch.setattr("engine.media.decode.open", lambda path, mode: Failing(path), raising=False)
    with pytest.raises(MediaError, match="Input/output") as caught:
        decode(path, 32, 8)
    assert not caught.value.permanent


def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    with pytest.raises(MediaError, match="regular"):
        decode(str(tmp_path / "a.jpg"), 32, 8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "png", "gif", "webp", "tif", "avif", "heic", "jxl", "mp4", "mkv", "ts"])
def test_random_damage_gives_frames_or_a_lasting_error(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    if suffix in ("mp4", "mkv", "ts"):
        write_clip(path, [noise(32, 32).rotate(turn) for turn in range(20)])
    else:
        noise(64, 48).save(path)
    whole, chance = path.read_bytes(), random.Random(0)
    for _ in range(10):
        at = chance.randrange(len(whole))
        path.write_bytes(whole[:at] + chance.choice([b"", chance.randbytes(20) + whole[at + 20 :]]))
        try:
            assert decode(str(path), 16, 2).frames.shape[1:] == (16, 16, 3)
        except MediaError as error:
            assert error.permanent


def test_every_public_sample_is_read_as_a_viewer_shows_it(public):
    read, refused = {}, set()
    for file in find_media([str(public / "formats")]).files:
        try:
            read[Path(file.path).name] = decode(file.path, 64, 2)
        except MediaError:
            refused.add(Path(file.path).name)

    def distance(one, other):
        return np.abs(read[one].frames[0].astype(int) - read[other].frames[0]).mean()

    assert refused == {"audio_only.webm", "header_only.mts"}
    assert len(read) == 69
    assert [name for name, media in read.items() if media.frames.std() < 4 or media.warnings] == []
    assert all(distance("Landscape_1.jpg", f"Landscape_{number}.jpg") < 3 for number in range(2, 9))
    assert distance("transparent.png", "transparent.webp") < 3
    assert distance("desk.jpg", "desk.tiff") < 5
    assert all(read[name].aspect < 1 for name in ("portrait_4k60.mp4", "dolbyVision-hdr.MOV", "video_rotate.mp4"))
    assert all(read[f"iss634.{suffix}"].kind == "video" for suffix in ("apng", "gif", "webp"))
