import json
import re
import shutil
from types import SimpleNamespace

import filelock
import pytest
import torch
from safetensors.torch import load_file
from typer.testing import CliRunner

from engine.model.bundle import Bundle
from engine.model.packing import load_network
from stylecap_cli.main import app
from tests.tiny_training import COLOURS, make_corpus, make_photos, make_recipe


def stylecap(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def losses(result, name):
    return [float(value) for value in re.findall(rf"{name} ([\d.]+)", result.stderr)]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STYLECAP_MODELS", str(folder / "models"))
        common = ["--recipe", make_recipe(folder), "--corpus", make_corpus(folder / "corpus"), "--device", "cpu"]
        photos, out = make_photos(folder / "photos"), folder / "run"
        first = stylecap("train", "stage1", *common, "--out", out)
        second = stylecap("train", "stage2", *common, "--out", out, "--photos", photos)
        assert (first.exit_code, second.exit_code) == (0, 0), first.stderr + second.stderr
        yield SimpleNamespace(common=common, photos=photos, out=out, first=first, second=second)


def test_both_stages_learn(tiny):
    text, captions = losses(tiny.first, "validation text loss"), losses(tiny.second, "validation caption loss")
    assert text[-1] < 0.9 * text[0]
    assert captions[-1] < 0.5 * captions[0]
    assert "Stage 2 is complete" in tiny.second.stderr


def test_the_trained_folder_captions_photos(tiny):
    result = stylecap("caption", *(tiny.photos / f"{colour}3.png" for colour in COLOURS), "--model", tiny.out)
    assert result.exit_code == 0, result.stderr
    assert [line.split("\t")[1] for line in result.stdout.splitlines()] == [f"A {c} square." for c in sorted(COLOURS)]


def test_stage2_leaves_the_style_extractor_frozen(tiny):
    before, after = load_file(tiny.out / "stage1.safetensors"), load_file(tiny.out / "stage2.safetensors")
    changed = {
        name.split(".")[0] for name in after if name.startswith("model/") and not after[name].equal(before[name])
    }
    assert "model/style_extractor" not in changed
    assert {"model/content_extractor", "model/generator", "model/projector"} <= changed


def test_packing_keeps_most_of_what_training_changed(tiny):
    name = "generator.layers.1.feed.wo.weight"
    bundle = Bundle.open(tiny.out)
    base = load_file(f"{bundle.architecture.generator.name}/model.safetensors")
    start = base["decoder.block.1.layer.2.DenseReluDense.wo.weight"]
    trained = load_file(tiny.out / "stage2.safetensors")[f"model/{name}"]
    assert (load_network(bundle).state_dict()[name] - trained).norm() < 0.12 * (trained - start).norm()


def test_a_resumed_run_ends_as_an_unbroken_one(tiny, tmp_path):
    stopped = stylecap("train", "stage1", *tiny.common, "--out", tmp_path, "--minutes", 0)
    assert "Time is up" in stopped.stderr
    assert "Resuming stage1 from step 1 of" in stylecap("train", "stage1", *tiny.common, "--out", tmp_path).stderr
    ours, theirs = load_file(tmp_path / "stage1.safetensors"), load_file(tiny.out / "stage1.safetensors")
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)


def test_photos_are_encoded_once(tiny):
    assert "Encoding 21 photos" in tiny.second.stderr
    again = stylecap("train", "stage2", *tiny.common, "--out", tiny.out, "--photos", tiny.photos)
    assert again.exit_code == 0
    assert "Encoding" not in again.stderr


def test_training_goes_on_from_packed_weights(tiny, tmp_path):
    result = stylecap("train", "stage1", *tiny.common, "--out", tmp_path, "--init", tiny.out, "--minutes", 0)
    [loss] = losses(result, "validation text loss")
    assert loss == pytest.approx(losses(tiny.second, "validation text loss")[-1], rel=0.05)
    assert losses(result, r"\d: text loss")[0] < 0.8 * losses(tiny.first, r"\d: text loss")[0]


def test_unusable_requests_are_refused(tiny, tmp_path):
    assert "holds no stage 1" in stylecap("train", "stage2", *tiny.common, "--out", tmp_path).stderr
    assert "needs captioned photos" in stylecap("train", "stage2", *tiny.common, "--out", tiny.out).stderr
    assert stylecap("train", "stage1", "--recipe", "nonesuch", "--out", tmp_path).exit_code == 2
    with filelock.FileLock(tmp_path / ".lock"):
        assert stylecap("train", "stage1", *tiny.common, "--out", tmp_path).exit_code == 75


@pytest.mark.parametrize(("fault", "message"), [("bytes", "damaged"), ("version", "newer stylecap")])
def test_unusable_weights_are_exit_3(tiny, tmp_path, fault, message):
    folder = shutil.copytree(tiny.out, tmp_path / "weights", ignore=shutil.ignore_patterns("stage*"))
    if fault == "bytes":
        (folder / "lexicon.txt").write_text("dog\n")
    else:
        manifest = json.loads((folder / "manifest.json").read_text())
        (folder / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    result = stylecap("caption", tiny.photos / "red0.png", "--model", folder)
    assert result.exit_code == 3
    assert message in result.stderr
