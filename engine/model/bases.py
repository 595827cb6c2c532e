"""Find the pretrained base models on this machine, and download them the first time."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from warnings import warn

from engine.errors import ModelError
from engine.model.bundle import BaseModel

BASES_VARIABLE = "STYLECAP_BASES"
OPEN_CLIP = "open_clip:"  # starts the name of an encoder which that library fetches; its revision names the weights

Report = Callable[[str], None]


def silent(message: str) -> None:
    """The report of a caller that wants none."""


def base_folder(model: BaseModel, report: Report = silent) -> Path:
    """The folder that holds `model`. Once it is here, this makes no network call and no slow import."""
    if folder := find_base(model):
        return folder
    from engine.model.download import download

    return download(model, report)


def optional_base(model: BaseModel, report: Report, loss: str) -> Path | None:
    """None if it can't be had, so that a machine with the other models, and no network, still captions."""
    try:
        return base_folder(model, report)
    except ModelError as error:
        notify: Report = warn if report is silent else report
        notify(f"{error} Until then, {loss}.")
        return None


def find_base(model: BaseModel) -> Path | None:
    """The model as a local folder, in the folder that STYLECAP_BASES names, or in the hub's cache."""
    if is_local(model):
        return Path(model.name).expanduser()
    places = [snapshot_folder(model)]
    if named := os.environ.get(BASES_VARIABLE):
        bases = Path(named).expanduser()
        places = [bases / model.name, bases / Path(model.name).name, snapshot_folder(model, bases), *places]
    return next((place for place in places if is_complete(place)), None)


def is_local(model: BaseModel) -> bool:
    return Path(model.name).expanduser().is_dir()


def is_open_clip(model: BaseModel) -> bool:
    return model.name.startswith(OPEN_CLIP)


def hub_cache() -> Path:
    """Where huggingface_hub keeps its files, by its documented variables; importing it to ask is slow."""
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or f"{cache}/huggingface"
    return Path(os.path.expandvars(os.environ.get("HF_HUB_CACHE") or f"{home}/hub")).expanduser()


def snapshot_folder(model: BaseModel, cache: Path | None = None) -> Path:
    repository = (cache or hub_cache()) / f"models--{model.name.replace('/', '--')}"
    pointer = repository / "refs" / model.revision  # a branch or a tag points to a commit
    commit = pointer.read_text(encoding="utf-8").strip() if pointer.is_file() else model.revision
    return repository / "snapshots" / commit


def is_complete(folder: Path) -> bool:
    """Whether the settings, a tokenizer and all the weights are there. A download that was cut short lacks some."""
    needed = {"config.json", "tokenizer_config.json"}
    with suppress(OSError, ValueError, KeyError):
        if json.loads((folder / "config.json").read_bytes())["model_type"] == "t5":
            needed.remove("tokenizer_config.json")  # we don't read T5's, and not every T5 has one
    try:
        index = json.loads((folder / "model.safetensors.index.json").read_bytes())
        needed |= set(index["weight_map"].values())
    except (OSError, ValueError, KeyError):
        needed.add("model.safetensors")
    present = {path.name for path in folder.glob("*") if path.is_file()}
    return needed <= present and any(name == "tokenizer.json" or name.endswith(".model") for name in present)
