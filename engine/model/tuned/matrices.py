"""A tuned model's matrices, in the device's number type. In int8 they take seconds to make, so they are kept."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from engine.atomic import write_atomic
from engine.errors import ModelError
from engine.folders import models_dir
from engine.model.device import release_freed_memory
from engine.model.linears import ByteLinear, Levels, SteadyLinear
from engine.model.prepared import NumberType
from engine.model.tuned.adapter import Adapter
from engine.model.tuned.changes import Changes
from engine.model.tuned.llama import Checkpoint, Linear, Llama

VERSION = 1  # raise it when the same weights would give other matrices


@contextmanager
def loading(base: Path) -> Iterator[None]:
    try:
        yield
    except (ModelError, MemoryError):
        raise
    except Exception as error:  # the tokenizers library raises no narrower kind
        if "memory" in str(error).lower():  # PyTorch's is a RuntimeError
            raise ModelError(f"There is too little memory for the model in {base}. --fast does without it.") from error
        raise ModelError(f"The model in {base} can't be loaded ({error}). Delete it to download it again.") from error


def load_llama(adapter: Adapter, base: Path, device: str, numbers: NumberType) -> Llama:
    checkpoint, changes = Checkpoint(base), Changes.of(adapter)
    folder = models_dir() / f"{adapter.role}-{adapter.checksum[:16]}-int8-v{VERSION}"
    salt = checkpoint.path.stat().st_size

    def tuned(name: str) -> Tensor:
        matrix = checkpoint.matrix(name)
        if factors := changes.factors(name):
            matrix.addmm_(torch.from_numpy(factors[0]).T, torch.from_numpy(factors[1]))
        return matrix

    def linear(name: str) -> Linear:
        if numbers != "int8":
            return SteadyLinear(tuned(name).to(device, getattr(torch, numbers)))
        levels = _read(folder / name, salt)
        if levels is None:
            levels = Levels.of(tuned(name), torch.from_numpy(changes.input_sizes(name)))
            _keep(folder / name, levels, salt)
        return ByteLinear(levels)

    llama = Llama(checkpoint, linear, device)
    release_freed_memory()
    return llama


def _read(path: Path, salt: int) -> Levels | None:
    """None, unless the file is whole."""
    with suppress(OSError, SafetensorError, TypeError), path.open("rb", buffering=0) as file:
        check, data = file.read(4), file.read()
        if int.from_bytes(check) == zlib.crc32(data, salt):
            return Levels(**load(data))
    return None


def _keep(path: Path, levels: Levels, salt: int) -> None:
    data = save(levels._asdict())
    with suppress(OSError):  # a read-only folder costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, zlib.crc32(data, salt).to_bytes(4) + data)
