"""Working out what a run has to do, without opening a picture that has not changed."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from engine.batch.destination import Destination
from engine.batch.ledger import Ledger
from engine.batch.report import Failure
from engine.errors import MediaError
from engine.media.find import Found

Need = tuple[Destination | None, str]  # where a style's caption goes; None is the caller alone


class Task(NamedTuple):
    """A job without its destinations, so that another machine can do it."""

    found: Found
    styles: frozenset[str]
    wants_thumbnail: bool


class Job(NamedTuple):
    found: Found
    needs: tuple[Need, ...]

    @property
    def task(self) -> Task:
        styles = frozenset(style for _, style in self.needs)
        return Task(self.found, styles, any(place and place.wants_thumbnails for place, _ in self.needs))


class BadFiles:
    """Files that could not be decoded. They are reported once, and left alone until they change."""

    def __init__(self, ledger: Ledger, retry: bool) -> None:
        self._ledger = ledger
        self._retry = retry
        self._known = ledger.bad_files()
        self._sizes = {found.size for found in self._known}
        self._new: dict[Found, str] = {}
        self._recovered: list[Found] = []

    def cause(self, found: Found) -> str | None:
        if self._retry or found.size not in self._sizes:
            return None
        return self._known.get(_real(found))

    def add(self, found: Found, cause: str) -> None:
        self._new[_real(found)] = cause

    def clear(self, found: Found) -> None:
        if found.size in self._sizes and _real(found) in self._known:
            self._recovered.append(_real(found))

    def remember(self) -> None:
        """Only a run that reaches its end may call this, since only its exit code has told anyone."""
        self._ledger.note_bad_files(self._new, self._recovered)


def _real(found: Found) -> Found:
    return found._replace(path=os.path.realpath(found.path))


def plan(
    files: Sequence[Found],
    styles: Sequence[str],
    destinations: Sequence[Destination],
    bad_files: BadFiles,
    fail: Callable[[Failure], None],
) -> list[Job]:
    """The files that need a caption, in path order. Without destinations, that is all of them."""
    shared: dict[tuple[Need, ...], tuple[Need, ...]] = {}  # nearly all files have the same needs: keep one copy
    needs: dict[Found, tuple[Need, ...]] = {}
    failures: dict[Found, str] = {}
    if not destinations:
        needs = dict.fromkeys(files, tuple((None, style) for style in styles))
    for destination in destinations:
        for found, wanted in destination.survey(files):
            if isinstance(wanted, MediaError):
                failures.setdefault(found, str(wanted))
            else:
                so_far = (*needs.get(found, ()), (destination, wanted))
                needs[found] = shared.setdefault(so_far, so_far)

    jobs = []
    for found in sorted(needs.keys() | failures.keys()):
        if cause := bad_files.cause(found):
            fail(Failure(found.path, cause, known=True))
        elif found in failures:
            fail(Failure(found.path, failures[found]))
        else:
            jobs.append(Job(found, needs[found]))
    return jobs
