"""The user's saved styles, one file each in the profiles folder."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from engine.atomic import write_atomic
from engine.errors import OutputError, UsageError
from engine.folders import profiles_dir
from engine.outputs.rows import PLAIN
from engine.styles.examples import read_examples
from engine.styles.limits import MAX_BYTES
from engine.styles.names import did_you_mean
from engine.styles.profile_format import profile_text
from engine.values import Style

_NAME = re.compile(r"\w(?:[\w .-]{0,58}\w)?")
_WINDOWS_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.IGNORECASE)


def profile_names() -> list[str]:
    return sorted(path.stem for path in profiles_dir().glob("*.json") if not path.name.startswith("."))


def profile_path(name: str) -> Path:
    """The file of a saved profile."""
    names = profile_names()
    if name not in names:
        raise UsageError(f"There is no saved profile '{name}'.{did_you_mean(name, names)}")
    return profiles_dir() / f"{name}.json"


def load_profile(name: str) -> Style:
    return Style(name, read_examples(profile_path(name)))


def save_profile(name: str, examples: Sequence[str], force: bool = False) -> Path:
    _check_name(name)
    # Names that differ only in case are one file on macOS and Windows.
    for taken in profile_names():
        if taken.casefold() == name.casefold() and taken != name:
            raise UsageError(f"There is already a profile '{taken}'. Use that spelling, or another name.")
        if taken == name and not force:
            raise UsageError(f"There is already a profile '{name}'. Add --force to replace it.")
    data = profile_text(examples).encode()
    if len(data) > MAX_BYTES:
        raise UsageError(f"These examples come to more than {MAX_BYTES // 10**6} MB. Keep the most typical.")
    path = profiles_dir() / f"{name}.json"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, data)
    except OSError as error:
        raise OutputError(f"Can't write {path}: {error.strerror}.") from error
    return path


def remove_profile(name: str) -> None:
    path = profile_path(name)
    try:
        path.unlink()
    except OSError as error:
        raise OutputError(f"Can't remove {path}: {error.strerror}.") from error


def _check_name(name: str) -> None:
    if name.casefold() == PLAIN or _WINDOWS_DEVICE.fullmatch(name):
        raise UsageError(f"The name '{name}' is reserved. Choose another.")
    letters = "".join("a" if unicodedata.category(character).startswith("M") else character for character in name)
    if not _NAME.fullmatch(letters):
        raise UsageError(
            f"'{name}' can't name a profile. Use up to 60 letters and digits, with spaces, dots or dashes between."
        )
