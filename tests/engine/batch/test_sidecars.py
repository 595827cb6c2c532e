import errno
import os
import shutil
from pathlib import Path

import pytest

from engine.outputs import sidecar_files, xmp
from tests.fake_captioner import write_weights
from tests.library import description, jsonl, names, snapshot, text

THEIR_XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4">
<dc:description><rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li><rdf:li xml:lang="de">Mein Hund</rdf:li></rdf:Alt>
</dc:description></rdf:Description></rdf:RDF></x:xmpmeta>"""


class Sidecar:
    """The sidecar of photos/a.jpg, as its owner sees it."""

    def __init__(self, library, kind):
        self.library, self.kind = library, kind
        self.path = Path("photos/a.jpg.xmp" if kind == "xmp" else "photos/a.txt")
        library.add("a.jpg")
        self.plain = library.run().stdout.split("\t")[1].strip()

    def run(self, mode, *arguments, **settings):
        return self.library.run("--sidecar", self.kind, "--if-exists", mode, *arguments, **settings)

    def read(self):
        return description(self.path) if self.kind == "xmp" else text(self.path).removesuffix("\n")

    def write(self, caption):
        self.path.write_text(THEIR_XMP.format(caption) if self.kind == "xmp" else caption)

    def edit(self, caption):
        self.path.write_text(text(self.path).replace(self.read(), caption, 1))


@pytest.fixture(params=["txt", "xmp"])
def sidecar(library, request):
    return Sidecar(library, request.param)


def sidecars():
    return sorted(name for name in snapshot("photos") if name.endswith((".txt", ".caption", ".xmp")))


def test_each_kind_has_its_usual_name_and_the_other_on_request(library):
    library.add("IMG_1.JPG", "flower.png.q85.jpg", "犬 と.png")
    photos = snapshot("photos")
    library.run("--sidecar", "txt", "--sidecar", "xmp")
    library.run("--sidecar", "caption", "--sidecar-naming", "full", "--include", "IMG*")
    library.run("--sidecar", "xmp", "--sidecar-naming", "stem", "--include", "IMG*")
    assert sidecars() == [
        *("IMG_1.JPG.caption", "IMG_1.JPG.xmp", "IMG_1.txt", "IMG_1.xmp"),
        *("flower.png.q85.jpg.xmp", "flower.png.q85.txt", "犬 と.png.xmp", "犬 と.txt"),
    ]
    assert photos.items() <= snapshot("photos").items()


def test_a_rerun_loads_no_model_and_opens_no_sidecar(sidecar, monkeypatch):
    sidecar.run("update")
    monkeypatch.setattr("engine.batch.sidecars.read_sidecar", None)
    assert "Nothing new" in sidecar.run("update").stderr
    assert not sidecar.library.calls


@pytest.mark.parametrize(
    ("mode", "expected"),
    [("skip", "Mine."), ("update", "Mine."), ("replace", "{}"), ("prepend", "{} Mine."), ("append", "Mine. {}")],
)
def test_if_exists_on_a_persons_text_never_piles_up(sidecar, mode, expected):
    sidecar.write("Mine.")
    for _ in range(2):
        sidecar.run(mode, "-s", "warm.txt")
        assert sidecar.read() == expected.format(sidecar.plain + ", so lovely")
    assert not sidecar.library.calls
    sidecar.run(mode, "-s", "cold.txt")
    assert sidecar.read() == expected.format(sidecar.plain + ", how dull")


def test_update_rewrites_only_our_part_of_a_joined_caption(sidecar):
    sidecar.write("Mine.")
    sidecar.run("append")
    sidecar.edit(f"Mine, all mine. {sidecar.plain}")
    sidecar.run("update", "-s", "warm.txt")
    assert sidecar.read() == f"Mine, all mine. {sidecar.plain}, so lovely"


@pytest.mark.parametrize("edited", ["Rex on the beach", "{} in Spain", "Rex: {}"])
def test_an_edited_caption_is_a_persons_even_after_the_photo_changes(sidecar, edited):
    sidecar.run("skip")
    sidecar.edit(edited.format(sidecar.plain))
    sidecar.library.add("a.jpg")
    assert "Kept 1 caption that a person" in sidecar.run("update", "-s", "warm.txt").stderr
    assert sidecar.read() == edited.format(sidecar.plain)


def test_a_changed_photo_is_captioned_again_but_a_touched_one_is_not(sidecar):
    sidecar.run("skip")
    os.utime("photos/a.jpg", (5000, 5000))
    sidecar.run("skip")
    assert not sidecar.library.calls
    sidecar.library.add("a.jpg")
    sidecar.run("skip")
    assert sidecar.read() != sidecar.plain


@pytest.mark.parametrize("mode", ["skip", "append"])
@pytest.mark.parametrize("change", ["upgrade", "profile"])
def test_an_upgrade_or_an_edited_style_rewrites_nothing_without_update(sidecar, change, mode):
    sidecar.run(mode, "-s", "warm.txt")
    if change == "upgrade":
        write_weights(sidecar.library.weights, release="2")
    else:
        Path("warm.txt").write_text("so very lovely\n")
    for _ in range(2):
        stderr = sidecar.run(mode, "-s", "warm.txt").stderr
        assert "Skipped 1 caption" in stderr
        assert "--if-exists update" in stderr
        assert not sidecar.library.calls
    sidecar.run("update", "-s", "warm.txt")
    assert sidecar.library.calls["restyle"] == 1
    assert sidecar.read() == f"{sidecar.plain}, {text('warm.txt').strip()}"


def test_our_text_is_known_without_the_cache_and_after_a_move(sidecar, home):
    sidecar.run("skip", "--no-cache")
    shutil.rmtree(home / "cache")
    Path("photos").rename("moved")
    sidecar.run("skip", paths=["moved"])
    assert not sidecar.library.calls
    sidecar.run("update", "-s", "warm.txt", "--no-cache", paths=["moved"])
    Path("moved").rename("photos")
    assert sidecar.read() == sidecar.plain + ", so lovely"


@pytest.mark.parametrize(("edited", "expected"), [("All mine. {}", "All mine. {}, so lovely"), ("{} Ha.", "{} Ha.")])
def test_text_that_was_edited_and_then_moved_gets_no_second_caption(library, edited, expected):
    sidecar = Sidecar(library, "txt")
    sidecar.write("Mine.")
    sidecar.run("append", "-s", "cold.txt")
    ours = sidecar.read().removeprefix("Mine. ")
    sidecar.edit(edited.format(ours))
    Path("photos").rename("moved")
    sidecar.run("append", "-s", "warm.txt", paths=["moved"])
    assert text("moved/a.txt").strip() == expected.format(sidecar.plain if "lovely" in expected else ours)


def test_without_the_ledger_only_xmp_is_still_ours_and_nothing_is_doubled(sidecar, home):
    sidecar.write("Mine.")
    sidecar.run("append")
    (home / "state" / "ledger-1.sqlite").write_bytes(b"junk" * 999)
    assert "damaged" in sidecar.run("append").stderr
    assert sidecar.read() == f"Mine. {sidecar.plain}"
    sidecar.run("update", "-s", "warm.txt")
    assert sidecar.read() == f"Mine. {sidecar.plain}" + ", so lovely" * (sidecar.kind == "xmp")


def test_our_words_for_another_picture_are_a_persons_choice(library):
    library.add("a.jpg")
    library.run("--sidecar", "txt")
    library.add("b.jpg")
    copied = text(shutil.copy("photos/a.txt", "photos/b.txt"))
    library.run("--sidecar", "txt", "-s", "warm.txt", "--if-exists", "update")
    assert text("photos/b.txt") == copied != text("photos/a.txt")


def test_a_deleted_or_emptied_sidecar_is_written_again(sidecar):
    sidecar.run("skip")
    for lose in (Path.unlink, lambda path: path.write_text("\n")):
        lose(sidecar.path)
        sidecar.run("skip")
        assert sidecar.read() == sidecar.plain


def test_a_caption_typed_during_the_run_is_kept(sidecar, monkeypatch):
    captioner = sidecar.library.captioner
    restyle = captioner.restyle
    monkeypatch.setattr(captioner, "restyle", lambda *arguments: sidecar.write("Mine.") or restyle(*arguments))
    sidecar.run("skip")
    assert sidecar.read() == "Mine."


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_text_is_read_in_any_encoding_and_written_as_one_line_of_utf8(library, encoding):
    sidecar = Sidecar(library, "txt")
    sidecar.path.write_bytes("Café\r\nin Köln\r\n".encode(encoding))
    sidecar.run("append", "--suffix", "by\nme")
    assert sidecar.path.read_bytes() == f"Café in Köln {sidecar.plain} by me\n".encode()


def test_text_that_cannot_be_decoded_is_never_joined_to(library):
    sidecar = Sidecar(library, "txt")
    mixed = "Köln".encode("utf-8-sig") + " café".encode("cp1252")
    sidecar.path.write_bytes(mixed)
    sidecar.run("skip")
    assert "unknown encoding" in sidecar.run("append", code=1).stderr
    assert sidecar.path.read_bytes() == mixed
    sidecar.run("replace")
    assert sidecar.read() == sidecar.plain


def test_a_sidecar_takes_the_first_variant_of_the_first_style(library):
    library.add("a.jpg")
    library.run("--sidecar", "txt", "-o", "out.jsonl", "-s", "warm.txt", "-s", "cold.txt", "--variants", "3")
    cold, warm = jsonl("out.jsonl")
    assert (cold["style"], text("photos/a.txt")) == ("cold", warm["variants"][0] + "\n")


def test_a_raw_and_its_jpeg_share_the_jpegs_caption(library):
    library.add("a.CR2", "a.jpg")
    assert "warning" not in library.run("--sidecar", "txt").stderr
    assert sidecars() == ["a.txt"]
    library.run("--sidecar", "txt", "--include", "*.CR2")
    assert not library.calls
    assert library.run(paths=["photos/a.jpg"]).stdout == "photos/a.jpg\t" + text("photos/a.txt")


def test_other_pictures_of_one_stem_get_full_names_whatever_the_filters(library):
    library.add("desk.jpg", "desk.tiff")
    assert "same stem" in library.run("--sidecar", "txt", "--exclude", "*.tiff").stderr
    assert sidecars() == ["desk.jpg.txt"]
    library.run("--sidecar", "txt", paths=["photos/desk.tiff"])
    assert sidecars() == ["desk.jpg.txt", "desk.tiff.txt"]
    assert library.run().stdout == "".join(f"photos/{name[:-4]}\t{text('photos/' + name)}" for name in sidecars())


def test_an_xmp_keeps_its_permissions_and_other_languages(library):
    sidecar = Sidecar(library, "xmp")
    sidecar.write("Mine.")
    sidecar.path.chmod(0o640)
    sidecar.run("replace")
    assert sidecar.read() == sidecar.plain
    assert "Mein Hund" in text(sidecar.path)
    assert sidecar.path.stat().st_mode & 0o777 == 0o640


def test_an_xmp_that_changes_during_the_merge_is_merged_again(library, monkeypatch):
    sidecar = Sidecar(library, "xmp")
    sidecar.write("Mine.")
    merge, edits = xmp.merge_xmp, [THEIR_XMP.format("Mine.").replace('"4"', '"-1"')]

    def interrupted(*arguments):
        if edits:
            sidecar.path.write_text(edits.pop())
        return merge(*arguments)

    monkeypatch.setattr(xmp, "merge_xmp", interrupted)
    sidecar.run("append")
    assert sidecar.read() == f"Mine. {sidecar.plain}"
    assert 'Rating="-1"' in text(sidecar.path)


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("a.jpg.xmp", lambda path: path.write_text("<x:xmpmeta><half"), "does not parse"),
        ("a.txt", Path.mkdir, "not a regular file"),
        ("a.txt", lambda path: path.symlink_to("a.jpg"), "link to a picture"),
        ("a.txt", lambda path: path.write_bytes(bytes(range(256))), "not a text file"),
        ("a.txt", lambda path: path.write_bytes(b"x" * (sidecar_files.MAX_TEXT_BYTES + 1)), "limit"),
    ],
)
def test_an_unusable_sidecar_is_left_alone_and_fails_only_its_picture(library, name, spoil, cause):
    library.add("a.jpg", "b.jpg")
    spoil(Path("photos", name))
    before = snapshot("photos")
    assert cause in library.run("--sidecar", name[-3:], "--if-exists", "replace", "-o", "out.jsonl", code=1).stderr
    assert before.items() < snapshot("photos").items()
    assert names(jsonl("out.jsonl")) == ["photos/b.jpg"]


def test_a_read_only_folder_fails_its_pictures_without_loading_the_model(library, monkeypatch):
    library.add("a.jpg")
    access = os.access
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "photos" and access(path, mode))
    assert "Permission denied" in library.run("--sidecar", "txt", code=1).stderr
    assert not library.calls


@pytest.mark.parametrize(("fault", "code"), [(errno.EIO, 1), (errno.ENOSPC, 4), (errno.EDQUOT, 4)])
def test_a_write_that_fails_halfway_leaves_the_old_file_which_is_still_ours(sidecar, monkeypatch, fault, code):
    sidecar.run("skip")
    before = snapshot()

    def fail(descriptor):
        raise OSError(fault, os.strerror(fault))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fail)
        assert os.strerror(fault) in sidecar.run("update", "-s", "warm.txt", code=code).stderr
    assert snapshot() == before
    sidecar.run("update", "-s", "cold.txt")
    assert sidecar.read() == sidecar.plain + ", how dull"
