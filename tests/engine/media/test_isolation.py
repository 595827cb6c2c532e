import itertools
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from engine.errors import MediaError, ModelError
from engine.media.isolation import Decoder
from tests.media_files import is_upright, quadrants

UNRULY = "tests.media_files:unruly_decode"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def test_real_files_come_back_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quadrants().save("a.png")
    Path("empty.jpg").touch()
    with Decoder(32, 8, workers=2) as decoder:
        results = dict(decoder.decode_all(["gone.jpg", "a.png", "empty.jpg"]))
    assert list(results) == ["gone.jpg", "a.png", "empty.jpg"]
    assert is_upright(results["a.png"].frames[0])
    assert (results["gone.jpg"].permanent, results["empty.jpg"].permanent) == (False, True)


def test_a_crash_or_hang_costs_one_file_and_prints_nothing(capfd):
    names = ["a", "crash", "b", "sleep", "killed", "unreadable", "c"]
    with Decoder(8, 1, timeout=2, function=UNRULY) as decoder:
        results = dict(decoder.decode_all(names))
    assert [results[name].warnings[0] for name in "abc"] == ["a", "b", "c"]
    failures = {name: result.permanent for name, result in results.items() if isinstance(result, MediaError)}
    assert failures == {"crash": True, "sleep": False, "killed": False, "unreadable": False}
    assert "SIGSEGV" in str(results["crash"]) and "longer than 2 seconds" in str(results["sleep"])
    assert capfd.readouterr() == ("", "")


def test_work_stays_a_few_files_ahead_and_an_abandoned_call_leaves_nothing_behind():
    numbers = itertools.count()
    with Decoder(8, 1, ahead=3, function=UNRULY) as decoder:
        next(decoder.decode_all(map(str, numbers)))
        assert next(numbers) == 4
        assert [media.warnings[0] for _, media in decoder.decode_all(["x"])] == ["x"]


@on_linux
def test_the_child_outlives_the_thread_that_first_used_it_but_not_the_block():
    results = []
    with Decoder(8, 1, function=UNRULY) as decoder:
        thread = threading.Thread(target=lambda: results.extend(decoder.decode_all(["a"])))
        thread.start()
        thread.join()
        results.extend(decoder.decode_all(["b"]))
    (pid,) = {media.warnings[1] for _, media in results}
    assert not is_running(pid)


@on_linux
def test_a_stuck_child_dies_with_a_killed_script_that_has_no_main_guard(tmp_path):
    script, spin = tmp_path / "script.py", tmp_path / "spin"
    script.write_text(
        f"from engine.media.isolation import Decoder\nlist(Decoder(8, 1, function={UNRULY!r}).decode_all(['spin']))"
    )
    parent = subprocess.Popen(
        [sys.executable, script], cwd=tmp_path, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
    try:
        wait_until(lambda: spin.exists() and spin.read_text())
        assert is_running(spin.read_text())
    finally:
        parent.kill()
        parent.wait()
    wait_until(lambda: not is_running(spin.read_text()))


def test_the_child_imports_no_torch():
    program = "import sys, engine.media.worker, engine.media.decode; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"


def test_a_decoder_that_cannot_start_stops_the_run_with_the_cause():
    with Decoder(8, 1, function="missing_codec:decode") as decoder, pytest.raises(ModelError, match="missing_codec"):
        list(decoder.decode_all(["a"]))
