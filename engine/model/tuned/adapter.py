"""What tuning changed in a language model: two files that a weights folder may hold for each role. Imports no numpy."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from engine.atomic import write_atomic
from engine.errors import ModelError
from engine.model.bundle import BaseModel, damaged, verified

FORMAT_VERSION = 1

Role = Literal["mimic", "witness"]


def files_of(folder: Path, role: Role) -> tuple[Path, Path]:
    """The manifest and the changes."""
    return folder / f"{role}.json", folder / f"{role}-changes.safetensors"


@dataclass(frozen=True)
class Adapter:
    folder: Path
    role: Role
    base: BaseModel
    checksum: str

    @classmethod
    def find(cls, folder: Path, role: Role) -> "Adapter | None":
        path, _ = files_of(folder, role)
        if not path.exists():
            return None
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise ModelError(f"The {role} in {folder} was made by a newer stylecap. Upgrade stylecap to use it.")
            return cls(folder, role, BaseModel(**manifest["base"]), manifest["checksum"])
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(path) from error

    @classmethod
    def all_in(cls, folder: Path) -> "list[Adapter]":
        return [adapter for role in get_args(Role) if (adapter := cls.find(folder, role))]

    def changes_file(self) -> Path:
        """Once its checksum is known to match."""
        _, path = files_of(self.folder, self.role)
        return verified(path, self.checksum)

    def copy_to(self, folder: Path) -> None:
        for path in (self.changes_file(), files_of(self.folder, self.role)[0]):
            write_atomic(folder / path.name, path.read_bytes())
