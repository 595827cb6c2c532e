"""Rows, standard output, choosing files, and files that fail."""

import csv
import io
import json
import os
import shutil
import weakref
from pathlib import Path

import pytest
from PIL import Image

from engine.batch import cache, steps
from engine.errors import MediaError, ModelError
from engine.model.encoding_queue import EncodingQueue
from engine.outputs.rows import FIELDS
from engine.values import Styled
from stylecap_cli import caption
from tests import library as helpers
from tests.library import jsonl, names, snapshot, text


def printed(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_pipe_gets_path_and_caption_and_nothing_is_written_beside_the_photos(library):
    library.add("b.jpg", "trip/a.JPG")
    before = snapshot()
    result = library.run("-s", "warm.txt")
    lines = [line.split("\t") for line in result.stdout.splitlines()]
    assert [path for path, _ in lines] == ["photos/b.jpg", "photos/trip/a.JPG"]
    assert all(caption.endswith(", so lovely") for _, caption in lines)
    assert result.stderr.startswith("Captioned 2 of 2 files")
    assert "\x1b" not in result.stderr
    assert snapshot() == before


def test_there_is_a_row_for_each_file_and_style_with_the_documented_fields(library):
    library.add("a.jpg")
    frames = [Image.new("RGB", (16, 16), colour) for colour in ("red", "blue", "green")]
    frames[0].save("photos/b.gif", save_all=True, append_images=frames[1:], duration=200)
    rows = printed(library.run("-s", "warm.txt", "-s", "cold.txt", "--format", "jsonl", paths=["./photos"]))
    assert [(row["file_name"], row["kind"], row["style"]) for row in rows] == [
        ("./photos/a.jpg", "image", "warm"),
        ("./photos/a.jpg", "image", "cold"),
        ("./photos/b.gif", "video", "warm"),
        ("./photos/b.gif", "video", "cold"),
    ]
    assert tuple(rows[0]) == FIELDS
    assert rows[0]["caption"] == rows[0]["plain"] + ", so lovely"
    assert (rows[0]["variants"], rows[0]["keywords"], rows[0]["style_score"]) == ([], ["view", "café"], 0.75)


def test_variants_carry_the_fixed_text_and_are_json_in_csv(library):
    library.add("a.jpg", "b.jpg")
    options = ("--variants", "2", "--prefix", " ohwx, ", "--suffix", "© me", "--batch-size", "1", "--format", "csv")
    first, _ = csv.DictReader(io.StringIO(library.run(*options).stdout))
    assert first["style"] == "plain"
    assert json.loads(first["variants"]) == [f"ohwx, {first['plain']} © me", f"ohwx, {first['plain']}! © me"]
    assert first["caption"] == json.loads(first["variants"])[0]


def test_a_caption_does_not_depend_on_the_rest_of_the_run(library):
    library.add("a.jpg", "b.jpg", "c.jpg")
    together = library.run("--batch-size", "2").stdout.splitlines()
    assert library.run("--no-cache", paths=["photos/c.jpg"]).stdout.splitlines() == together[2:]


def test_a_quiet_good_run_prints_nothing(library):
    library.add("desk.jpg", "desk.png")
    result = library.run("--sidecar", "txt", "-o", "out.csv", "-q")
    assert (result.stdout, result.stderr) == ("", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing"),
        (["-s", "no-such-style"], "no-such-style"),
        (["-s", "warm.txt", "-s", "other/warm.txt"], "warm"),
        (["-o", "out.xlsx"], ".csv, .jsonl or .html"),
        (["--shard", "0/2"], "from 1 to N"),
        (["--frames", "21"], "--frames"),
        (["--strength", "inf"], "inf"),
        (["-0"], "--files-from"),
        (["--prune"], "-o file"),
        (["--errors", "photos/a.jpg"], "never written"),
        (["--errors", "x.jsonl", "-o", "x.jsonl"], "both"),
        (["-s", "warm.txt", "-s", "cold.txt"], "one caption"),
        (["--variants", "2"], "one caption"),
    ],
)
def test_wrong_usage_is_exit_2_and_writes_nothing(library, arguments, message):
    library.add("a.jpg")
    Path("other").mkdir()
    Path("other/warm.txt").write_text("also lovely\n")
    before = snapshot()
    assert message in library.run("--sidecar", "txt", *arguments, code=2).stderr
    assert snapshot() == before
    assert not library.calls


def test_no_path_is_exit_2_but_an_empty_list_or_folder_is_nothing_to_do(library):
    library.run(paths=[], code=2)
    assert "no photos" in library.run("--files-from", "-", paths=[], input="").stderr
    assert "no photos" in library.run("-o", "out.csv").stderr
    assert not library.calls


