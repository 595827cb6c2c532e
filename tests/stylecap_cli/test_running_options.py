"""`--ray`, `--fast` and `--describer`: what reaches the pipeline, and what the cache keeps apart."""

import pickle
from pathlib import Path

import pytest
from typer.testing import CliRunner

from engine.batch.report import Summary
from stylecap_cli import caption
from stylecap_cli.caption import load
from stylecap_cli.main import app
from tests.library import Library


@pytest.fixture
def library(tmp_path, monkeypatch):
    library = Library(tmp_path, monkeypatch)
    library.add("a.jpg")
    return library


@pytest.fixture
def asked(library, monkeypatch):
    """Runs the command up to the pipeline, and gives what that was called with."""
    calls = []

    def record(request, load, listener):
        calls.append((request, load))
        return Summary()

    def run(*arguments):
        library.run(paths=arguments)
        return calls.pop()

    monkeypatch.setattr(caption, "caption_library", record)
    return run


@pytest.mark.parametrize(
    ("arguments", "address"),
    [
        ("photos", None),
        ("photos --ray", ""),
        ("--ray photos", ""),
        ("--ray auto photos", "auto"),
        ("photos --ray 127.0.0.1:6379", "127.0.0.1:6379"),
        ("--ray ray://localhost:10001 photos", "ray://localhost:10001"),
    ],
)
def test_ray_takes_an_address_and_never_a_path(asked, arguments, address):
    request, _ = asked(*arguments.split())
    assert (request.ray, request.paths) == (address, ["photos"])


def test_an_unclear_address_is_refused(library, asked):
    assert "HOST:PORT" in library.run("--ray", "localhost", code=2).stderr
    assert "one address" in library.run("--ray", "auto", "localhost:6379", code=2).stderr
    Path("auto").mkdir()
    assert "./auto" in library.run("--ray", "auto", code=2).stderr
    assert asked("--ray", "./auto")[0].paths == ["./auto"]


def test_the_loader_can_be_sent_to_another_process(asked, monkeypatch):
    monkeypatch.setattr(caption, "load", load)
    _, loader = asked("photos", "--fast")
    assert pickle.loads(pickle.dumps(loader)).args[1].fast


def test_fast_has_its_own_cache_entries_and_maker(asked):
    (usual, _), (fast, _) = asked("photos"), asked("photos", "--fast")
    assert usual.cache_keys.encoder != fast.cache_keys.encoder
    assert usual.cache_keys.weights != fast.cache_keys.weights
    assert usual.recipes["plain"].maker != fast.recipes["plain"].maker
    assert usual.recipes["plain"].asked == fast.recipes["plain"].asked


def test_smolvlm_has_its_own_loader_size_and_cache_entries(asked):
    (usual, _), (other, loader) = asked("photos"), asked("photos", "--describer", "smolvlm")
    assert pickle.loads(pickle.dumps(loader)).func is caption.load_smolvlm
    assert (usual.image_size, other.image_size) == (usual.bundle.architecture.image_size, 512)
    assert usual.cache_keys.encoder != other.cache_keys.encoder
    assert usual.cache_keys.weights != other.cache_keys.weights


@pytest.mark.parametrize(("arguments", "cause"), [(["unseen"], "does not take"), (["wild", "--vectors"], "--vectors")])
def test_eval_refuses_smolvlm_where_it_would_see_no_picture(arguments, cause):
    result = CliRunner().invoke(app, ["eval", *arguments, "--describer", "smolvlm"])
    assert result.exit_code == 2
    assert cause in result.stderr
