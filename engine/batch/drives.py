"""Telling a drive that is not mounted from photos that were deleted."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from engine.batch.ledger import Ledger
from engine.batch.request import Request
from engine.errors import UsageError
from engine.media.find import Listing, find_media


def is_below(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def guard_folders(
    request: Request, listing: Listing, folders: set[str], ledger: Ledger, has_rows: Callable[[str], bool]
) -> None:
    """Refuse a folder that had media and is now empty, and remember those that have some: `folders`, by real path."""
    known = ledger.folders()
    roots = {os.path.realpath(path): path for path in request.paths if Path(path).is_dir()}
    filled = {root: path for root, path in roots.items() if _has_media(path, listing, request)}
    emptied = [root for root, path in roots.items() if root not in filled and (root in known or has_rows(path))]
    emptied += [
        folder
        for folder, mounted in known.items()
        if mounted and any(is_below(folder, root) for root in filled) and _is_bare(folder)
    ]
    if emptied and not request.overwrite:
        raise UsageError(
            f"{roots.get(emptied[0], emptied[0])} had photos or videos and is now empty. Is its drive mounted? "
            "If they are gone for good, run once with --overwrite, which also starts any -o file afresh."
        )
    if not request.dry_run:
        seen = dict.fromkeys(filled, False) | dict.fromkeys(_mount_points(folders), True)
        if seen.items() - known.items() or emptied:
            ledger.note_folders(seen, forget=emptied)


def absent_drives(ledger: Ledger) -> list[str]:
    """Folders whose files may only seem to be gone."""
    return [
        folder
        for folder, mounted in ledger.folders().items()
        if _is_bare(folder) or (mounted and not os.path.lexists(folder))
    ]


def _has_media(path: str, listing: Listing, request: Request) -> bool:
    """Whatever the filters. A folder that can't be read is reported as that, not as empty."""
    start = os.path.join(path, "")  # noqa: PTH118
    first = bisect_left(listing.files, start, key=lambda found: found.path)
    if first < len(listing.files) and listing.files[first].path.startswith(start):
        return True
    if request.include or request.exclude or len(request.paths) > 1:
        listing = find_media([path])
    return bool(listing.files or listing.failures)


def _is_bare(folder: str) -> bool:
    try:
        with os.scandir(folder) as entries:
            return all(entry.name.startswith(".") for entry in entries)
    except OSError:
        return False


def _mount_points(folders: Iterable[str]) -> Sequence[str]:
    above = {str(parent) for folder in folders for parent in (Path(folder), *Path(folder).parents)}
    return [folder for folder in above if os.path.ismount(folder)]
