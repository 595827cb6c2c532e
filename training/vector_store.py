"""The encoder's vectors for training: each photo and text is encoded once, and kept in the output folder."""

import hashlib
import io
import time
import zipfile
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from tqdm import tqdm

from engine.atomic import write_atomic
from engine.errors import MediaError, UsageError
from engine.media.decode import decode
from engine.model.bundle import Architecture
from engine.model.encoder import ImageEncoder, TextEncoder
from engine.values import Runtime
from exporters.first_use import ensure_image_encoder, ensure_text_encoder
from training import team
from training.loop import Sitting

BATCH = 16
CLIP_FRAMES = 20  # FS-StyleCap's most
SAVE_SECONDS = 60


class OutOfTime(Exception):
    """Time ran out while encoding; what was encoded is saved."""


def read_vectors(path: Path, size: int) -> dict[str, np.ndarray]:
    """An .npz file of `ids` and unit `vectors`."""
    try:
        with np.load(path) as file:
            ids, vectors = file["ids"], file["vectors"].astype(np.float32)
    except (OSError, ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} is not an .npz file of `ids` and `vectors`: {error}") from error
    if vectors.shape != (len(ids), size):
        raise UsageError(f"{path} holds vectors of shape {vectors.shape}; the encoder needs one of {size} for each id.")
    return dict(zip(map(str, ids), vectors, strict=True))


def text_key(text: str) -> str:
    return hashlib.sha256(text.lower().encode()).hexdigest()[:20]


def _frame_keys(key: str) -> list[str]:
    return [key, *(f"{key}/{frame}" for frame in range(1, CLIP_FRAMES))]


class VectorStore:
    name, frames = "vectors", CLIP_FRAMES

    def __init__(self, architecture: Architecture, sitting: Sitting) -> None:
        self.architecture, self.sitting = architecture, sitting
        self.runtime = Runtime("cuda" if sitting.device.type == "cuda" else "cpu")
        encoder = text_key(f"{architecture.encoder.name} {architecture.encoder.revision}")[:8]
        self.path = sitting.out / f"{self.name}-{encoder}.npz"
        self.known = read_vectors(self.path, architecture.vector_size) if self.path.exists() else {}

    @cached_property
    def _text_encoder(self) -> TextEncoder:
        graph = ensure_text_encoder(self.architecture.encoder, self.runtime, self.sitting.report)
        return TextEncoder(graph, self.runtime)

    @cached_property
    def _image_encoder(self) -> ImageEncoder:
        graph = ensure_image_encoder(self.architecture.encoder, self.runtime, self.sitting.report)
        return ImageEncoder(graph, self.runtime)

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        self._fill({text_key(text): text for text in texts}, self._encode_texts, "texts")
        vectors = [self.known[text_key(text)] for text in texts]
        return np.array(vectors, np.float32).reshape(len(texts), self.architecture.vector_size)

    def photos(self, files: Mapping[str, Path]) -> dict[str, np.ndarray]:
        """(frames, vector size) by the id of a photo or clip. A file that can't be read is reported and left out."""
        keys = {id_: text_key(f"{id_} {path.stat().st_size} {path.stat().st_mtime_ns}") for id_, path in files.items()}
        self._fill({keys[id_]: str(path) for id_, path in files.items()}, self._encode_photos, "photos")
        return {id_: self._frames(key) for id_, key in keys.items() if key in self.known}

    def _frames(self, key: str) -> np.ndarray:
        return np.stack([self.known[name] for name in _frame_keys(key) if name in self.known])

    def _encode_texts(self, texts: dict[str, str]) -> dict[str, np.ndarray]:
        return dict(zip(texts, self._text_encoder(list(texts.values())), strict=True))

    def _encode_photos(self, paths: dict[str, str]) -> dict[str, np.ndarray]:
        vectors: dict[str, np.ndarray] = {}
        for key, path in paths.items():
            try:
                frames = decode(path, self.architecture.image_size, self.frames).frames
                vectors |= dict(zip(_frame_keys(key), self._image_encoder(frames), strict=False))
            except MediaError as error:
                self.sitting.report(f"Left out {path}: {error}")
        return vectors

    def _fill(
        self, wanted: dict[str, str], encode: Callable[[dict[str, str]], dict[str, np.ndarray]], what: str
    ) -> None:
        missing = [key for key in wanted if key not in self.known]
        if not missing:
            return
        self.sitting.report(f"Encoding {len(missing):,} {what}.")
        saved = time.monotonic()
        for start in tqdm(
            range(0, len(missing), BATCH), desc=what, unit_scale=BATCH, disable=not self.sitting.progress
        ):
            for key, vector in encode({key: wanted[key] for key in missing[start : start + BATCH]}).items():
                self.known[key] = vector.astype(np.float16).astype(np.float32)  # as a resumed run will read it
            late = self.sitting.is_over()
            if self.known and (late or start + BATCH >= len(missing) or time.monotonic() - saved > SAVE_SECONDS):
                self.save()
                saved = time.monotonic()
            if late:
                raise OutOfTime

    def save(self) -> None:
        if team.rank():
            return
        buffer = io.BytesIO()
        np.savez(buffer, ids=list(self.known), vectors=np.array(list(self.known.values()), np.float16))
        write_atomic(self.path, buffer.getvalue())
