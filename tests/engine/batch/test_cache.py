import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from engine.batch import content
from engine.batch.cache import Cache, CacheKeys, cache_file
from engine.values import Description
from stylecap_cli.main import app
from tests.fake_captioner import write_weights
from tests.library import text


def test_a_second_run_into_a_pipe_prints_the_same_from_the_cache(library):
    library.add("a.jpg", "b.jpg")
    first = library.run("-s", "warm.txt").stdout
    assert library.run("-s", "warm.txt").stdout == first
    assert library.calls == {"load": 1, "restyle": 2}


def test_a_renamed_file_or_a_new_style_needs_no_decoding(library):
    library.add("a.jpg")
    plain = library.run().stdout.split("\t")[1].strip()
    Path("photos/a.jpg").rename("photos/b.jpg")
    assert library.run("-s", "warm.txt").stdout == f"photos/b.jpg\t{plain}, so lovely\n"
    assert library.calls == {"load": 1, "restyle": 1}


def test_new_weights_reuse_the_vectors_of_the_same_encoder_only(library):
    library.add("a.jpg")
    first = library.run().stdout
    write_weights(library.weights, release="2")
    assert library.run().stdout == first
    assert library.calls == {"load": 1, "describe": 1, "restyle": 1}
    write_weights(library.weights, release="2", encoder="another")
    library.run()
    assert library.calls["encode"] == 1


def test_a_gpu_does_not_get_the_vectors_of_a_cpu(library, monkeypatch):
    library.add("a.jpg")
    for device, encoded in [("cpu", 1), ("cuda", 1), ("cpu", 0)]:
        monkeypatch.setattr("stylecap_cli.caption.resolve_device", lambda runtime, device=device: device)
        library.run("--device", "auto")
        assert library.calls["encode"] == encoded


def test_frames_count_only_for_clips(library):
    library.add("a.jpg")
    frames = [Image.new("RGB", (16, 16), (200, 40 * number, 0)) for number in range(6)]
    frames[0].save("photos/b.gif", save_all=True, append_images=frames[1:], duration=200)
    first = library.run("--frames", "2").stdout.splitlines()
    second = library.run("--frames", "4").stdout.splitlines()
    assert library.calls["encode"] == 1
    assert (first[0] == second[0], first[1] == second[1]) == (True, False)


def test_no_cache_neither_reads_nor_writes_it(library):
    library.add("a.jpg")
    library.run("--no-cache")
    assert not cache_file().exists()
    library.run()
    library.run("--no-cache")
    assert library.calls["encode"] == 1


def scramble_values(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE entries SET value = x'0102'")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"junk" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: path.write_bytes(path.read_bytes()[:4096] + b"\xff" * (path.stat().st_size - 4096)),
        scramble_values,
    ],
)
def test_a_damaged_cache_is_rebuilt(library, damage):
    library.add("a.jpg")
    first = library.run().stdout
    damage(cache_file())
    assert library.run().stdout == first
    assert library.calls["encode"] == 1
    library.run()
    assert library.calls["encode"] == 0


def test_a_run_goes_on_without_a_cache_but_writes_no_file_without_a_ledger(library, home):
    library.add("a.jpg")
    (home / "cache").touch()
    (home / "state").touch()
    result = library.run()
    assert result.stdout.startswith("photos/a.jpg\t")
    assert result.stderr.count("Going on without") == 2
    library.run("--sidecar", "txt", code=4)
    assert not Path("photos/a.txt").exists()


def test_cache_info_and_clear_which_forgets_nothing_about_our_text(library):
    def info():
        lines = CliRunner().invoke(app, ["cache", "info"]).stdout.splitlines()
        return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}

    assert info()["vectors"] == "0"
    library.add("a.jpg", "b.jpg")
    library.run("--sidecar", "txt")
    assert (info()["vectors"], info()["plain captions"], info()["file"]) == ("2", "2", str(cache_file()))
    assert CliRunner().invoke(app, ["cache", "clear"]).exit_code == 0
    assert info()["vectors"] == "0"
    library.run("--sidecar", "txt", "-s", "warm.txt", "--if-exists", "update")
    assert text("photos/a.txt").endswith("so lovely\n")


def test_a_large_file_is_known_by_its_size_and_both_its_ends(tmp_path):
    digests, size = set(), content.WHOLE_UP_TO * 2
    for length, place in [(size, 0), (size, 1), (size, size - 1), (size, size - 2), (size + 1, 0)]:
        with (tmp_path / "clip.mp4").open("wb") as file:
            file.truncate(length)
            file.seek(place)
            file.write(b"x")
        digests.add(content.content_digest(str(tmp_path / "clip.mp4")))
    assert len(digests) == 5


def test_another_vocabulary_describes_again_from_the_same_vectors(library):
    library.add("a.jpg")
    library.run()
    Path("things.txt").write_text("jay\nwren\n")
    library.run("--vocabulary", "things.txt")
    assert library.calls == {"load": 1, "describe": 1, "restyle": 1}
    Path("things.txt").write_text("- wren\n- jay\n")
    library.run("--vocabulary", "things.txt")
    assert "describe" not in library.calls


def test_large_vectors_are_kept_only_until_their_file_is_described():
    cache = Cache(CacheKeys("encoder", "weights", 8, lambda: "cpu"), pytest.fail)
    for name, width in (("small", 768), ("large", 30_000)):
        cache.put_vectors(name, "image", np.ones((1, width)))
        assert cache.vectors(name)
        cache.put_description(name, "image", Description("A cat.", (), 1.0))
    assert (bool(cache.vectors("small")), cache.vectors("large")) == (True, None)
    assert cache.description("large")
    cache.close()


@pytest.mark.parametrize("lack", ["is_stopgap", "lacks_mimic"])
@pytest.mark.parametrize("table", [False, True])
def test_update_writes_again_what_was_captioned_while_a_model_was_missing(library, tmp_path, lack, table):
    library.add("a.jpg")
    options = [*(["-o", str(tmp_path / "all.csv")] if table else ["--sidecar", "txt"]), "--if-exists", "update"]
    setattr(library.captioner, lack, True)
    assert "A model is missing" in library.run(*options).stderr
    setattr(library.captioner, lack, False)
    library.run(*options)
    assert (library.calls["encode"], library.calls["restyle"]) == (lack == "is_stopgap", 1)
    library.run(*options)
    assert not library.calls["restyle"]
