"""One kind of sidecar beside every picture."""

# ruff: noqa: PTH118

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from engine.batch.destination import Bookkeeper, Result
from engine.batch.ledger import Slot
from engine.batch.report import unwritable
from engine.errors import MediaError, OutputError, StylecapError
from engine.media.find import Found
from engine.media.kinds import is_raw_name
from engine.outputs.existing import Existing, compose
from engine.outputs.naming import Naming, Stems
from engine.outputs.replacing import ATTEMPTS, ChangedMeanwhile, check_writable, is_disk_full, replacing, signature
from engine.outputs.sidecar_files import SidecarKind, read_sidecar, sidecar_format


class _Folder(NamedTuple):
    real: str
    stems: Stems | None  # None: every sidecar has the full name


class Sidecars:
    wants_thumbnails = False

    def __init__(self, kind: SidecarKind, books: Bookkeeper, is_bad: Callable[[Found], bool]) -> None:
        self._kind = kind.value
        self._format = sidecar_format(kind)
        self._books = books
        self._is_bad = is_bad
        self._style = next(iter(books.request.voices))
        self._folders: dict[str, _Folder] = {}
        self.renamed: list[str] = []  # pictures whose sidecars have full names because their stems clash

    def survey(self, files: Sequence[Found]) -> Iterator[tuple[Found, str | MediaError]]:
        by_folder: dict[str, dict[str, Found]] = defaultdict(dict)
        for found in files:
            folder, name = os.path.split(found.path)
            by_folder[folder][name] = found
        for folder, pictures in by_folder.items():
            try:
                by_stem = (self._books.request.naming or self._format.naming) is Naming.stem
                stems = Stems.in_folder(folder or ".", pictures) if by_stem else None
            except OSError as error:
                failure = MediaError(f"its folder can't be listed ({error.strerror})", permanent=False)
                yield from ((found, failure) for found in pictures.values())
            else:
                self._folders[folder] = _Folder(os.path.realpath(folder or "."), stems)
                yield from self._survey_folder(self._folders[folder], pictures)

    def write(self, result: Result, style: str) -> None:
        folder, name = os.path.split(result.found.path)
        slot, partner = self._place(self._folders[folder], name)
        try:
            for _ in range(ATTEMPTS):
                try:
                    return self._merge(result, slot, partner)
                except ChangedMeanwhile:
                    continue
            raise StylecapError("another program keeps changing it")
        except (OSError, StylecapError) as error:
            raise _failure(slot, error) from error

    def _survey_folder(self, folder: _Folder, pictures: dict[str, Found]) -> Iterator[tuple[Found, str | MediaError]]:
        books, style, start = self._books, self._style, os.path.join(folder.real, "")
        verdicts = books.ledger.verdicts(folder.real, self._kind)
        for name, found in pictures.items():
            slot, partner = self._place(folder, name)
            if partner in pictures and is_raw_name(name) and not self._is_bad(pictures[partner]):
                continue  # the JPEG is the finished picture
            if folder.stems and name in folder.stems.clashing:
                self.renamed.append(found.path)
            try:
                state = signature(start + slot.name)
                stamp = books.stamp(found, style, state)
                if books.stands(verdicts.get(slot.name), stamp):
                    continue
                existing = self._read(slot, books.content_of(found), partner)[1]
                if books.needs_caption(slot, existing, style, stamp):
                    check_writable(start + slot.name)
                    yield found, style
            except (OSError, StylecapError) as error:
                yield found, _failure(slot, error)

    def _place(self, folder: _Folder, name: str) -> tuple[Slot, str | None]:
        """The picture's sidecar, and the other picture that shares it."""
        if folder.stems is None:
            return Slot(folder.real, f"{name}.{self._kind}", self._kind), None
        return Slot(folder.real, f"{folder.stems.base(name)}.{self._kind}", self._kind), folder.stems.partners.get(name)

    def _read(self, slot: Slot, content: Callable[[], str], partner: str | None) -> tuple[bytes | None, Existing]:
        data = read_sidecar(os.path.join(slot.output, slot.name), self._format.max_bytes)
        if data is None:
            return None, Existing()
        return data, self._books.recognise(slot, self._format.read(data), content, partner)[0]

    def _merge(self, result: Result, slot: Slot, partner: str | None) -> None:
        """Judged anew, since hours may have passed since the survey."""
        books, style, path = self._books, self._style, os.path.join(slot.output, slot.name)
        state = signature(path)
        data, existing = self._read(slot, lambda: result.content, partner)
        if not books.needs_caption(slot, existing, style, books.stamp(result.found, style, state)):
            return
        row = result.rows[style]
        text, ours = compose(existing, row.caption, books.request.if_exists)
        merged = self._format.merge(data, text, ours, row.plain) if ours else data
        books.ledger.intend([(slot, books.entry(result, style, text, ours))])
        if merged is not None and merged != data:
            with replacing(path, state) as file:
                file.write(merged)
        stamp = books.stamp(result.found, style, signature(path))
        books.ledger.confirm([books.written(slot, stamp, result, ours)])


def _failure(slot: Slot, error: OSError | StylecapError) -> MediaError:
    """A full disk stops the run. Anything else costs one picture, which the next run tries again."""
    if isinstance(error, OutputError):
        raise error
    if isinstance(error, MediaError):
        return MediaError(str(error), permanent=False)
    if isinstance(error, OSError) and is_disk_full(error):
        raise unwritable(os.path.join(slot.output, slot.name), error) from error
    cause = error.strerror if isinstance(error, OSError) else str(error).rstrip(".")
    return MediaError(f"its sidecar {slot.name} can't be written: {cause}", permanent=False)
