"""What a picture's sidecar is called, and what a table calls the picture. Plain strings: Path objects are slow."""

# ruff: noqa: PTH109, PTH118, PTH120

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum

from engine.media.kinds import extension, is_media_name, is_raw_name

_JPEG = ("jpg", "jpeg")


class Naming(StrEnum):
    stem = "stem"
    full = "full"


def stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _folded(name: str) -> str:
    """The name as macOS and Windows compare it, so that a library can be copied there."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


@dataclass
class Stems:
    """The pictures of one folder that can't simply have a sidecar named by their stem."""

    clashing: set[str] = field(default_factory=set)  # these get full names
    partners: dict[str, str] = field(default_factory=dict)  # a RAW and its JPEG, both ways: they share a sidecar

    @classmethod
    def among(cls, names: Iterable[str]) -> "Stems":
        stems = cls()
        groups: dict[str, list[str]] = defaultdict(list)
        full_names: dict[str, list[str]] = defaultdict(list)
        for name in set(names):
            groups[_folded(stem(name))].append(name)
            full_names[_folded(name)].append(name)
        for key, group in groups.items():
            # The stem of `a.jpg.png` is the full name of `a.jpg`.
            if key in full_names and full_names[key] != group:
                stems.clashing.update(group)
            elif len(group) == 2 and _is_raw_and_jpeg(*group):
                stems.partners |= {group[0]: group[1], group[1]: group[0]}
            elif len(group) > 1:
                stems.clashing.update(group)
        return stems

    @classmethod
    def in_folder(cls, folder: str, known: Iterable[str]) -> "Stems":
        """Judged on all that the folder holds, so that no filter changes a name."""
        names = set(known)
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name
                if name not in names and name[0] != "." and (is_media_name(name) or "." not in name):
                    names.update(() if entry.is_dir() else (name,))
        return cls.among(names)

    def base(self, name: str) -> str:
        """The sidecar's name without its own extension."""
        return name if name in self.clashing else stem(name)


def _is_raw_and_jpeg(one: str, other: str) -> bool:
    raw, jpeg = (one, other) if is_raw_name(one) else (other, one)
    return is_raw_name(raw) and extension(jpeg) in _JPEG and stem(raw) == stem(jpeg)


def as_unicode(path: str) -> str:
    """The name as UTF-8 reads it, whatever locale Python decoded it with."""
    return path if path.isascii() else os.fsencode(path).decode("utf-8", "surrogateescape")


class RelativeNames:
    """Names relative to a table's folder, the same by whichever link or working folder a file is reached."""

    def __init__(self, table: str) -> None:
        self._base = os.path.realpath(os.path.dirname(table) or ".")
        self._prefixes: dict[str, str] = {}

    def name(self, path: str) -> str:
        folder, name = os.path.split(path)
        return self.prefix(folder) + as_unicode(name)

    def prefix(self, folder: str) -> str:
        """What the names of the folder's files start with."""
        if folder not in self._prefixes:
            relative = as_unicode(self._relative(folder)).replace(os.sep, "/")
            self._prefixes[folder] = "" if relative == "." else relative.rstrip("/") + "/"
        return self._prefixes[folder]

    def path(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._base, os.fsdecode(name.encode("utf-8", "surrogateescape"))))

    def _relative(self, folder: str) -> str:
        # A linked folder inside the table's own keeps its name there, as `datasets` needs.
        head, below = os.path.join(os.getcwd(), folder), list[str]()
        while os.path.realpath(head) != self._base:
            head, tail = os.path.split(head.rstrip("/" + os.sep))
            if tail in ("", ".."):
                return self._from_outside(os.path.realpath(folder or "."))
            below.insert(0, tail)
        return os.path.normpath(os.path.join(".", *below))

    def _from_outside(self, real: str) -> str:
        try:
            return os.path.relpath(real, self._base)
        except ValueError:  # another Windows drive
            return real
