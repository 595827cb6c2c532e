"""Captioning a library: find, plan, decode, encode, describe, restyle, write."""

# ruff: noqa: PTH112, PTH120

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress

from engine.batch.cache import Cache
from engine.batch.destination import Bookkeeper, Result
from engine.batch.drives import absent_drives, guard_folders
from engine.batch.ledger import Ledger
from engine.batch.locks import Claim, claimed
from engine.batch.plan import BadFiles, Job, plan
from engine.batch.ray_run import RayRun, check_ray
from engine.batch.report import Failure, InOrder, Listener, Summary, check_errors_file, write_errors
from engine.batch.request import LoadCaptioner, Request
from engine.batch.sidecars import Sidecars
from engine.batch.steps import Steps
from engine.batch.table import Table
from engine.errors import MediaError, StylecapError
from engine.media.find import Found, Listing, find_media
from engine.media.isolation import Decoder
from engine.model.device import BATCH_SIZES
from engine.outputs.replacing import remove_leftover
from engine.outputs.rows import Row


def caption_library(request: Request, load: LoadCaptioner, listener: Listener) -> Summary:
    """Do what is new. However this ends, what was finished is kept and the same request goes on from there."""
    if request.ray is not None:
        check_ray(request.ray)
    with ExitStack() as stack:
        run = _Run(request, listener, stack)
        files = run.find()
        jobs = run.plan(files)
        if request.dry_run:
            run.summary.to_do = [job.found.path for job in jobs]
            return run.summary
        with run.saving_on_the_way_out(jobs), listener.progress(len(jobs)) as advance:
            size = request.batch_size or BATCH_SIZES[request.device() if jobs and request.ray is None else "cpu"]
            batches = [jobs[start : start + size] for start in range(0, len(jobs), size)]
            for number, results in run.caption(batches, load):
                run.write(number, batches[number], results)
                advance(len(batches[number]))
        return run.summary


