"""Where each graph is kept, and whether it is whole. Imports no torch."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engine.folders import models_dir
from engine.model.bases import is_local
from engine.model.bundle import BaseModel, Bundle, checksum
from exporters.precision import Precision

GRAPH_VERSION = 2  # raise it when the same weights would give another graph

Part = Literal["image", "text", "eye", "projector"]
TITLES = {"image": "image encoder", "text": "text encoder", "eye": "witness's eye", "projector": "projector"}


@dataclass(frozen=True)
class GraphFile:
    """One graph: a tower of an encoder, shared by all the weights that use that encoder, or a bundle's projector."""

    part: Part
    source: BaseModel | Bundle
    precision: Precision
    fast: bool = False  # an image encoder that merges patches

    @property
    def title(self) -> str:
        return f"{TITLES[self.part]} ({self.precision}{', fast' * self.fast})"

    @property
    def path(self) -> Path:
        owner = f"weights-{self.source.fingerprint}" if isinstance(self.source, Bundle) else _encoder_key(self.source)
        return models_dir() / owner / f"{self.part}-{self.precision}{'-fast' * self.fast}-v{GRAPH_VERSION}.onnx"

    @property
    def record(self) -> Path:
        """The graph's checksum and its agreement with PyTorch. It is written last."""
        return self.path.with_suffix(".json")

    def is_whole(self) -> bool:
        try:
            return json.loads(self.record.read_bytes())["sha256"] == checksum(self.path)
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def cosine(self) -> float:
        return json.loads(self.record.read_bytes())["cosine"]

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A place to write and check the graph. Hold the lock: the name is fixed so that a killed run's is reused."""
        draft = self.path.with_suffix(".part")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)

    def publish(self, draft: Path, cosine: float) -> None:
        record = json.dumps({"sha256": checksum(draft), "cosine": cosine})
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(self.path)
        self.record.write_text(record + "\n", encoding="utf-8")


def lock_path() -> Path:
    return models_dir() / "export.lock"


def _encoder_key(encoder: BaseModel) -> str:
    """A hub model is known by its revision; a local folder by where it is and when its weights last changed."""
    identity: list[object] = [encoder.name, encoder.revision]
    if is_local(encoder):
        folder = Path(encoder.name).expanduser().resolve()
        files = [path.stat() for path in sorted(folder.glob("*.safetensors"))]
        identity = [str(folder), [(file.st_size, file.st_mtime_ns) for file in files]]
    name = re.sub(r"[^A-Za-z0-9_-]", "_", Path(encoder.name).name)
    return f"{name}-{hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]}"
