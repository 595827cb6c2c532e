"""A profile's file: its format version and its examples. It holds nothing that a model made, so it outlives any."""

import json
from collections.abc import Sequence
from typing import Any

from engine.errors import UsageError

FORMAT = "stylecap-profile"
FORMAT_VERSION = 1


def profile_text(examples: Sequence[str]) -> str:
    profile = {"format": FORMAT, "format_version": FORMAT_VERSION, "examples": list(examples)}
    return json.dumps(profile, ensure_ascii=False, indent=2) + "\n"


def is_profile(value: Any) -> bool:
    return isinstance(value, dict) and value.get("format") == FORMAT


def profile_examples(profile: dict[str, Any]) -> list[str]:
    version, examples = profile.get("format_version"), profile.get("examples")
    if not isinstance(version, int):
        raise UsageError('the profile is damaged: "format_version" must be a whole number.')
    if version > FORMAT_VERSION:
        raise UsageError(f"the profile was saved by a newer stylecap (format {version}). Upgrade stylecap to use it.")
    if not isinstance(examples, list) or not all(isinstance(example, str) for example in examples):
        raise UsageError('the profile is damaged: "examples" must be a list of sentences.')
    return examples