def test_a_missing_model_is_exit_3_and_leaves_no_output(library, monkeypatch):
    library.add("a.jpg")
    assert "not a weights folder" in library.run("--model", "photos", code=3).stderr

    def offline(model, runtime, vocabulary):
        raise ModelError("Run `stylecap doctor --download`.")

    monkeypatch.setattr(caption, "load", offline)
    before = snapshot()
    assert "doctor --download" in library.run("-o", "out.csv", "--sidecar", "txt", code=3).stderr
    assert snapshot() == before


def test_files_come_from_lists_and_filters(library):
    library.add("a.jpg", "new\nline.jpg", "raw/c.png")
    listed = library.run("--files-from", "-", "-0", "--format", "jsonl", paths=[], input="photos/new\nline.jpg\0")
    assert names(printed(listed)) == ["photos/new\nline.jpg"]
    assert names(printed(library.run("--format", "jsonl", "--include", "*.png"))) == ["photos/raw/c.png"]
    assert len(printed(library.run("--format", "jsonl", "--exclude", "raw"))) == 2


def test_column_picks_the_examples(library):
    library.add("a.jpg")
    Path("posts.csv").write_text("mine,yours\nwhat a day,not my words\n")
    assert library.run("-s", "posts.csv", "--column", "yours").stdout.endswith(", not my words\n")


def test_other_files_are_passed_over_in_silence(library):
    library.add("a.jpg", "._a.jpg", ".hidden/b.jpg", "@eaDir/c.jpg")
    Path("photos/notes.txt").write_text("notes")
    result = library.run()
    assert len(result.stdout.splitlines()) == len(result.stderr.splitlines()) == 1


def test_a_shell_glob_does_what_its_folder_does_and_warns_only_if_it_finds_nothing(library):
    library.add("a.jpg", "trip/b.jpg", "@eaDir/a.jpg/thumb.jpg")
    library.run("--sidecar", "txt", "--sidecar", "xmp")
    result = library.run("--sidecar", "txt", paths=[str(path) for path in Path("photos").iterdir()])
    assert result.stderr == "Nothing new among 2 files.\n"
    assert "Not a photo, a video or a folder: photos/a.txt" in library.run(paths=["photos/a.txt"]).stderr


def test_a_dry_run_lists_what_is_new_and_changes_nothing(library):
    library.add("a.jpg", "gone.jpg")
    library.run("-o", "out.jsonl", "--sidecar", "xmp")
    library.add("b.jpg")
    Path("photos/gone.jpg").unlink()
    before = snapshot()
    result = library.run("-o", "out.jsonl", "--sidecar", "xmp", "--dry-run", "--prune", "--errors", "errors.jsonl")
    assert result.stdout == "photos/b.jpg\n"
    assert "Would drop 1 row" in result.stderr
    assert snapshot() == before
    assert not library.calls


def test_bad_files_are_reported_once_and_then_only_listed(library):
    library.add("a.jpg", "z.jpg")
    Path("photos/empty.jpg").touch()
    Path("photos/text.jpg").write_text("not a picture")
    options = ("-o", "out.jsonl", "--errors", "errors.jsonl", "-q")
    first = library.run(*options, code=1)
    assert [line.split(": ")[1] for line in first.stderr.splitlines()] == ["photos/empty.jpg", "photos/text.jpg"]
    assert names(jsonl("out.jsonl")) == ["photos/a.jpg", "photos/z.jpg"]
    causes = [row["error"] for row in jsonl("errors.jsonl")]

    assert library.run(*options, "--no-cache").stderr == ""
    assert not library.calls
    assert [(row["error"], row["known"]) for row in jsonl("errors.jsonl")] == [(cause, True) for cause in causes]

    assert len(library.run(*options, "--retry-failed", code=1).stderr.splitlines()) == 2
    library.add("empty.jpg", "text.jpg")
    library.run(*options)
    assert (len(jsonl("out.jsonl")), text("errors.jsonl")) == (4, "")


def test_time_outs_and_read_errors_are_always_tried_again(library, monkeypatch):
    library.add("a.jpg")

    def slow(*arguments):
        raise MediaError("decoding took too long", permanent=False)

    def denied(path):
        raise PermissionError(13, "Permission denied")

    for owner, name, fault, cause in ((cache, "content_digest", denied, "denied"), (helpers, "decode", slow, "long")):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, fault)
            assert cause in library.run("--sidecar", "txt", code=1).stderr
            assert cause in library.run("--sidecar", "txt", code=1).stderr
    library.run("--sidecar", "txt")
    assert text("photos/a.txt")


def test_a_jpeg_without_its_last_bytes_is_captioned_with_a_warning(library):
    Image.effect_noise((640, 480), 60).save("photos/cut.jpg")
    os.truncate("photos/cut.jpg", Path("photos/cut.jpg").stat().st_size - 300)
    result = library.run()
    assert result.stdout.startswith("photos/cut.jpg\t")
    assert "warning: photos/cut.jpg: " in result.stderr


def test_a_file_that_changes_while_it_is_read_is_left_for_the_next_run(library, monkeypatch):
    library.add("a.jpg")
    decode = helpers.decode
    with monkeypatch.context() as patch:
        patch.setattr(helpers, "decode", lambda *arguments: library.add("a.jpg") or decode(*arguments))
        assert "changed while" in library.run(code=1).stderr
    assert library.run().stdout == library.run("--no-cache").stdout


