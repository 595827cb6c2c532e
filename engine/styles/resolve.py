"""From what the user typed after --style to the style's examples."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from engine.errors import UsageError
from engine.outputs.rows import PLAIN
from engine.styles.blends import blend_parts, blended
from engine.styles.builtin import builtin_names, load_builtin
from engine.styles.examples import CSV_SUFFIXES, JSON_SUFFIXES, Warn, ignore, read_examples
from engine.styles.names import did_you_mean
from engine.styles.profiles import load_profile, profile_names
from engine.text_files import tidy
from engine.values import Style

PROFILE_PREFIX = "profile:"
MAX_NEIGHBOURS = 5_000
_SUFFIXES = (".txt", ".md", *CSV_SUFFIXES, *JSON_SUFFIXES)


def resolve_styles(specs: Sequence[str], column: str | None = None, warn: Warn = ignore) -> list[Style]:
    styles = [resolve_style(spec, column, warn) for spec in specs]
    first: dict[str, str] = {}
    for spec, style in zip(specs, styles, strict=True):
        if style.name == PLAIN:
            raise UsageError(f"The name '{PLAIN}' marks captions that have no style. Rename {spec}.")
        if style.name in first:
            raise UsageError(
                f"Two styles are named '{style.name}': {first[style.name]} and {spec}. Rename one, or leave it out."
            )
        first[style.name] = spec
    return styles


def resolve_style(spec: str, column: str | None = None, warn: Warn = ignore) -> Style:
    """A file, a saved profile, a built-in style, a folder or a blend of those, in that order.

    Folders come last because a folder of photos may well be called `news` or `instagram`.
    """
    name = spec.removeprefix(PROFILE_PREFIX)
    path = Path(os.path.expanduser(spec))  # noqa: PTH111 - Path.expanduser raises for an unknown user
    is_path = bool(spec) and name == spec and _may_exist(path)
    is_folder = is_path and os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises without permission
    if is_path and not is_folder:
        return Style(tidy(path.stem) or "style", read_examples(path, column, warn))
    if name in profile_names():
        return load_profile(name)
    if name in builtin_names():
        return load_builtin(name)
    if is_folder:
        return Style(tidy(path.resolve().name) or "style", read_examples(path, column, warn))
    if parts := blend_parts(spec):
        return blended([(resolve_style(part, column, warn), weight) for part, weight in parts])
    if name == PLAIN:
        raise UsageError(f"There is no style '{PLAIN}'. Leave --style out to get plain captions.")
    known = [*profile_names(), *builtin_names(), *(_neighbours(path) if name == spec else [])]
    kinds = "file, saved profile or built-in style" if name == spec else "saved profile or built-in style"
    raise UsageError(f"There is no {kinds} '{name}'.{did_you_mean(name, known)} `stylecap style list` has the names.")


def _may_exist(path: Path) -> bool:
    """A path that we may not look at counts, so that reading it names the cause."""
    try:
        path.lstat()
    except PermissionError:
        return len(path.parts) > 1
    except (OSError, ValueError):
        return False
    return True


def _neighbours(path: Path) -> list[str]:
    """The files beside a mistyped one that could hold examples."""
    try:
        with os.scandir(path.parent) as entries:
            names = [entry.name for entry in islice(entries, MAX_NEIGHBOURS)]
    except (OSError, ValueError):
        return []
    return [str(path.parent / name) for name in names if name.lower().endswith(_SUFFIXES)]
