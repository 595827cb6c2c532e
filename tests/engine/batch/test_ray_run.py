"""`--ray`, on real clusters of this machine. Starting workers takes seconds, so each run checks several things."""

import ipaddress
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import pytest

from engine.batch import ray_run, ray_worker
from engine.batch.report import InOrder
from engine.errors import StylecapError
from stylecap_cli import caption
from tests import ray_captioner
from tests.library import REPOSITORY, jsonl, snapshot, text

TWO_WORKERS = ("--threads", "1", "--batch-size", "2")
CLUSTER = """
import sys
from engine.batch.ray_driver import connect
connect("")
import ray
print(ray.get_runtime_context().gcs_address, flush=True)
sys.stdin.read()
ray.shutdown(wait_for_processes=True)
"""


@pytest.fixture(scope="module", autouse=True)
def private_ray():
    """Ray's logs go to a folder whose name is short enough for its sockets."""
    with (
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
        patch.setenv("PYTHONPATH", str(REPOSITORY))
        yield


@pytest.fixture(scope="module")
def cluster(private_ray):
    """The address of a running cluster, whose working folder is not the test's."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], cwd=REPOSITORY, text=True, **pipes) as head:
        yield head.stdout.readline().strip()


@pytest.fixture
def photos(library):
    library.add(*(f"{number:02}.jpg" for number in range(14)), os.fsdecode(b"trip/caf\xe9.jpg"))
    Path("photos/05-broken.jpg").write_text("no photo")
    return library


@pytest.fixture
def portable(monkeypatch, library):
    monkeypatch.setattr(caption, "load", ray_captioner.load)


@contextmanager
def started(library, *arguments):
    model = ("--model", library.weights.name, "--device", "cpu")
    command = [sys.executable, "-P", "-m", "tests.ray_captioner", "caption", "photos", *model, *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert not process or process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.05)


def signed(folder):
    return {int(file.name): file.read_text() for file in Path(folder).glob("*")}


def is_running(process):
    with suppress(psutil().NoSuchProcess):
        return process.status() != "zombie"
    return False


def psutil():
    import ray  # noqa: F401, I001 (it brings psutil)
    import psutil

    return psutil


def hosts(processes):
    """Where these processes listen, and whom they are talking to."""
    found = set()
    for process in processes:
        with suppress(psutil().Error):
            ends = [end for link in process.net_connections() for end in (link.laddr, link.raddr) if end]
            found |= {ipaddress.ip_address(end.ip.removeprefix("::ffff:")) for end in ends}
    return found


@pytest.mark.skipif(os.cpu_count() < 2, reason="two workers need two cores")
def test_a_local_cluster_that_loses_a_worker_gives_the_rows_and_failures_of_a_local_run(photos):
    options = ("-s", "warm.txt", "-s", "cold.txt", "--format", "jsonl", "--no-cache", "-q")
    Path("engine").mkdir()
    Path("engine/__init__.py").write_text("raise ImportError('a folder of the user, not ours')")
    Path("hold").touch()
    with started(photos, *options, *TWO_WORKERS, "--errors", "ray.jsonl", "--ray") as run:
        wait_for(lambda: len(signed("held")) == 2, run)
        family = {process.pid: process for process in psutil().Process(run.pid).children(recursive=True)}
        assert {host.is_loopback for host in hosts(family.values())} == {True}
        commands = [" ".join(process.cmdline()) for process in family.values() if is_running(process)]
        assert not [command for command in commands if "dashboard/dashboard.py" in command]
        family[min(signed("held"))].kill()
        Path("hold").unlink()
        out, err = run.communicate(timeout=120)
    local = photos.run(*options, "--errors", "local.jsonl", "--retry-failed", code=1)
    assert (run.returncode, out, err) == (1, local.stdout_bytes, local.stderr_bytes)
    assert len(out.splitlines()) == 30
    assert text("ray.jsonl") == text("local.jsonl")
    wait_for(lambda: not any(map(is_running, family.values())))


def test_an_interrupted_run_keeps_its_work_and_the_next_one_finishes_it(photos, cluster, monkeypatch):
    outputs = ("-o", "rows.jsonl", "-o", "gallery.html", "--sidecar", "txt", "-s", "warm.txt")
    Path("hold").touch()
    with started(photos, *outputs, "--batch-size", "2", "--ray", cluster) as run:
        wait_for(lambda: signed("held") and Path("rows.jsonl").exists(), run)
        photos.run(*outputs, code=75)
        run.send_signal(signal.SIGTERM)
        out, err = run.communicate(timeout=60)
    assert (run.returncode, out) == (143, b"")
    assert err.endswith(b"Interrupted.\n")
    assert 0 < (kept := len(jsonl("rows.jsonl"))) < 15
    assert all(int(threads) >= min(2, os.cpu_count()) for threads in signed("pids").values())

    Path("hold").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(caption, "load", ray_captioner.load)
        assert f"Captioned {15 - kept} of 16" in photos.run(*outputs, "--ray", cluster, code=1).stderr
        assert "Passed over 1 file" in photos.run(*outputs, "--ray", cluster).stderr
    assert text("gallery.html").count('"UklGR') == 15  # how a WebP thumbnail begins in base64

    photos.run("-o", "cached.jsonl", "-s", "cold.txt")
    assert not photos.calls["encode"]
    before = snapshot("photos")
    photos.run("-o", "local.jsonl", "--sidecar", "txt", "-s", "warm.txt", "--if-exists", "replace", "--no-cache")
    assert text("rows.jsonl") == text("local.jsonl")
    assert snapshot("photos") == before


def test_a_model_that_a_worker_lacks_is_exit_3(photos, portable, cluster):
    Path("no-model").touch()
    assert photos.run("--ray", cluster, code=3).stderr.endswith("error: The model is not here.\n")


def test_without_ray_the_message_says_how_to_install_it(photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "pip install 'stylecap[ray]'" in photos.run("--ray", code=3).stderr


def test_a_run_with_nothing_to_do_starts_no_cluster(photos, monkeypatch):
    photos.run("-o", "rows.jsonl", code=1)
    monkeypatch.setattr(subprocess, "Popen", None)
    photos.run("-o", "rows.jsonl", "--ray")
    photos.run("--dry-run", "--exclude", "caf*", "--ray")


@pytest.mark.parametrize(("listens", "seconds", "message"), [(False, 60, "answers there"), (True, 2, "within 2 sec")])
def test_an_address_without_a_cluster_is_exit_2(photos, portable, monkeypatch, listens, seconds, message):
    monkeypatch.setattr(ray_run, "CONNECT_SECONDS", seconds)
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        if listens:
            mute.listen()
        result = photos.run("-o", "rows.jsonl", "--ray", f"127.0.0.1:{mute.getsockname()[1]}", code=2)
    assert message in result.stderr
    assert not Path("rows.jsonl").exists()


def test_ray_client_is_refused(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "ray://head:10001")
    for address in ("auto", "ray://head:10001"):
        with pytest.raises(StylecapError, match="Ray Client"):
            ray_run.check_ray(address)


@pytest.mark.parametrize(("release", "message"), [("0", "Install 0 on every"), (version("stylecap"), "can't see")])
def test_a_worker_with_another_version_or_without_the_storage_stops_the_run(tmp_path, release, message):
    assignment = ray_worker.Assignment(None, None, release, {}, str(tmp_path), [str(tmp_path / "unmounted")])
    with pytest.raises(StylecapError, match=message):
        ray_worker._enter(assignment)


def test_rows_that_come_early_wait_for_their_turn():
    shown = []
    rows = InOrder(shown.extend)
    rows.add(2, ["c"])
    rows.add(0, ["a"])
    assert shown == ["a"]
    rows.add(1, [])
    assert shown == ["a", "c"]
