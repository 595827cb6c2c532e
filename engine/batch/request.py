"""What a run is asked to do, and what it needs of the model."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from engine.batch.cache import CacheKeys
from engine.batch.shards import Shard
from engine.errors import UsageError
from engine.media.kinds import is_media_name
from engine.model.bundle import Bundle
from engine.model.describer_names import SMOLVLM, DescriberName
from engine.model.tuned.adapter import Adapter
from engine.outputs.existing import IfExists, Recipe
from engine.outputs.naming import Naming
from engine.outputs.rows import PLAIN, Affixes
from engine.outputs.sidecar_files import SidecarKind
from engine.values import Description, Style, Styled, Wording

if TYPE_CHECKING:
    import numpy as np

DECODING = 2  # raise it when the same weights would give other captions


class Captioner(Protocol):
    """It may also have a `queue` to encode in the background, and say that it `is_stopgap` or `lacks_mimic`."""

    def encode(self, frames: np.ndarray) -> np.ndarray: ...

    def describe(self, clips: Sequence[np.ndarray]) -> list[Description]: ...

    def restyle(self, plains: Sequence[str], style: Style | None, wording: Wording) -> list[Styled]: ...


class LoadCaptioner(Protocol):
    def __call__(self) -> Captioner:
        """Slow, so it is called at most once, and only when there is work."""


@dataclass(frozen=True)
class Request:
    paths: Sequence[str]
    bundle: Bundle
    styles: Sequence[Style] = ()
    wording: Wording = field(default_factory=Wording)
    affixes: Affixes = field(default_factory=Affixes)
    frames: int = 8
    vocabulary: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    shard: Shard | None = None
    tables: Sequence[Path] = ()
    sidecars: Sequence[SidecarKind] = ()
    naming: Naming | None = None
    if_exists: IfExists = IfExists.skip
    errors: Path | None = None
    prune: bool = False
    overwrite: bool = False
    retry_failed: bool = False
    dry_run: bool = False
    use_cache: bool = True
    batch_size: int | None = None
    describer: DescriberName = DescriberName.builtin
    fast: bool = False
    ray: str | None = None  # a cluster's address, or "" to start one on this machine
    device: Callable[[], str] = lambda: "cpu"  # finding out may import torch, so it is asked only when there is work

    def __post_init__(self) -> None:
        if len(self.voices) < len(self.styles):
            raise UsageError("Two styles have the same name, so their rows could not be told apart. Rename one.")
        if self.sidecars and not self.tables and (len(self.styles) > 1 or self.wording.variants > 1):
            raise UsageError(
                "A sidecar holds one caption: the first variant of the first style. "
                "Add -o FILE to keep the others, or ask for one style and one variant."
            )
        if self.prune and not self.tables:
            raise UsageError("--prune drops rows from an -o file, and there is none.")
        if self.errors and self.errors.resolve() in [table.resolve() for table in self.tables]:
            raise UsageError(f"{self.errors} can't be both an -o file and the --errors file.")
        for output in filter(None, (*self.tables, self.errors)):
            if is_media_name(output.resolve().name):
                raise UsageError(f"{output} is a photo or a video, and those are never written to.")

    @property
    def writes_files(self) -> bool:
        return bool(self.tables or self.sidecars)

    @property
    def image_size(self) -> int:
        """The side of the square that pictures are decoded to."""
        return self.describer.image_size(self.bundle, self.fast)

    @cached_property
    def voices(self) -> dict[str, Style | None]:
        """The styles by the name that their rows get."""
        return {style.name: style for style in self.styles} or {PLAIN: None}

    @cached_property
    def recipes(self) -> dict[str, Recipe]:
        adapter = None if self.fast else Adapter.find(self.bundle.folder, "mimic")
        mimic = [adapter.checksum] if adapter else []
        return {
            name: Recipe(
                asked=_digest(name, astuple(self.wording), astuple(self.affixes), self.frames),
                maker=_digest(style and style.examples, self.cache_keys.weights, *(mimic if style else ())),
            )
            for name, style in self.voices.items()
        }

    @cached_property
    def cache_keys(self) -> CacheKeys:
        ours, network = version("stylecap"), self.bundle.architecture
        mode: list[object] = [{"fast": True}] if self.fast else []  # a bare word could be a term of the vocabulary
        if self.describer is DescriberName.smolvlm:
            mode.append(astuple(SMOLVLM))
        if witness := self.describer.witness(self.bundle, self.fast):
            mode.append({"witness": witness.checksum})
        encoder = _digest(ours, astuple(network.encoder), network.image_size, network.vector_size, *mode)
        weights = _digest(ours, DECODING, self.bundle.fingerprint, *self.vocabulary, *mode)
        return CacheKeys(encoder, weights, self.frames, self.device)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:12]
