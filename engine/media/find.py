"""Turn the paths that a user gave into a list of photos and videos. Plain strings throughout: Path objects are slow."""

# ruff: noqa: PTH114, PTH116, PTH118, PTH119, PTH120, PTH123

import os
import stat
import sys
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.errors import UsageError
from engine.media.globs import Globs
from engine.media.kinds import HEAD_BYTES, MEDIA_EXTENSIONS, extension, sniff

# Thumbnails, bins and snapshots that file servers and operating systems keep among the photos.
SYSTEM_FOLDERS = frozenset({
    "@eadir", "@recycle", "@recently-snapshot", "#recycle", "#snapshot", "$recycle.bin", "__macosx", "lost+found",
    "system volume information",
})  # fmt: skip
_ALSO_TYPESCRIPT = ("ts", "mts")
_SMALL_COPIES = ("thm", "lrv", "lrf")  # a camera's previews of the video beside them


class Found(NamedTuple):
    path: str
    size: int
    mtime_ns: int


@dataclass
class Listing:
    files: list[Found] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # path, cause
    passed_over: list[str] = field(default_factory=list)  # arguments that are neither photos, videos nor folders


def find_media(paths: Sequence[str], include: Sequence[str] = (), exclude: Sequence[str] = ()) -> Listing:
    """Every photo and video in or below `paths`, in path order. What several paths or links lead to is listed once."""
    arguments = [(path, _argument_status(path)) for path in map(os.fspath, paths)]
    walk = _Walk(Globs(include), Globs(exclude))
    clutter = _in_system_folders([path for path, _ in arguments])
    for path, status in sorted(arguments, key=lambda argument: (os.path.islink(argument[0]), argument[0])):
        if path in clutter:
            walk.listing.passed_over.append(path)
        else:
            walk.add_argument(path, status)
    walk.follow_links()
    walk.listing.files.sort()
    walk.listing.failures.sort()
    return walk.listing


def read_file_list(source: str, null: bool) -> list[str]:
    """The paths in a file, or on standard input for "-": one a line, or separated by NUL bytes."""
    try:
        if source == "-":
            data = sys.stdin.buffer.read()
        else:
            with open(source, "rb") as file:
                data = file.read()
    except OSError as error:
        raise UsageError(f"Can't read the file list {source}: {error.strerror}.") from error
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):  # what PowerShell's > writes
        data = os.fsencode(data.decode("utf-16", "replace"))
    data = data.removeprefix(b"\xef\xbb\xbf")
    if not null and b"\0" in data:
        raise UsageError(f"The file list {source} holds NUL bytes. If they separate the paths, add -0.")
    return [os.fsdecode(line) for line in (data.split(b"\0") if null else data.splitlines()) if line]