def test_a_file_that_trips_the_model_costs_only_itself_and_its_old_caption_stands(library, monkeypatch):
    library.add("a.jpg", "b.jpg", "c.jpg")
    library.run("--sidecar", "txt")
    old = [text(f"photos/{name}.txt") for name in "abc"]
    restyle = library.captioner.restyle

    def touchy(plains, style, wording):
        if old[0].strip() in plains:
            raise RuntimeError("bad tensor")
        return [Styled("", (), 0)] if plains == [old[1].strip()] else restyle(plains, style, wording)

    monkeypatch.setattr(library.captioner, "restyle", touchy)
    result = library.run("--sidecar", "txt", "-s", "warm.txt", "--if-exists", "update", code=1)
    assert "a.jpg: captioning failed (RuntimeError: bad tensor)" in result.stderr
    assert [text(f"photos/{name}.txt") for name in "abc"] == [*old[:2], old[2].strip() + ", so lovely\n"]


def test_a_broken_model_stops_the_run_with_a_traceback_only_if_verbose(library, monkeypatch):
    library.add(*(f"{number}.jpg" for number in range(steps.MAX_FAULTS_IN_A_ROW + 5)))
    monkeypatch.setattr(library.captioner, "encode", lambda frames: 1 / 0)
    stderr = library.run(code=1).stderr
    assert stderr.count("captioning failed") == steps.MAX_FAULTS_IN_A_ROW
    assert "Unexpected ZeroDivisionError" in stderr
    assert "Traceback" not in stderr
    assert "Traceback" in library.run("-v", code=1).stderr


def test_shards_split_the_files_the_same_way_wherever_the_folder_is(library):
    library.add(*(f"{number % 3}/{number}.jpg" for number in range(12)), "0/0.CR2")

    def shard(number, folder):
        listed = library.run("--dry-run", "--shard", f"{number}/3", paths=[folder]).stdout.split()
        return [os.path.relpath(path, folder) for path in listed]

    shards = [shard(number, "photos") for number in (1, 2, 3)]
    assert all(shards)
    assert len({name for part in shards for name in part}) == sum(map(len, shards)) == 13
    assert any({"0/0.jpg", "0/0.CR2"} <= set(part) for part in shards)
    moved = Path("photos").rename("elsewhere").resolve()
    assert [shard(number, f"{moved}/") for number in (1, 2, 3)] == shards


def test_frames_and_vectors_are_let_go_as_the_run_goes(library, monkeypatch):
    library.add(*(f"{number}.jpg" for number in range(20)))
    encode, arrays, alive = library.captioner.encode, [], []

    def watched(frames):
        vectors = encode(frames)
        arrays.extend(map(weakref.ref, (frames, vectors)))
        alive.append(sum(array() is not None for array in arrays))
        return vectors

    monkeypatch.setattr(library.captioner, "encode", watched)
    library.run("-o", "out.jsonl", "--sidecar", "txt", "--batch-size", "2")
    assert len(alive) == 20
    assert max(alive) <= 6


def test_real_files_get_rows_and_sidecars_and_a_soundtrack_is_reported(library, public):
    for name in ("same_stem", "live_photo"):
        shutil.copytree(public / "formats" / name, f"photos/{name}", copy_function=shutil.copyfile)
        Path("photos", name).chmod(0o755)
    shutil.copyfile(public / "formats" / "video" / "audio_only.webm", "photos/audio_only.webm")
    result = library.run("-o", "photos/metadata.jsonl", "--sidecar", "txt", code=1)
    assert "error: photos/audio_only.webm: " in result.stderr
    assert "same_stem/desk.jpg, photos/same_stem/desk.tiff" in result.stderr
    rows = jsonl("photos/metadata.jsonl")
    assert sorted(row["kind"] for row in rows) == ["image", "image", "image", "video"]
    assert sorted(map(text, Path("photos").rglob("*.txt"))) == sorted(row["caption"] + "\n" for row in rows)


def test_encoding_in_the_background_gives_the_same_rows_and_failures(library):
    library.add(*(f"{number}.jpg" for number in range(7)))
    Path("photos/3.jpg").write_bytes(b"no picture")
    arguments = ("-s", "warm.txt", "--batch-size", "2", "--no-cache", "--retry-failed")
    expected = library.run(*arguments, code=1).stdout.splitlines()

    def encode(frames):
        if frames[0, 0, 0, 0] == 37:  # the first photo
            raise ValueError("tripped")
        return library.captioner.encode(frames)

    library.captioner.queue = EncodingQueue(encode, together=1)
    result = library.run(*arguments, code=1)
    assert (result.stdout.splitlines(), len(expected)) == (expected[1:], 6)
    assert "0.jpg" in result.stderr
    assert "tripped" in result.stderr
