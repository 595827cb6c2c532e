"""What tuning changed in the mimic's base model: two files that a weights folder may hold. Imports no torch."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from engine.atomic import write_atomic
from engine.errors import ModelError
from engine.model.bundle import BaseModel, checksum
from engine.model.levels import to_levels

FORMAT_VERSION = 1
MANIFEST, CHANGES = "mimic.json", "mimic-changes.safetensors"


@dataclass(frozen=True)
class Adapter:
    folder: Path
    base: BaseModel
    checksum: str

    @classmethod
    def find(cls, folder: Path) -> "Adapter | None":
        if not (folder / MANIFEST).exists():
            return None
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise ModelError(f"The mimic in {folder} was made by a newer stylecap. Upgrade stylecap to use it.")
            return cls(folder, BaseModel(**manifest["base"]), manifest["checksum"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise _damaged(folder / MANIFEST) from error

    def read(self) -> "Changes":
        path = self.folder / CHANGES
        if not path.is_file() or checksum(path) != self.checksum:
            raise _damaged(path)
        return Changes(load_file(path))


@dataclass(frozen=True)
class Changes:
    stored: Mapping[str, np.ndarray]

    def factors(self, matrix: str) -> list[np.ndarray]:
        """Two matrices of few rows, `up` and `down`, where upᵀ·down is the change. None if it was not tuned."""
        names = [f"{matrix}/{part}" for part in ("up", "down") if f"{matrix}/{part}" in self.stored]
        return [self.stored[name] * self.stored[f"{name}/scales"] for name in names]

    def input_sizes(self, matrix: str) -> np.ndarray:
        return self.stored[f"{matrix}/sizes"].astype(np.float32)


def write_adapter(
    folder: Path, base: BaseModel, factors: Mapping[str, tuple[np.ndarray, np.ndarray]], sizes: Mapping[str, np.ndarray]
) -> None:
    stored = {f"{matrix}/sizes": own.astype(np.float16) for matrix, own in sizes.items()}
    for matrix, pair in factors.items():
        for part, factor in zip(("up", "down"), pair, strict=True):
            stored[f"{matrix}/{part}"], stored[f"{matrix}/{part}/scales"] = to_levels(np.ascontiguousarray(factor))
    data = save(stored)
    manifest = {"format_version": FORMAT_VERSION, "base": asdict(base), "checksum": sha256(data).hexdigest()}
    write_atomic(folder / CHANGES, data)
    write_atomic(folder / MANIFEST, (json.dumps(manifest, indent=2) + "\n").encode())


def _damaged(path: Path) -> ModelError:
    return ModelError(f"{path} is missing or damaged. Copy the weights again, or reinstall stylecap.")
