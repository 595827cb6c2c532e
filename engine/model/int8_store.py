"""The text network's int8 matrices. They take seconds to unpack and round, so they are kept beside the ONNX graphs."""

import zlib
from contextlib import suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from engine.atomic import write_atomic
from engine.folders import models_dir
from engine.model.bases import base_folder
from engine.model.bundle import Bundle
from engine.model.calibration import HEAD, input_sizes
from engine.model.linears import ByteLinear, Levels
from engine.model.network import Network
from engine.model.packing import ADAPTED, load_network
from engine.model.prepared import prepare
from engine.model.tokens import Vocabulary

VERSION = 1  # raise it when the same weights would give other matrices
CHECK = "check"


def load_int8_network(
    bundle: Bundle, adapted: bool, vocabulary: Vocabulary, head_tokens: list[int]
) -> tuple[Network, nn.Module]:
    """The network, and its head for those tokens."""
    path = models_dir() / f"weights-{bundle.fingerprint}" / f"{ADAPTED * adapted}generator-int8-v{VERSION}.safetensors"
    base = (base_folder(bundle.architecture.generator) / "model.safetensors").stat().st_size
    stored = _read(path, base)
    was_stored = bool(stored)
    network = load_network(bundle, adapted, matrices=not was_stored).requires_grad_(False)
    sizes = {} if was_stored else input_sizes(network, vocabulary)

    def join(name: str, weights: list[Tensor], norm: nn.RMSNorm | None) -> ByteLinear:
        keys = [f"{name}/{field}" for field in Levels._fields]
        if not was_stored:
            stored.update(zip(keys, Levels.of(torch.cat(weights), sizes[name]), strict=True))
        return ByteLinear(Levels(*(stored[key] for key in keys)), norm)

    prepare(network, "cpu", join)
    head = join(HEAD, [] if was_stored else [network.head[head_tokens]], None)
    if not was_stored:
        with suppress(OSError):  # a read-only folder costs only time, and a clash of two writers fails the check
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(path, save(stored | {CHECK: torch.tensor(_check(stored, base))}))
    return network, head


def _read(path: Path, base: int) -> dict[str, Tensor]:
    """Nothing, unless the file is whole."""
    try:
        stored = load_file(path)
        return stored if int(stored.pop(CHECK)) == _check(stored, base) else {}
    except (OSError, SafetensorError, KeyError, ValueError):
        return {}


def _check(stored: dict[str, Tensor], start: int) -> int:
    for name in sorted(stored):
        start = zlib.crc32(stored[name].numpy().data, zlib.crc32(f"{name}{stored[name].shape}".encode(), start))
    return start
