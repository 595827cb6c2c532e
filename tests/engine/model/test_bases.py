import subprocess
import sys

import pytest

from engine.model.bases import base_folder, find_base
from engine.model.bundle import BaseModel

MODEL = BaseModel("someone/small", "a" * 40)
FILES = ("config.json", "tokenizer_config.json", "tokenizer.json", "model.safetensors")


def fill(folder, names=FILES):
    folder.mkdir(parents=True)
    for name in names:
        (folder / name).write_text("{}")
    return folder


@pytest.fixture(autouse=True)
def snapshot(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.delenv("STYLECAP_BASES", raising=False)
    return tmp_path / "hub" / "models--someone--small" / "snapshots" / MODEL.revision


def test_a_local_folder_is_taken_as_it_is(tmp_path):
    assert base_folder(BaseModel(str(tmp_path), "local")) == tmp_path


def test_a_cached_model_needs_no_slow_import(snapshot):
    fill(snapshot)
    code = (
        "import sys; from engine.model.bases import BaseModel, base_folder;"
        f"print(base_folder({MODEL!r}), {{'huggingface_hub', 'torch', 'numpy'}} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == f"{snapshot} set()"


@pytest.mark.parametrize("missing", FILES)
def test_a_download_that_was_cut_short_does_not_count(snapshot, missing):
    fill(snapshot, set(FILES) - {missing})
    assert find_base(MODEL) is None


def test_every_shard_must_be_there(snapshot):
    fill(snapshot, [*FILES[:3], "one.safetensors"])
    index = '{"weight_map": {"a": "one.safetensors", "b": "two.safetensors"}}'
    (snapshot / "model.safetensors.index.json").write_text(index)
    assert find_base(MODEL) is None
    (snapshot / "two.safetensors").touch()
    assert find_base(MODEL) == snapshot


def test_a_branch_is_followed_to_its_commit(snapshot):
    fill(snapshot)
    (fill(snapshot.parents[1] / "refs", ()) / "main").write_text(MODEL.revision)
    assert find_base(BaseModel(MODEL.name, "main")) == snapshot


@pytest.mark.parametrize("place", ["small", "someone/small", f"models--someone--small/snapshots/{MODEL.revision}"])
def test_the_users_folder_comes_before_the_cache(tmp_path, monkeypatch, snapshot, place):
    fill(snapshot)
    monkeypatch.setenv("STYLECAP_BASES", str(tmp_path / "bases"))
    folder = fill(tmp_path / "bases" / place)
    assert base_folder(MODEL) == folder
