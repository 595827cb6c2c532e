"""Vectors, plain captions and thumbnails, by content and model. All of it can be made again."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine.batch.content import content_digest
from engine.batch.database import Database, text
from engine.folders import cache_dir
from engine.outputs.replacing import signature
from engine.values import Description, Kind

if TYPE_CHECKING:
    import numpy as np

MOST_KEPT_BYTES = 42_000  # of a described file's vectors. With the witness's glimpses, 100,000 photos would take 4 GB.
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (kind, key, checksum, value, PRIMARY KEY (kind, key));"


def cache_file() -> Path:
    return cache_dir() / "cache-1.sqlite"


@dataclass(frozen=True)
class CacheKeys:
    """What an entry depends on besides the file's content."""

    encoder: str  # vectors outlive a retrained G
    weights: str
    frames: int  # only clips depend on it
    device: Callable[[], str]


class Cache:
    """One that is not `enabled` finds nothing and keeps nothing."""

    def __init__(self, keys: CacheKeys, warn: Callable[[str], None], enabled: bool = True) -> None:
        self._keys = keys
        self._database = Database(cache_file(), _SCHEMA, warn, essential=False) if enabled else None

    def content(self, path: str) -> str:
        """The file's digest. Only a file that has changed or moved is read. Raises OSError."""
        key, now = os.path.abspath(path), signature(path)  # noqa: PTH100
        then, _, digest = (self._get("file", key) or b"").decode().partition(" ")
        if not now or now != then:
            digest = content_digest(path)
            self._put("file", key, f"{now} {digest}".encode())
        return digest

    def vectors(self, content: str) -> tuple[Kind, np.ndarray] | None:
        import numpy as np

        if found := self._get_by_kind("vectors", self._keys.encoder, content):
            kind, value = found
            return kind, np.frombuffer(value, "<f2", offset=1).reshape(value[0], -1).copy()
        return None

    def put_vectors(self, content: str, kind: Kind, vectors: np.ndarray) -> None:
        value = bytes([len(vectors)]) + vectors.astype("<f2").tobytes()
        self._put("vectors", self._key(self._keys.encoder, content, kind), value)

    def description(self, content: str) -> tuple[Kind, Description] | None:
        if found := self._get_by_kind("description", self._keys.weights, content):
            plain, keywords, confidence = json.loads(found[1])
            return found[0], Description(plain, tuple(keywords), confidence)
        return None

    def put_description(self, content: str, kind: Kind, description: Description) -> None:
        value = json.dumps(astuple(description), default=float).encode()
        self._put("description", self._key(self._keys.weights, content, kind), value)
        if self._database:
            row = ("vectors", self._key(self._keys.encoder, content, kind), MOST_KEPT_BYTES)
            self._database.change(("DELETE FROM entries WHERE kind = ? AND key = ? AND length(value) > ?", [row]))

    def thumbnail(self, content: str) -> bytes | None:
        return self._get("thumbnail", content)

    def put_thumbnail(self, content: str, thumbnail: bytes) -> None:
        self._put("thumbnail", content, thumbnail)

    def close(self) -> None:
        if self._database:
            self._database.close()

    @cached_property
    def _device(self) -> str:
        return self._keys.device()

    def _key(self, model: str, content: str, kind: Kind) -> str:
        return f"{content}:{model}:{self._device}:{self._keys.frames if kind == 'video' else 0}"

    def _get_by_kind(self, entry: str, model: str, content: str) -> tuple[Kind, bytes] | None:
        kinds: tuple[Kind, ...] = ("image", "video")
        for kind in kinds:
            if value := self._get(entry, self._key(model, content, kind)):
                return kind, value
        return None

    def _get(self, entry: str, key: str) -> bytes | None:
        """SQLite does not notice damage inside a value; the checksum does."""
        if self._database:
            statement = "SELECT checksum, value FROM entries WHERE kind = ? AND key = ?"
            for checksum, value in self._database.query(statement, entry, key):
                if isinstance(value, bytes) and zlib.crc32(value) == checksum:
                    return value
        return None

    def _put(self, entry: str, key: str, value: bytes) -> None:
        if self._database:
            row = (entry, key, zlib.crc32(value), value)
            self._database.change(("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", [row]))


def cache_bytes() -> int:
    return sum(file.stat().st_size for file in cache_dir().glob(cache_file().name + "*"))


def cache_counts(warn: Callable[[str], None]) -> dict[str, int]:
    """How many entries there are of each kind."""
    if not cache_file().exists():
        return {}
    database = Database(cache_file(), _SCHEMA, warn, essential=False)
    try:
        return {text(kind): count for kind, count in database.query("SELECT kind, count(*) FROM entries GROUP BY kind")}
    finally:
        database.close()


def clear_cache(warn: Callable[[str], None]) -> None:
    """Emptied, not deleted, so that a run which is using it goes on."""
    if cache_file().exists():
        database = Database(cache_file(), _SCHEMA, warn, essential=True)
        try:
            database.change(("DELETE FROM entries", [()]))
            database.query("VACUUM")
        finally:
            database.close()
