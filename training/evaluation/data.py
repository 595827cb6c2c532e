"""The scoring data: reading its tables, and having a captioner describe its pictures."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import BadZipFile

import numpy as np

from engine.errors import MediaError, UsageError
from engine.media.kinds import is_media_name
from engine.values import Style, Styled, Wording
from training.evaluation.judges import JudgeTrainer, word_judge

if TYPE_CHECKING:
    from engine.model.captioner import Captioner

CORPUS = Path(__file__).parents[1] / "corpus"
VIDEO_FRAMES = 8
CLIPS_AT_ONCE = 32

Row = dict[str, Any]
Progress = Callable[[int, str], AbstractContextManager[Callable[[int], None]]]


def no_progress(total: int, label: str) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda count: None)


def read_rows(path: Path, *fields: str) -> list[Row]:
    """A JSON Lines file in which every row has `fields`."""
    try:
        lines = path.read_bytes().splitlines()
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}. docs/evaluation.md shows the data's layout.") from error
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError:
            row = None
        if not isinstance(row, dict) or not row.keys() >= set(fields):
            raise UsageError(f"{path}, line {number}: expected a JSON object with {', '.join(fields)}.")
        rows.append(row)
    return rows


def texts_by_id(rows: Iterable[Row]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for row in rows:
        texts.setdefault(row["id"], []).append(row["text"])
    return texts


def _refuse(message: str) -> None:
    raise UsageError(message)


@dataclass(frozen=True)
class EvalData:
    """A folder laid out as docs/evaluation.md says. With `vectors`, a set's vectors.npz stands in for the encoder."""

    folder: Path | None = None
    vectors: bool = False
    image_size: int = 224
    corpus: Path = CORPUS
    progress: Progress = no_progress
    styles: Sequence[Style] = ()  # for `own` and `diversity`
    annotations: Sequence[Path] = ()  # for `own`
    judge: JudgeTrainer = word_judge  # for sACC
    seen: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    def path(self, name: str) -> Path:
        if self.folder is None:
            raise UsageError("This suite needs --data DIR. docs/evaluation.md shows the folder's layout.")
        return self.folder / name

    def rows(self, name: str, *fields: str) -> list[Row]:
        return read_rows(self.path(name), *fields)

    def files(self, name: str) -> dict[str, Path]:
        """The photos or clips in one folder by id, which is their stem, in order."""
        paths = [path for path in self.path(name).glob("*") if is_media_name(path.name)]
        if not paths:
            raise UsageError(f"There are no photos or clips in {self.path(name)}.")
        return {path.stem: path for path in sorted(paths, key=lambda path: path.stem)}

    def describe(self, captioner: Captioner, paths: Sequence[Path], frames: int = VIDEO_FRAMES) -> list[str]:
        """The plain caption of each file. A suite's figures need all of its files."""
        plains = self.describe_readable(captioner, list(dict.fromkeys(paths)), _refuse, frames)
        return [plains[path] for path in paths]

    def describe_readable(
        self, captioner: Captioner, paths: Sequence[Path], failed: Callable[[str], None], frames: int = VIDEO_FRAMES
    ) -> dict[Path, str]:
        """The plain captions of the files that can be read. `seen` keeps the vectors that each file first gave."""
        from engine.media.decode import decode

        ready = self._ready_vectors(paths) if self.vectors else {}
        plains: dict[Path, str] = {}
        with self.progress(len(paths), "Describing") as advance:
            for start in range(0, len(paths), CLIPS_AT_ONCE):
                batch = paths[start : start + CLIPS_AT_ONCE]
                clips = {path: ready[path] for path in batch if path in ready}
                for path in (path for path in batch if path not in ready):
                    try:
                        clips[path] = captioner.encode(decode(str(path), self.image_size, frames).frames)
                    except MediaError as error:
                        failed(f"Can't score {path}: {error}")
                for path, description in zip(clips, captioner.describe(list(clips.values())), strict=True):
                    plains[path] = description.plain
                    self.seen.setdefault(str(path), clips[path])
                advance(len(batch))
        return plains

    def restyle(
        self, captioner: Captioner, plains: Sequence[str], style: Style | None, wording: Wording
    ) -> list[Styled]:
        """`captioner.restyle`, with progress."""
        worded: list[Styled] = []
        with self.progress(len(plains) if style else 0, f"Restyling ({style.name})" if style else "") as advance:
            for start in range(0, len(plains), CLIPS_AT_ONCE):
                batch = plains[start : start + CLIPS_AT_ONCE]
                worded += captioner.restyle(batch, style, wording)
                advance(len(batch))
        return worded

    def _ready_vectors(self, paths: Sequence[Path]) -> dict[Path, np.ndarray]:
        """One-frame clips for the photos that SET/vectors.npz lists, where a photo is SET/PART/ID.jpg."""
        ready: dict[Path, np.ndarray] = {}
        for table in {path.parent.parent / "vectors.npz" for path in paths}:
            if not table.is_file():
                continue
            try:
                with np.load(table) as arrays:
                    vectors = dict(zip(arrays["ids"], arrays["vectors"].astype(np.float16), strict=True))
            except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
                raise UsageError(f"{table} does not hold `ids` and `vectors`. Leave --vectors out.") from error
            ready |= {path: vectors[path.stem][None] for path in paths if path.stem in vectors}
        return ready
