"""The steps from a file to its rows. Each does only what the cache can't supply, and drops the files that fail."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from engine.batch.cache import Cache
from engine.batch.destination import Result
from engine.batch.plan import Task
from engine.batch.request import Captioner, LoadCaptioner, Request
from engine.errors import MediaError, StylecapError
from engine.media.find import Found
from engine.media.isolation import Decoder
from engine.outputs.naming import as_unicode
from engine.outputs.replacing import signature
from engine.outputs.rows import make_row, one_line
from engine.values import Description, Kind, Media

if TYPE_CHECKING:
    import numpy as np

MAX_FAULTS_IN_A_ROW = 8
STOPGAP = "A model is missing. After `stylecap doctor --download`, `--if-exists update` will improve these captions."


@dataclass
class Work:
    """A file on its way."""

    task: Task
    result: Result
    read_as: str
    kind: Kind = "image"
    media: Media | None = None
    encoding: Future[np.ndarray] | None = None
    vectors: np.ndarray | None = None
    description: Description | None = None
    failed: bool = False

    @property
    def is_unseen(self) -> bool:
        return self.description is None and self.vectors is None

    @property
    def lacks_thumbnail(self) -> bool:
        return self.task.wants_thumbnail and not self.result.thumbnail


class Steps:
    def __init__(
        self,
        request: Request,
        load: LoadCaptioner,
        decoder: Decoder,
        cache: Cache,
        warn: Callable[[str], None],
        fail: Callable[[Found, MediaError], None],
    ) -> None:
        self._request = request
        self._load = load
        self._decoder = decoder
        self._cache = cache
        self._warn = warn
        self._fail = fail
        self._faults = 0
        self._warned_of_stopgap = False
        self._queued: deque[Work] = deque()

    @cached_property
    def _captioner(self) -> Captioner:
        return self._load()

    @property
    def _is_stopgap(self) -> bool:
        return getattr(self._captioner, "is_stopgap", False)

    def caption(self, tasks: Iterable[Task]) -> list[Result]:
        [results] = self.caption_all([tasks])
        return results

    def caption_all(self, batches: Iterable[Iterable[Task]]) -> Generator[list[Result], None, None]:
        """A batch that is being encoded in the background is finished only once the next is queued behind it."""
        held: list[list[Work]] = []
        try:
            for tasks in batches:
                batch = self.encode(self.decode(self.look_up(tasks)))
                held.append(batch)
                while len(held) > any(work.encoding for work in batch):
                    yield self._finish(held.pop(0))
            yield from map(self._finish, held)
        finally:
            self._keep_encoded()

    def _keep_encoded(self) -> None:
        """After an interruption, what is encoded goes to the cache, and the rest is called off."""
        pending = [(work, work.encoding) for work in self._queued if work.encoding and not work.encoding.cancel()]
        for work, future in pending:
            if future.done() and not future.exception():
                self._keep_vectors(work, future.result())

    def _finish(self, batch: list[Work]) -> list[Result]:
        for work in batch:
            if work.encoding:
                self._guarded(self._encode, [work])
                self._queued.popleft()
        return [work.result for work in self.restyle(self.describe(_alive(batch)))]

    def look_up(self, tasks: Iterable[Task]) -> list[Work]:
        batch = []
        for task in tasks:
            try:
                read_as, content = signature(task.found.path), self._cache.content(task.found.path)
            except OSError as error:
                self._fail(task.found, MediaError(f"can't be read ({error.strerror})", permanent=False))
                continue
            work = Work(task, Result(task.found, content), read_as)
            if described := self._cache.description(content):
                work.kind, work.description = described
            elif encoded := self._cache.vectors(content):
                work.kind, work.vectors = encoded
            if work.lacks_thumbnail:
                work.result.thumbnail = self._cache.thumbnail(content)
            batch.append(work)
        return batch

    def decode(self, batch: list[Work]) -> Iterator[Work]:
        """Lazily, so that the next files are decoded while this one is encoded."""
        wanted = [work.is_unseen or work.lacks_thumbnail for work in batch]
        paths = [work.task.found.path for work, decoding in zip(batch, wanted, strict=True) if decoding]
        decoded = self._decoder.decode_all(paths)
        for work, decoding in zip(batch, wanted, strict=True):
            if decoding:
                self._take(work, *next(decoded))
            if not work.failed:
                yield work

    def encode(self, decoded: Iterable[Work]) -> list[Work]:
        batch = []
        for work in decoded:
            if work.is_unseen and work.media and (queue := getattr(self._captioner, "queue", None)):
                work.encoding = queue.put(work.media.frames)
                self._queued.append(work)
            elif work.is_unseen:
                self._guarded(self._encode, [work])
            work.media = None
            batch.append(work)
        return _alive(batch)

    def describe(self, batch: list[Work]) -> list[Work]:
        self._guarded(self._describe, [work for work in batch if work.description is None])
        return _alive(batch)

    def restyle(self, batch: list[Work]) -> list[Work]:
        for style in self._request.voices:
            wanting = [work for work in _alive(batch) if style in work.task.styles]
            self._guarded(partial(self._restyle, style), wanting)
        if batch := _alive(batch):
            self._faults = 0
        return batch

    def _take(self, work: Work, path: str, media: Media | MediaError) -> None:
        try:
            unchanged = signature(path) == work.read_as
        except OSError:
            unchanged = False
        if not unchanged:
            return self._drop(work, MediaError("it changed while it was being read", permanent=False))
        if isinstance(media, MediaError):
            return self._drop(work, media)
        work.kind, work.media = media.kind, media
        for warning in media.warnings:
            self._warn(f"{path}: {warning}")
        if work.lacks_thumbnail:
            from engine.outputs.gallery import thumbnail

            work.result.thumbnail = thumbnail(media.frames[len(media.frames) // 2], media.aspect)
            self._cache.put_thumbnail(work.result.content, work.result.thumbnail)
        return None

    def _encode(self, batch: Sequence[Work]) -> None:
        for work in batch:
            if work.encoding:
                work.vectors = work.encoding.result()
            else:
                assert work.media
                work.vectors = self._captioner.encode(work.media.frames)
            self._keep_vectors(work, work.vectors)

    def _keep_vectors(self, work: Work, vectors: np.ndarray) -> None:
        if not self._is_stopgap:
            self._cache.put_vectors(work.result.content, work.kind, vectors)

    def _describe(self, batch: Sequence[Work]) -> None:
        clips = [work.vectors for work in batch if work.vectors is not None]
        for work, description in zip(batch, self._captioner.describe(clips), strict=True):
            work.description, work.result.is_stopgap = description, self._is_stopgap
            if not self._is_stopgap:
                self._cache.put_description(work.result.content, work.kind, description)

    def _restyle(self, style: str, batch: Sequence[Work]) -> None:
        request, descriptions = self._request, [work.description for work in batch if work.description]
        plains = [description.plain for description in descriptions]
        captions = self._captioner.restyle(plains, request.voices[style], request.wording)
        lacks_mimic = getattr(self._captioner, "lacks_mimic", False)
        if (lacks_mimic or self._is_stopgap) and not self._warned_of_stopgap:
            self._warned_of_stopgap = True
            self._warn(STOPGAP)
        for work, description, styled in zip(batch, descriptions, captions, strict=True):
            work.result.is_stopgap |= lacks_mimic
            if one_line(styled.caption):
                name = as_unicode(work.task.found.path)
                work.result.rows[style] = make_row(style, description, styled, request.affixes, name, work.kind)
            else:
                self._drop(work, MediaError("no caption is left within --max-words and --avoid", permanent=False))

    def _guarded(self, step: Callable[[Sequence[Work]], None], batch: Sequence[Work]) -> None:
        """One file that trips the model must not hold up the library every night; a broken model must stop the run."""
        if not batch:
            return
        _ = self._captioner  # a failure to load is no file's fault
        try:
            step(batch)
        except StylecapError:
            raise
        except Exception as error:
            if len(batch) > 1:
                for work in batch:
                    self._guarded(step, _alive([work]))
                return
            self._faults += 1
            if self._faults > MAX_FAULTS_IN_A_ROW:
                raise
            self._drop(batch[0], MediaError(f"captioning failed ({type(error).__name__}: {error})", permanent=False))

    def _drop(self, work: Work, error: MediaError) -> None:
        work.failed = True
        self._fail(work.task.found, error)


def _alive(batch: Iterable[Work]) -> list[Work]:
    return [work for work in batch if not work.failed]
