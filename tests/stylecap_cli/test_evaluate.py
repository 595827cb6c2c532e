import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from engine.model.bundle import MANIFEST, Architecture, BaseModel, manifest_text
from stylecap_cli import evaluate
from stylecap_cli.main import app
from tests.echo_captioner import EchoCaptioner
from tests.scoring_sets import GREYS, scoring_sets, write_rows
from training.evaluation import bert_judge, suites
from training.evaluation.all_metrics import TextTower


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
        (["unseen", "--captions", MANIFEST], 2, "did not write it"),
        (["coco", "--data", ".", "-s", "noir"], 2, "does not take --style"),
        (["unseen", "--judge", "bert"], 2, "senticap, flickrstyle"),
        (["senticap", "--data", ".", "--judge-model", "."], 2, "goes with --judge bert"),
        (["review", "--data", "."], 2, "two steps"),
        (["review", "--answers", "answers.jsonl"], 2, "two steps"),
        (["own", "--data", "."], 2, "has a reference caption"),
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


def test_review_is_drawn_and_then_scored_without_the_model(run, tmp_path, monkeypatch):
    scoring_sets(tmp_path)
    assert [run("review", "--data", ".", "-o", "items.jsonl", "--seed", seed).exit_code for seed in "13"] == [0, 0]
    items = [json.loads(line) for line in (tmp_path / "items.jsonl").read_text().splitlines()]
    answers = [{"id": item["id"], "true": True, "in_style": True, "makes_sense": False} for item in items]
    write_rows(tmp_path / "answers.jsonl", answers)
    monkeypatch.delattr(evaluate, "load_captioner")
    scoring = ("review", "--items", "items.jsonl", "--answers", "answers.jsonl")
    assert "model-labelled" in run(*scoring).stdout
    report = json.loads(run(*scoring, "--format", "json").stdout)
    assert report["scores"]["review"] == {"count": 200, "true": 100, "in_style": 100, "makes_sense": 0}
    assert report["seed"] == 3


def test_diversity_is_romantic_unless_told(run, tmp_path):
    scoring_sets(tmp_path)
    head, line = run("diversity", "--data", ".").stdout.splitlines()
    assert "Div-1  Div-2" in head
    assert line.split()[:3] == ["romantic", "7", "20.0"]
    chosen = run("diversity", "--data", ".", "-s", "noir", "--variants", "2").stdout.splitlines()[1]
    assert chosen.split()[:3] == ["noir", "7", "50.0"]


def test_own_photos_get_all_metrics_and_a_damaged_one_is_exit_1(run, tmp_path, monkeypatch):
    folder = scoring_sets(tmp_path).path("coco/test")
    for grey in GREYS:
        (folder / f"{grey}.txt").write_text(f"Number {grey}, so grey")
    (folder / "100.png").write_text("not a picture")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(evaluate, "_text_tower", lambda *_: TextTower("small", lambda texts: np.ones((len(texts), 3))))
    result = run("own", "--data", str(folder), "-s", "noir", "--metrics", "all")
    assert (result.exit_code, "100.png" in result.stderr) == (1, True)
    head, plain, noir = (line.split() for line in result.stdout.splitlines()[:3])
    assert (plain[:2], noir[:2]) == (["plain", "6"], ["noir", "6"])
    assert {"CIDEr", "BLEU-4", "CLIPScore", "kept"} <= set(head)
    assert "No METEOR: it needs Java" in result.stdout


def test_the_bert_judge_gives_sacc_when_asked(run, tmp_path, monkeypatch):
    scoring_sets(tmp_path)
    monkeypatch.setattr(bert_judge.BertTrainer, "load", lambda self: None)
    monkeypatch.setattr(bert_judge.BertTrainer, "__call__", lambda self, labelled: lambda texts: ["other"] * len(texts))
    result = run("senticap", "--data", ".", "--judge", "bert", "--judge-model", ".", "--format", "json")
    report = json.loads(result.stdout)
    assert (report["scores"]["positive"]["sacc"], "BERT" in report["notes"][0]) == (0, True)
