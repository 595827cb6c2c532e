"""Splitting a library between runs, the same way on every machine."""

# ruff: noqa: PTH112, PTH118

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from engine.errors import UsageError
from engine.outputs.naming import stem


class Shard(NamedTuple):
    number: int  # from 1
    total: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise UsageError(f"--shard {text}: give I/N with I from 1 to N, such as 1/4.")
        return cls(int(match[1]), int(match[2]))

    def chooser(self, arguments: Sequence[str]) -> Callable[[str], bool]:
        """Whether a path found below `arguments` is this shard's.

        Only the path below the folder counts, so it may be mounted anywhere. The extension does not count, so a RAW
        and its JPEG, which share a sidecar, stay together.
        """
        folders = sorted((os.path.join(path, "") for path in arguments if os.path.isdir(path)), key=len)

        def chosen(path: str) -> bool:
            relative = next((path[len(folder) :] for folder in folders if path.startswith(folder)), path)
            folder, name = os.path.split(os.path.normpath(relative))
            digest = hashlib.sha256(os.fsencode(f"{folder.replace(os.sep, '/')}/{stem(name)}")).digest()
            return int.from_bytes(digest[:8]) % self.total == self.number - 1

        return chosen
