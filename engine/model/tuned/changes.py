"""An adapter's low-rank changes, at 8 bits."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from engine.atomic import write_atomic
from engine.model.bundle import BaseModel
from engine.model.levels import to_levels
from engine.model.tuned.adapter import FORMAT_VERSION, Adapter, Role, files_of


@dataclass(frozen=True)
class Changes:
    stored: Mapping[str, np.ndarray]

    @classmethod
    def of(cls, adapter: Adapter) -> "Changes":
        return cls(load_file(adapter.changes_file()))

    def factors(self, matrix: str) -> list[np.ndarray]:
        """Two matrices of few rows, `up` and `down`, where upᵀ·down is the change. None if it was not tuned."""
        names = [f"{matrix}/{part}" for part in ("up", "down") if f"{matrix}/{part}" in self.stored]
        return [self.stored[name] * self.stored[f"{name}/scales"] for name in names]

    @property
    def critic(self) -> np.ndarray | None:
        return self.stored.get("critic")

    def input_sizes(self, matrix: str) -> np.ndarray:
        return self.stored[f"{matrix}/sizes"].astype(np.float32)


def write_adapter(
    folder: Path,
    role: Role,
    base: BaseModel,
    factors: Mapping[str, tuple[np.ndarray, np.ndarray]],
    sizes: Mapping[str, np.ndarray],
    critic: np.ndarray | None = None,
) -> None:
    stored = {f"{matrix}/sizes": own.astype(np.float16) for matrix, own in sizes.items()}
    for matrix, pair in factors.items():
        for part, factor in zip(("up", "down"), pair, strict=True):
            stored[f"{matrix}/{part}"], stored[f"{matrix}/{part}/scales"] = to_levels(np.ascontiguousarray(factor))
    if critic is not None:
        stored["critic"] = critic
    data = save(stored)
    manifest = {"format_version": FORMAT_VERSION, "base": asdict(base), "checksum": sha256(data).hexdigest()}
    manifest_path, changes_path = files_of(folder, role)
    write_atomic(changes_path, data)
    write_atomic(manifest_path, (json.dumps(manifest, indent=2) + "\n").encode())