def _argument_status(path: str) -> os.stat_result:
    try:
        return os.stat(path)
    except OSError as error:
        if extension(path) in MEDIA_EXTENSIONS and os.path.islink(path):
            return os.lstat(path)  # fails alone, as it would inside a folder
        raise UsageError(f"{path}: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"{path!r} is not a possible path.") from error


def _is_system_folder(name: str) -> bool:
    return name.lower() in SYSTEM_FOLDERS or name.lower().endswith(".lrdata")


def _in_system_folders(paths: Sequence[str]) -> set[str]:
    """What `photos/*` or `find` has swept up. A system folder that all the paths lie in was asked for."""
    parts = [path.replace(os.sep, "/").split("/") for path in paths]
    shared = len(os.path.commonprefix(parts))  # noqa: RUF071 - of lists, so name by name
    return {path for path, names in zip(paths, parts, strict=True) if any(map(_is_system_folder, names[shared:]))}


def _holds(path: str, *contents: str) -> bool:
    try:
        with open(path, "rb") as file:
            return sniff(file.read(HEAD_BYTES)) in contents
    except OSError:
        return False


def _is_media(path: str, suffix: str) -> bool:
    """A media name is enough, so that a damaged photo is reported. Any other file has to prove itself."""
    if suffix in MEDIA_EXTENSIONS:
        return suffix not in _ALSO_TYPESCRIPT or not _holds(path, "text")
    return suffix not in _SMALL_COPIES and _holds(path, "photo", "tiff", "raw", "video")


class _Walk:
    """Links wait until all else is listed, so a file that can be reached both ways goes by its real name."""

    def __init__(self, include: Globs, exclude: Globs) -> None:
        self.listing = Listing()
        self._include, self._exclude = include, exclude
        self._seen: set[str] = set()  # real paths
        self._links: deque[tuple[str, str]] = deque()

    def add_argument(self, path: str, status: os.stat_result) -> None:
        name = os.path.basename(path)
        if stat.S_ISDIR(status.st_mode):
            self._add_tree(path, "")
        elif stat.S_ISLNK(status.st_mode):
            self._links.append((path, name))
        elif stat.S_ISREG(status.st_mode) and not name.startswith("._") and _is_media(path, extension(name)):
            if self._chosen(name, path):
                self._add_file(path, os.path.realpath(path), status)
        else:
            self.listing.passed_over.append(path)

    def follow_links(self) -> None:
        while self._links:
            path, relative = self._links.popleft()
            suffix = extension(os.path.basename(path))
            try:
                status = os.stat(path)
            except OSError as error:
                if suffix in MEDIA_EXTENSIONS and self._chosen(relative, path):
                    self.listing.failures.append((path, f"the link is broken ({error.strerror})"))
                continue
            real = os.path.realpath(path)
            if stat.S_ISDIR(status.st_mode):
                leads_up = os.path.join(os.path.realpath(os.path.dirname(path)), "").startswith(os.path.join(real, ""))
                if not leads_up and self._enters(relative, path):
                    self._add_tree(path, relative + "/")
            elif stat.S_ISREG(status.st_mode) and self._wanted(relative, path, suffix):
                self._add_file(path, real, status)

    def _add_tree(self, root: str, prefix: str) -> None:
        folders = [(root, prefix)]
        while folders:
            folder, prefix = folders.pop()
            real = os.path.join(os.path.realpath(folder), "")
            if real in self._seen:
                continue
            self._seen.add(real)
            try:
                with os.scandir(folder) as scan:
                    entries = sorted((entry for entry in scan if entry.name[0] != "."), key=lambda entry: entry.name)
            except OSError as error:
                self.listing.failures.append((folder, f"the folder can't be read ({error.strerror})"))
                continue
            for entry in entries:
                self._add_entry(entry, prefix + entry.name, real, folders)

    def _add_entry(self, entry: os.DirEntry, relative: str, real_folder: str, folders: list[tuple[str, str]]) -> None:
        try:
            if entry.is_symlink():
                self._links.append((entry.path, relative))
            elif entry.is_file():
                if self._wanted(relative, entry.path, extension(entry.name)):
                    self._add_file(entry.path, real_folder + entry.name, entry.stat())
            elif entry.is_dir() and self._enters(relative, entry.path):
                folders.append((entry.path, relative + "/"))
        except FileNotFoundError:
            pass  # deleted since the folder was listed
        except OSError as error:
            self.listing.failures.append((entry.path, f"can't be read ({error.strerror})"))

    def _add_file(self, path: str, real: str, status: os.stat_result) -> None:
        if real not in self._seen:
            self._seen.add(real)
            self.listing.files.append(Found(path, status.st_size, status.st_mtime_ns))

    def _wanted(self, relative: str, path: str, suffix: str) -> bool:
        """Inside a folder, files with other extensions are never opened."""
        return (not suffix or suffix in MEDIA_EXTENSIONS) and self._chosen(relative, path) and _is_media(path, suffix)

    def _chosen(self, relative: str, path: str) -> bool:
        if self._exclude and self._exclude.match(relative, path):
            return False
        return not self._include or self._include.match(relative, path)

    def _enters(self, relative: str, path: str) -> bool:
        return not _is_system_folder(os.path.basename(path)) and not self._exclude.match(relative, path)
