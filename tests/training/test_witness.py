import json
import re
from types import SimpleNamespace

import pytest
import torch
from PIL import Image
from skimage import data
from typer.testing import CliRunner

from engine.model.bundle import SHIPPED
from engine.model.tuned.adapter import Adapter
from stylecap_cli.main import app
from tests.tiny_llama import make_witness_recipe
from tests.tiny_training import make_corpus
from training.adapters import NO_TARGET, Branch, row_from
from training.witness.scenes import targets

CAPTIONS = {"chelsea": "A cat resting.", "coffee": "A cup resting."}


def train(tiny, out, *more):
    arguments = ["--recipe", tiny.recipe, "--corpus", tiny.corpus, "--photos", tiny.photos, "--out", out, *more]
    return CliRunner().invoke(app, ["train", "witness", "--device", "cpu", *map(str, arguments)])


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("witness")
    tiny = SimpleNamespace(recipe=make_witness_recipe(folder), corpus=make_corpus(folder / "corpus"))
    tiny.photos, tiny.out = folder / "photos", folder / "run"
    tiny.photos.mkdir()
    for name, caption in CAPTIONS.items():
        for copy in range(2):
            Image.fromarray(getattr(data, name)()).save(tiny.photos / f"{name}{copy}.jpg")
            (tiny.photos / f"{name}{copy}.txt").write_text(caption)
    tiny.result = train(tiny, tiny.out)
    assert tiny.result.exit_code == 0, tiny.result.stderr
    return tiny


def test_captioning_says_what_it_learnt_of_each_photo(tiny):
    assert float(re.findall(r"val loss ([\d.]+)", tiny.result.stderr)[-1]) < 2
    result = CliRunner().invoke(app, ["caption", str(tiny.photos), "--model", str(tiny.out), "--format", "jsonl"])
    said = [json.loads(line)["caption"].split()[1].rstrip(".") for line in result.stdout.splitlines()]
    assert said == ["cat", "cat", "cup", "cup"]


def test_the_folder_keeps_the_mimic(tiny):
    mimic, witness = Adapter.all_in(tiny.out)
    assert mimic.checksum == Adapter.find(SHIPPED, "mimic").checksum
    assert witness.base.revision == "local"


def test_a_stopped_run_goes_on_to_the_same_weights(tiny, tmp_path):
    assert "Time is up" in train(tiny, tmp_path, "--minutes", "0").stderr
    assert "complete" in train(tiny, tmp_path).stderr
    assert Adapter.find(tmp_path, "witness").checksum == Adapter.find(tiny.out, "witness").checksum


def test_no_captioned_photos_is_a_clear_error(tiny, tmp_path):
    (tmp_path / "empty").mkdir()
    result = train(SimpleNamespace(**vars(tiny) | {"photos": tmp_path / "empty"}), tmp_path / "run")
    assert "needs photos with captions" in str(result.exception) + result.stderr


def test_targets_are_single_short_sentences():
    assert targets(["a dog", "A dog. It runs.", "A dog on a big lawn."], most_words=5) == ["A dog."]


def test_a_caption_sees_only_its_own_photo():
    first, second = Branch([20], branches=[Branch([30], [31, 9])]), Branch([40], branches=[Branch([50], [51, 9])] * 2)
    row = row_from(Branch([10], branches=[first, second]), torch.device("cpu"))
    assert row.tokens[row.sees[-1]].tolist() == [10, 40, 50, 51]
    assert row.positions[row.sees[-1]].tolist() == [0, 1, 2, 3]
    assert row.targets[row.sees[-1]].tolist() == [NO_TARGET, NO_TARGET, 51, 9]
