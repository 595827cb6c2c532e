import json
import random
import re
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from tokenizers import Tokenizer
from typer.testing import CliRunner

from engine.errors import ModelError
from engine.folders import models_dir
from engine.model.bases import silent
from engine.model.bundle import BaseModel, Bundle
from engine.model.linears import has_int8
from engine.model.mimic.sampling import load_mimic
from engine.model.tuned.adapter import Adapter, files_of
from engine.model.tuned.llama import HEAD
from engine.model.tuned.matrices import load_llama
from engine.model.tuned.pieces import Pieces
from stylecap_cli.main import app
from tests.tiny_llama import make_mimic_recipe
from tests.tiny_training import make_corpus
from training import adapters as tuning
from training.adapters import NO_TARGET
from training.checkpoint import load_tensors
from training.mimic.lessons import Lesson, Lessons, row_of
from training.mimic.recipe import load_mimic_recipe
from training.mimic.tuning import mimic_job
from training.text_corpus import load_corpus

MANIFEST, CHANGES = files_of(Path(), "mimic")
CPU = torch.device("cpu")
LESSON = Lesson(["A dog. How nice!"], [("A cat.", "A cat. How nice!"), ("A red boat.", "A red boat. How nice!")])
needs_int8 = pytest.mark.skipif(not has_int8(), reason="int8 matrices need an x86 processor")


def train(tiny, out, *more):
    arguments = ["train", "mimic", "--recipe", tiny.recipe, "--corpus", tiny.corpus, "--device", "cpu", "--out", out]
    return CliRunner().invoke(app, [*map(str, arguments), *more])


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mimic")
    tiny = SimpleNamespace(recipe=make_mimic_recipe(folder), corpus=make_corpus(folder / "corpus"), out=folder / "run")
    tiny.base, tiny.result = folder / "llama", train(tiny, tiny.out)
    assert tiny.result.exit_code == 0, tiny.result.stderr
    return tiny


@pytest.fixture(autouse=True)
def own_models(tmp_path, monkeypatch):
    monkeypatch.setenv("STYLECAP_MODELS", str(tmp_path / "models"))


def adapters(tiny):
    recipe = load_mimic_recipe(tiny.recipe)
    lessons = Lessons(load_corpus(tiny.corpus), recipe.mix, recipe.targets)
    return mimic_job(tiny.base, lessons, recipe, CPU)[1]


def test_it_learns_and_makes_a_whole_weights_folder(tiny):
    first, last = map(float, re.findall(r"val loss ([\d.]+)", tiny.result.stderr))
    assert last < first
    assert Bundle.open(tiny.out).fingerprint == Bundle.open().fingerprint
    assert Adapter.find(tiny.out, "mimic").base.name == str(tiny.base)


def test_a_stopped_run_goes_on_to_the_same_weights(tiny, tmp_path):
    assert "Time is up" in train(tiny, tmp_path, "--minutes", "0").stderr
    assert "Resuming mimic from step 1" in train(tiny, tmp_path).stderr
    assert Adapter.find(tmp_path, "mimic").checksum == Adapter.find(tiny.out, "mimic").checksum


@pytest.mark.parametrize("numbers", ["float32", pytest.param("int8", marks=needs_int8)])
def test_captioning_gets_the_model_that_training_made(tiny, numbers):
    row = row_of(LESSON, Pieces(tiny.base), CPU)
    llama, wanted = load_llama(Adapter.find(tiny.out, "mimic"), tiny.base, "cpu", numbers), row.targets != NO_TARGET
    logits = llama.linears[HEAD](tuning.row_states(llama, row).last)
    packed = torch.nn.functional.cross_entropy(logits[wanted], row.targets[wanted])
    trained = adapters(tiny)
    before = trained.loss(row).item()
    stored = load_tensors(tiny.out / "mimic.safetensors")
    trained.load_state_dict({name: stored[f"model/{name}"] for name in trained.state_dict()})
    assert packed.item() == pytest.approx(trained.loss(row).item(), abs=0.1)
    assert packed.item() < before - 1


@needs_int8
def test_int8_gradients_agree_with_float(tiny, monkeypatch):
    def gradient():
        model = adapters(tiny)
        model.loss(row_of(LESSON, Pieces(tiny.base), CPU)).backward()
        return torch.cat([up.grad.flatten() for up in model.ups])

    rounded = gradient()
    monkeypatch.setattr(tuning, "has_int8", lambda: False)
    assert 0.95 < torch.cosine_similarity(rounded, gradient(), 0) < 1


def test_a_rewrite_sees_the_examples_but_no_other_rewrite(tiny):
    tokenizer = Tokenizer.from_file(str(tiny.base / "tokenizer.json"))
    row = row_of(LESSON, Pieces(tiny.base), CPU)
    seen = tokenizer.decode(row.tokens[row.sees[-1]].tolist())
    assert ("dog" in seen, "cat" in seen, "boat" in seen) == (True, False, True)
    assert tokenizer.decode(row.targets[row.targets != NO_TARGET].tolist()) == "".join(
        f" {t}\n" for _, t in LESSON.pairs
    )


def test_lessons_hold_no_held_out_style():
    corpus, recipe = load_corpus(), load_mimic_recipe()
    held_out = {
        r.text for style in corpus.styles if style.split != "train" for r in style.rewrites if r.text != r.plain
    }
    lessons, chance = Lessons(corpus, recipe.mix, recipe.targets), random.Random(0)
    for lesson in (lessons.draw(chance) for _ in range(300)):
        assert lesson.examples and lesson.pairs
        assert held_out.isdisjoint([*lesson.examples, *(text for _, text in lesson.pairs)])


@needs_int8
def test_damaged_int8_matrices_are_made_again(tiny):
    load_llama(Adapter.find(tiny.out, "mimic"), tiny.base, "cpu", "int8")
    [kept] = models_dir().glob("mimic-*/1.up")
    whole = kept.read_bytes()
    kept.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    load_llama(Adapter.find(tiny.out, "mimic"), tiny.base, "cpu", "int8")
    assert kept.read_bytes() == whole


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [(CHANGES, "cut", "damaged"), (MANIFEST, "{", "damaged"), (MANIFEST, '{"format_version": 2}', "newer stylecap")],
)
def test_unusable_files_are_a_clear_error(tiny, tmp_path, name, content, message):
    for own in (MANIFEST, CHANGES):
        shutil.copy(tiny.out / own, tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(ModelError, match=message):
        Adapter.find(tmp_path, "mimic").changes_file()


def test_without_its_base_model_the_mimic_is_left_out_with_a_notice(tmp_path, monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    manifest = {"format_version": 1, "base": {"name": "someone/absent", "revision": "1"}, "checksum": ""}
    (tmp_path / MANIFEST).write_text(json.dumps(manifest))
    notices = []
    assert load_mimic(Adapter.find(tmp_path, "mimic"), "cpu", "float32", notices.append) is None
    assert "doctor --download" in notices[-1]
    with pytest.warns(UserWarning, match="less well"):
        load_mimic(Adapter.find(tmp_path, "mimic"), "cpu", "float32", silent)


def test_a_damaged_base_model_is_a_clear_error(tiny, tmp_path):
    base = shutil.copytree(tiny.base, tmp_path / "base")
    (base / "model.safetensors").write_bytes(b"cut")
    adapter = replace(Adapter.find(tiny.out, "mimic"), base=BaseModel(str(base), "local"))
    with pytest.raises(ModelError, match="can't be loaded"):
        load_mimic(adapter, "cpu", "float32", silent)
