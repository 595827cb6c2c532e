"""What must not be timed: downloads, exports, and reading the models from a cold disk."""

from collections.abc import Iterable
from pathlib import Path

from engine.model.bases import Report, base_folder
from engine.model.prepared import number_type
from engine.model.tuned.adapter import Adapter
from engine.model.tuned.matrices import load_llama
from engine.values import Runtime
from stylecap.loading import fetch_models, fetch_tuned

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"


def smolvlm_folder(download: bool) -> Path:
    from huggingface_hub import snapshot_download

    patterns = ["*.json", "*.txt", "*.safetensors"]
    return Path(snapshot_download(SMOLVLM, allow_patterns=patterns, local_files_only=not download))


def warm_up(name: str, report: Report) -> None:
    """Get ready the models of the contestant called `name`."""
    if name == "smolvlm":
        return _read(smolvlm_folder(download=True).glob("*.safetensors"))
    bundle, graphs = fetch_models(None, Runtime("cpu", fast=name == "fast"), report)
    fetch_tuned(None, report)
    for adapter in Adapter.all_in(bundle.folder):  # their int8 matrices are made once
        load_llama(adapter, base_folder(adapter.base), "cpu", number_type("cpu", float32=False))
    bases = [bundle.architecture.generator, *([bundle.architecture.encoder] if name == "pytorch" else [])]
    weights = [path for base in bases for path in base_folder(base, report).glob("*.safetensors")]
    return _read([graphs.image_encoder, *filter(None, [graphs.eye]), *weights])


def _read(paths: Iterable[Path]) -> None:
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass
