import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

from engine.errors import UsageError
from engine.media.find import find_media, read_file_list
from engine.media.kinds import is_media_name, is_raw_name

JPEG = b"\xff\xd8\xff\xe0\0"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(*names, data=JPEG):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def found(*paths, **filters):
    return [file.path for file in find_media(paths, **filters).files]


def test_names_are_judged_by_their_last_extension():
    assert all(map(is_media_name, ["IMG_1.JPG", "a.png.im_q85.jpg", "x/a.Cr3", "a.MTS"]))
    assert not any(map(is_media_name, ["a.jpg.xmp", "jpg", "a.jpg/b"]))
    assert is_raw_name("a.NEF") and not is_raw_name("a.nef.jpg")


def test_any_name_is_found_in_path_order_as_typed():
    names = ["p/IMG_1.JPG", "p/a b/犬.heic", "p/line\nbreak.png", "p/z.mov"]
    if sys.platform == "linux":
        names.append(os.fsdecode(b"p/\xe9.jpg"))
    make(*reversed(names))
    assert found("p") == found("p/") == names
    status = Path(names[0]).stat()
    assert find_media(["./p"]).files[0] == ("./" + names[0], len(JPEG), status.st_mtime_ns)


def test_clutter_is_passed_over_in_silence():
    make("p/a.jpg", "p/._a.jpg", "p/.thumbs/a.jpg", "p/@eaDir/a.jpg/t.jpg", "p/#recycle/a.jpg", "p/a.THM")
    make("p/a.txt", "p/a.jpg.xmp", "p/app.ts", "p/README", data=b"some text")
    os.mkfifo("p/pipe.jpg")
    for arguments in (["p"], [str(path) for path in Path("p").iterdir() if not path.is_dir()]):
        listing = find_media(arguments)
        assert ([file.path for file in listing.files], listing.failures) == (["p/a.jpg"], [])
    assert "p/a.txt" in listing.passed_over


def test_a_system_folder_is_searched_only_if_all_the_arguments_lie_in_it():
    make("p/a.jpg", "p/@eaDir/a.jpg/t.jpg", "p/#recycle/b.jpg", "p/#recycle/c.jpg")
    assert found("p/a.jpg", "p/@eaDir/a.jpg/t.jpg", "p/#recycle") == ["p/a.jpg"]
    binned = ["p/#recycle/b.jpg", "p/#recycle/c.jpg"]
    assert found("p/#recycle") == found(*binned) == binned


def test_a_broken_link_among_the_arguments_fails_alone_if_it_has_a_media_name():
    make("a.jpg")
    for name in ("gone.jpg", "drive"):
        Path(name).symlink_to("nowhere")
    listing = find_media(["a.jpg", "gone.jpg"])
    assert (len(listing.files), [path for path, _ in listing.failures]) == (1, ["gone.jpg"])
    with pytest.raises(UsageError, match="drive"):
        find_media(["a.jpg", "drive"])


def test_content_decides_for_a_file_without_an_extension_or_named_outright():
    make("p/scan", "p/photo.bak", ".hidden/a.jpg")
    assert found("p") == ["p/scan"]
    assert found("p/photo.bak", ".hidden") == [".hidden/a.jpg", "p/photo.bak"]


def test_links_neither_loop_nor_double_and_real_names_win():
    make("p/real/z.jpg", "outside/o.jpg", "private/no.jpg")
    links = {"p/a": "real", "p/a.jpg": "real/z.jpg", "p/real/loop": "..", "p/up": "..", "p/self": "self"}
    for link, target in (links | {"p/out": "../outside", "p/out2": "../outside", "outside/back": "../p"}).items():
        Path(link).symlink_to(target)
    assert found("p") == found("p/a.jpg", "p/real/z.jpg", "p/real", "p", "p") == ["p/out/o.jpg", "p/real/z.jpg"]


def test_broken_links_and_unreadable_folders_are_failures(monkeypatch):
    make("p/a.jpg", "p/locked/b.jpg")
    Path("p/gone.jpg").symlink_to("nowhere")
    scandir = os.scandir

    def refuse(path):
        if path == "p/locked":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refuse)
        listing = find_media(["p"])
    assert [file.path for file in listing.files] == ["p/a.jpg"]
    assert [path for path, _ in listing.failures] == ["p/gone.jpg", "p/locked"]
    assert "Permission denied" in listing.failures[1][1]


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        (["*.jpg"], [], "a d"),
        (["2024"], [], "b c"),
        (["2024/*"], ["raw/"], "b"),
        ([], ["*/raw/*", "[!a-c].*"], "a b"),
        (["**/c.*", "?.mp4"], [], "b c"),
        ([], ["photos/2024"], "a d"),
        ([], ["photos"], "a b c d"),
    ],
)
def test_filters(include, exclude, expected):
    make("photos/a.JPG", "photos/2024/b.mp4", "photos/2024/raw/c.nef", "photos/old/d.jpg")
    assert sorted(Path(path).stem for path in found("photos", include=include, exclude=exclude)) == expected.split()


def test_a_missing_argument_or_bad_pattern_is_a_usage_error():
    with pytest.raises(UsageError, match="nowhere"):
        find_media(["nowhere"])
    with pytest.raises(UsageError, match="pattern"):
        find_media(["."], include=["[z-a]"])


@pytest.mark.parametrize(
    ("data", "null"),
    [
        (b"\xef\xbb\xbfa b.jpg\r\n\r\nc.jpg", False),
        (b"a b.jpg\0c.jpg\0", True),
        ("a b.jpg\nc.jpg".encode("utf-16"), False),
    ],
)
def test_file_lists(data, null, monkeypatch):
    make("list", data=data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read_file_list("list", null) == read_file_list("-", null) == ["a b.jpg", "c.jpg"]


def test_an_unusable_file_list_names_the_cause():
    make("list", data=b"a\0b\0")
    with pytest.raises(UsageError, match="-0"):
        read_file_list("list", False)
    with pytest.raises(UsageError, match="No such file"):
        read_file_list("gone", False)


def test_finding_loads_no_decoder():
    program = "import sys, engine.media.find, engine.media.isolation; print({'PIL', 'av', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
