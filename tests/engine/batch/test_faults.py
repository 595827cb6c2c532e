"""The command in real processes: signals, limits, pipes, rivals and cron's locale."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from engine.outputs.gallery import read_gallery
from engine.outputs.rows import unescape_bytes, unescape_formula
from tests.library import csv_rows, description, jsonl, names, snapshot, text

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals, /dev/full and any-byte names")

OUTPUTS = (
    "--sidecar",
    "txt",
    "--sidecar",
    "xmp",
    "-o",
    "photos/out.csv",
    "-o",
    "photos/out.jsonl",
    "--batch-size",
    "2",
)
ROUNDS = int(os.environ.get("KILL_ROUNDS", "1"))  # of six kills each


def test_a_run_killed_at_any_moment_ends_as_an_undisturbed_one(library, home, tmp_path_factory):
    library.add("a.jpg", "b.jpg", "trip/c.jpg")
    Path("photos/b.txt").write_text("Mine.\n")
    library.run(*OUTPUTS, "--if-exists", "append")
    library.add("a.jpg", "d.jpg", "trip/e.jpg")
    command = (*OUTPUTS, "--if-exists", "append", "--seed", "1")
    places = {place: tmp_path_factory.mktemp("start") for place in (Path("photos"), home)}
    for place, copy in places.items():
        shutil.copytree(place, copy, dirs_exist_ok=True)
    before = snapshot("photos")

    assert library.spawn(*command, DRIVER_STEPS="steps.json").returncode == 0
    steps, finished = json.loads(text("steps.json"))["steps"], snapshot("photos")
    library.run(*OUTPUTS, "--if-exists", "update", "--seed", "2")
    updated = snapshot("photos")

    moments = random.Random(7)
    for name, code in ROUNDS * [*[("SIGKILL", -signal.SIGKILL)] * 4, ("SIGTERM", 143), ("SIGINT", 130)]:
        for place, copy in places.items():
            shutil.rmtree(place)
            shutil.copytree(copy, place)
        moment = f"{name}:{moments.randrange(1, steps * 9 // 10)}"
        killed = library.spawn(*command, DRIVER_SIGNAL=moment)
        assert (killed.returncode, b"Traceback" in killed.stderr) == (code, False), moment
        for file, content in snapshot("photos").items():
            if file.endswith((".txt", ".xmp")):
                assert content in (before.get(file), finished[file]), moment
            assert file in finished or name == "SIGKILL", moment
        library.run(*command)
        assert snapshot("photos") == finished, moment
        library.run(*OUTPUTS, "--if-exists", "update", "--seed", "2")
        assert snapshot("photos") == updated, f"{moment} made us forget which text is ours"


def test_an_interrupted_run_keeps_its_finished_rows(library, monkeypatch):
    library.add("a.jpg", "b.jpg", "c.jpg")
    monkeypatch.setattr("engine.batch.table.PAUSE_PER_SAVE", 10**6)
    describe = library.captioner.describe

    def interrupted(clips):
        if library.calls["describe"] == 2:
            raise KeyboardInterrupt
        return describe(clips)

    monkeypatch.setattr(library.captioner, "describe", interrupted)
    library.run("-o", "out.jsonl", "--batch-size", "1", code=130)
    assert names(jsonl("out.jsonl")) == ["photos/a.jpg", "photos/b.jpg"]
    library.run("-o", "out.jsonl")
    assert library.calls == {"load": 1, "describe": 1, "restyle": 1}


def test_a_full_disk_is_exit_4_and_the_old_table_is_intact(library):
    library.add("a.jpg")
    library.run("-o", "out.jsonl")
    Path("out.jsonl").write_text(json.dumps(jsonl("out.jsonl")[0] | {"notes": "x" * 900_000}) + "\n")
    library.add("b.jpg")
    before = snapshot()
    full = library.spawn("-o", "out.jsonl", DRIVER_MAX_BYTES="800000")
    assert (full.returncode, full.stderr) == (4, b"error: Can't write out.jsonl: File too large.\n")
    assert snapshot() == before
    library.run("-o", "out.jsonl")
    assert len(jsonl("out.jsonl")) == 2


def test_a_closed_pipe_is_quiet_and_a_full_standard_output_is_exit_4(library):
    library.add("a.jpg")
    library.run()
    reader, writer = os.pipe()
    os.close(reader)
    closed = library.spawn(stdout=writer)
    os.close(writer)
    assert (closed.returncode, closed.stderr) == (141, b"")
    with Path("/dev/full").open("wb") as device:
        full = library.spawn(stdout=device)
    assert (full.returncode, full.stderr) == (4, b"error: Can't write to standard output: No space left on device.\n")


def test_a_run_needs_no_standard_output_or_error(library, monkeypatch):
    library.add("a.jpg")
    library.run()
    monkeypatch.setattr(subprocess, "Popen", partial(subprocess.Popen, preexec_fn=lambda: os.closerange(1, 3)))
    assert library.spawn("-o", "out.jsonl").returncode == 0
    assert names(jsonl("out.jsonl")) == ["photos/a.jpg"]


def test_a_second_run_on_the_same_output_is_exit_75_until_the_first_dies(library):
    library.add(*(f"trip/{number}.jpg" for number in range(6)))
    with library.start("-o", "out.csv", "--sidecar", "txt", "--shard", "1/2", DRIVER_HOLD="1") as first:
        try:
            assert first.stdout.readline() == b"holding\n"
            assert f"process {first.pid}" in library.run("-o", "./out.csv", "--shard", "2/2", code=75).stderr
            library.run("--sidecar", "xmp", paths=["photos/trip"], code=75)
            library.run("--sidecar", "txt", paths=["photos/trip/1.jpg"], code=75)
            library.run("--sidecar", "txt", "--shard", "2/2")
            library.run("-o", "other.csv")
            library.run("-o", "out.csv", "--dry-run")
        finally:
            first.kill()
    library.run("-o", "out.csv", "--sidecar", "txt")
    assert len(csv_rows("out.csv")) == 6


def test_runs_with_different_homes_exclude_each_other_too_and_leave_no_lock_file(library, tmp_path_factory):
    library.add("2024/trip/a.jpg", "2025/b.jpg")
    before = snapshot()
    elsewhere = {"STYLECAP_HOME": str(tmp_path_factory.mktemp("other")), "DRIVER_HOLD": "1"}
    with library.start("-o", "out.csv", "--sidecar", "txt", paths=["photos/2024"], **elsewhere) as first:
        try:
            assert first.stdout.readline() == b"holding\n"
            assert "out.csv" in library.run("-o", "out.csv", paths=["photos/2025"], code=75).stderr
            for path in ("photos", "photos/2024", "photos/2024/trip/a.jpg"):
                library.run("--sidecar", "xmp", paths=[path], code=75)
            assert snapshot() == before
            library.run("-o", "other.csv", "--sidecar", "txt", paths=["photos/2025"])
        finally:
            first.kill()
    library.run("-o", "out.csv", "--sidecar", "txt")
    assert len(csv_rows("out.csv")) == 2


def test_a_run_with_nothing_to_do_imports_nothing_heavy(library):
    library.add("a.jpg")
    library.run(*OUTPUTS)
    idle = library.spawn(*OUTPUTS, "-q", "--device", "auto", DRIVER_STEPS="steps.json")
    assert (idle.returncode, idle.stdout, idle.stderr) == (0, b"", b"")
    assert not {"torch", "onnxruntime", "transformers", "av"} & set(json.loads(text("steps.json"))["modules"])


def test_any_name_works_in_every_output_under_crons_locale(library):
    odd = sorted(
        ["caf\udce9.jpg", "caf\\xe9.jpg", "new\nline.jpg", "tab\t.jpg", "=1.jpg", '"q",;.jpg', "犬\x1b[1m.jpg"]
    )
    library.add(*odd)
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    options = (*OUTPUTS, "-o", "photos/out.html", "--suffix", "© 犬", "--prune", "--if-exists", "update")
    done = library.spawn(*options, **ascii_only)
    assert done.returncode == 0, done.stderr

    rows = jsonl("photos/out.jsonl")
    assert names(rows) == odd == names(read_gallery(Path("photos/out.html").read_bytes())[0])
    assert [unescape_bytes(unescape_formula(name)) for name in names(csv_rows("photos/out.csv"))] == odd
    for name, row in zip(odd, rows, strict=True):
        assert text(f"photos/{name[:-4]}.txt").strip() == description(f"photos/{name}.xmp") == row["plain"] + " © 犬"
    before = snapshot()
    library.run(*options)
    assert not library.calls
    assert snapshot() == before

    lines = library.spawn(**ascii_only).stdout.splitlines()
    assert [line.count(b"\t") for line in lines] == [1] * len(odd)
    assert {b"photos/caf\xe9.jpg", b"photos/new\\nline.jpg"} < {line.split(b"\t")[0] for line in lines}


def test_a_terminal_gets_a_table_and_a_progress_bar(library):
    library.add("[red]a.jpg")
    caption = library.run().stdout.split("\t")[1].strip()
    screen, terminal = os.openpty()
    with library.start(stdout=terminal, stderr=terminal, TERM="xterm", COLUMNS="100") as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # how a terminal ends
            while True:
                shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0
    assert all(part in shown.decode() for part in ("File", "Caption", "photos/[red]a.jpg", caption, "1/1"))


def test_an_interrupted_run_keeps_what_was_encoded_ahead(library, monkeypatch):
    library.add(*(f"{number}.jpg" for number in range(4)))

    def put(frames):
        future = Future()
        future.set_result(library.captioner.encode(frames))
        return future

    library.captioner.queue = SimpleNamespace(put=put)
    with monkeypatch.context() as patch:
        patch.setattr(library.captioner, "describe", Mock(side_effect=KeyboardInterrupt))
        library.run("--batch-size", "2", code=130)
    assert library.calls["encode"] == 4
    assert len(library.run("--batch-size", "2").stdout.splitlines()) == 4
    assert library.calls["encode"] == 0