class _Run:
    def __init__(self, request: Request, listener: Listener, stack: ExitStack) -> None:
        self._request, self._listener, self._stack = request, listener, stack
        ledger = stack.enter_context(closing(Ledger(listener.warn, essential=request.writes_files)))
        self._cache = stack.enter_context(closing(Cache(request.cache_keys, listener.warn, request.use_cache)))
        self._books = Bookkeeper(request, ledger, self._cache)
        self._tables = [Table(path, self._books) for path in {path.resolve(): path for path in request.tables}.values()]
        self._bad_files = BadFiles(ledger, request.retry_failed)
        self._rows = InOrder(listener.captioned)
        self.summary = Summary(kept=self._books.kept)

    def find(self) -> list[Found]:
        """This run's files, once its outputs are locked and known to be sound."""
        request = self._request
        listing = find_media(request.paths, request.include, request.exclude)
        if request.writes_files:
            self._open_outputs(listing)
        if request.errors:
            check_errors_file(request.errors)
        if not listing.files and not listing.failures:
            self._warn_of(listing.passed_over, "Not a photo, a video or a folder")
        chosen = request.shard.chooser(request.paths) if request.shard else None
        for path, cause in listing.failures:
            if not chosen or chosen(path):
                self._report(Failure(path, cause))
        files = [found for found in listing.files if chosen(found.path)] if chosen else listing.files
        self.summary.found = len(files)
        return files

    def plan(self, files: list[Found]) -> list[Job]:
        request = self._request
        if request.prune:
            absent = absent_drives(self._books.ledger)
            self.summary.pruned = sum(table.prune(absent) for table in self._tables)
        sidecars = [
            Sidecars(kind, self._books, lambda found: bool(self._bad_files.cause(found)))
            for kind in dict.fromkeys(request.sidecars)
        ]
        # Sidecars come first, because a file that fails there gets no row.
        jobs = plan(files, list(request.voices), [*sidecars, *self._tables], self._bad_files, self._report)
        self._books.flush()
        renamed = sorted({path for kind in sidecars for path in kind.renamed})
        self._warn_of(renamed, "Other pictures have the same stem, so these get sidecars with their full names")
        for table in self._tables:
            if table.path.stem == "metadata":
                outside = [job.found.path for job in jobs if table.names.name(job.found.path).startswith("../")]
                self._warn_of(outside, f"`datasets` can't load files from outside the folder of {table.path}")
        return jobs

    def caption(self, batches: list[list[Job]], load: LoadCaptioner) -> Iterator[tuple[int, list[Result]]]:
        """Each batch's number and results. A cluster finishes them in any order."""
        request, warn = self._request, self._listener.warn
        tasks = ([job.task for job in batch] for batch in batches)
        if request.ray is not None and batches:
            cluster = self._stack.enter_context(closing(RayRun(request, load, warn, self._fail)))
            return cluster.caption(tasks)
        decoder = self._stack.enter_context(Decoder(request.image_size, request.frames))
        steps = Steps(request, load, decoder, self._cache, warn, self._fail)
        return enumerate(self._stack.enter_context(closing(steps.caption_all(tasks))))

    def write(self, number: int, batch: list[Job], results: list[Result]) -> None:
        needs = dict(batch)
        rows: list[Row] = []
        for result in results:
            try:
                for destination, style in needs[result.found]:
                    if destination:
                        destination.write(result, style)
            except MediaError as error:
                self._fail(result.found, error)
            else:
                self.summary.captioned += 1
                self._bad_files.clear(result.found)
                rows += result.rows.values()
        for table in self._tables:
            table.save_if_due()
        self._rows.add(number, rows)

    def saving_on_the_way_out(self, jobs: list[Job]) -> ExitStack:
        for table in self._tables:
            remove_leftover(table.path)
            if jobs:
                table.check_writable()
        ending = ExitStack()
        ending.push(lambda failure, *_: self._salvage() if failure else self._finish())
        return ending

    def _finish(self) -> None:
        try:
            for table in self._tables:
                table.finish()
        except BaseException:
            self._salvage()
            raise
        self._books.flush()
        if self._request.errors:
            write_errors(self._request.errors, self.summary.failures)
        self._bad_files.remember()

    def _salvage(self) -> None:
        """Keep what is finished, without hiding why the run stopped."""
        for table in self._tables:
            with suppress(StylecapError):
                table.save()
        if self._request.errors and self.summary.failures:
            with suppress(StylecapError):
                write_errors(self._request.errors, self.summary.failures)

    def _open_outputs(self, listing: Listing) -> None:
        request = self._request
        folders = {os.path.realpath(folder) for folder in {os.path.dirname(found.path) for found in listing.files}}
        if not request.dry_run:
            self._stack.enter_context(claimed(_claim(request, folders)))
        for table in self._tables:
            table.open()
        guard_folders(request, listing, folders, self._books.ledger, self._has_rows_below)

    def _has_rows_below(self, folder: str) -> bool:
        return any(table.has_rows_below(folder) for table in self._tables)

    def _fail(self, found: Found, error: MediaError) -> None:
        self._report(Failure(found.path, str(error)))
        if error.permanent:
            self._bad_files.add(found, str(error))

    def _report(self, failure: Failure) -> None:
        self.summary.failures.append(failure)
        if not failure.known:
            self._listener.failed(failure)

    def _warn_of(self, paths: list[str], message: str, shown: int = 5) -> None:
        if paths:
            more = f" and {len(paths) - shown:,} more" if len(paths) > shown else ""
            self._listener.warn(f"{message}: {', '.join(paths[:shown])}{more}")


def _claim(request: Request, folders: set[str]) -> Claim:
    tables = [str(path.resolve()) for path in request.tables]
    if not request.sidecars:
        return Claim(tables, [], [])
    trees = sorted(os.path.realpath(path) for path in request.paths if os.path.isdir(path))
    if not request.shard:
        return Claim(tables, trees, sorted(folders))
    files = sorted(path for path in request.paths if not os.path.isdir(path))
    split = hashlib.sha256(ascii((trees, files, request.shard.total)).encode()).hexdigest()
    return Claim(tables, trees, sorted(folders), split, request.shard.number)
