"""The one rule for a caption that is already there, in a sidecar or in a table."""

import re
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NamedTuple


class IfExists(Enum):
    skip = "skip"
    update = "update"
    replace = "replace"
    prepend = "prepend"
    append = "append"


class Verdict(IntEnum):
    WRITE = 0
    CURRENT = 1  # ours, and what this run would write
    OUTDATED = 2  # ours, but made another way; `update` rewrites it
    THEIRS = 3  # a person wrote or edited it


class Recipe(NamedTuple):
    """Digests of all that decides a caption besides the picture."""

    asked: str  # the style's name and the options
    maker: str  # the style's examples, the weights and our version


@dataclass(frozen=True)
class Existing:
    """What is there now, and what we know of it."""

    text: str = ""
    ours: str | None = None  # the part of the text that we wrote
    edited: bool = False  # someone has built on that part
    recipe: Recipe | None = None
    picture_changed: bool = False


def judge(existing: Existing, recipe: Recipe, mode: IfExists) -> Verdict:
    if not existing.text.strip():
        return Verdict.WRITE
    joining = mode in (IfExists.prepend, IfExists.append)
    if mode is IfExists.replace and existing.text != existing.ours:
        return Verdict.WRITE
    if existing.edited:
        return Verdict.THEIRS
    if existing.ours is None:
        return Verdict.WRITE if joining else Verdict.THEIRS
    if existing.picture_changed:
        return Verdict.WRITE
    if existing.recipe == recipe:
        return Verdict.CURRENT
    asked_anew = existing.recipe is not None and existing.recipe.asked != recipe.asked
    if mode in (IfExists.update, IfExists.replace) or (joining and asked_anew):
        return Verdict.WRITE
    return Verdict.OUTDATED


def compose(existing: Existing, caption: str, mode: IfExists) -> tuple[str, str]:
    """The text to write where `judge` said so, and the part of it that is ours."""
    text = existing.text.strip()
    if not text or mode is IfExists.replace:
        return caption, caption
    if existing.ours:
        ours_leads = text.startswith(existing.ours) and not (mode is IfExists.append and text.endswith(existing.ours))
        before, _, after = text.partition(existing.ours) if ours_leads else text.rpartition(existing.ours)
        return before + caption + after, caption
    if holds(text, caption):
        return text, ""
    return (f"{caption} {text}" if mode is IfExists.prepend else f"{text} {caption}"), caption


def holds(text: str, part: str) -> bool:
    """Whether `part` is in `text` as whole words."""
    return part in text and re.search(rf"(?<!\w){re.escape(part)}(?!\w)", text) is not None
