import json

import pytest
from PIL import Image
from typer.testing import CliRunner

from engine.model.bundle import MANIFEST, Architecture, BaseModel, manifest_text
from stylecap_cli import evaluate
from stylecap_cli.main import app
from tests.echo_captioner import EchoCaptioner
from training.evaluation import suites


@pytest.fixture
def run(tmp_path, monkeypatch):
    base = BaseModel("someone/small", "1")
    (tmp_path / MANIFEST).write_text(manifest_text(Architecture(base, base, image_size=8), {}))
    monkeypatch.setattr(evaluate, "load_captioner", lambda *arguments: EchoCaptioner())
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["eval", *arguments, "--model", str(tmp_path)])


def test_the_command_offers_every_suite():
    assert set(evaluate.Suite) == set(suites.SUITES)


def test_json_scores_and_the_captions_file(run, tmp_path):
    (tmp_path / "wild/val/imagenet").mkdir(parents=True)
    Image.new("L", (8, 8), 100).save(tmp_path / "wild/val/imagenet/a.png")
    (tmp_path / "wild/labels.jsonl").write_text('{"file": "val/imagenet/a.png", "label": "grey"}')
    result = run("wild", "--data", ".", "--split", "val", "--format", "json", "--captions", "all.jsonl")
    assert json.loads(result.stdout)["scores"] == {"wild": {"count": 1, "named": 100}}
    assert json.loads((tmp_path / "all.jsonl").read_text())["caption"] == "Grey number 100 in 1 frames"


def test_unseen_needs_no_data_and_gives_a_table(run):
    head, unseen, loose = (line.split() for line in run("unseen").stdout.splitlines())
    assert " ".join(head) == "unseen (test) captions match % kept % leak % added phrase %"
    assert (unseen[:2], unseen[3], loose[0], loose[4]) == (["unseen", "540"], "100.0", "loose", "-")


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["coco"], 2, "give --data DIR"),
        (["coco", "--data", "nowhere"], 2, "nowhere is not a folder"),
        (["coco", "--data", "."], 2, "photos.jsonl"),
        (["unseen", "--captions", "nowhere/all.jsonl"], 4, "Can't write"),
    ],
)
def test_unusable_paths_are_refused(run, arguments, code, cause):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (code, "")
    assert cause in result.stderr


def test_a_missing_extra_is_exit_3(run, monkeypatch):
    monkeypatch.setitem(suites.PACKAGES, "not_installed", "some-package")
    result = run("unseen")
    assert result.exit_code == 3
    assert "pip install some-package" in result.stderr
