"""Blends of styles, typed as `a:0.7+b:0.3`."""

import re
from collections.abc import Sequence

from engine.errors import UsageError
from engine.values import Style

MOST_PARTS = 4
_PART = re.compile(r"\s*(.+?):\s*(-?(?:\d+[.,]?\d*|[.,]\d+))\s*(?:\+|$)")


def blend_parts(spec: str) -> list[tuple[str, float]]:
    """Each part's style and weight, or nothing if `spec` is no blend."""
    matches = list(_PART.finditer(spec))
    if len(matches) < 2 or "".join(match[0] for match in matches) != spec:
        return []
    parts = [(match[1], float(match[2].replace(",", "."))) for match in matches]
    if len(parts) > MOST_PARTS or any(weight <= 0 for _, weight in parts):
        raise UsageError(f"'{spec}': a blend has at most {MOST_PARTS} styles, each with a weight above 0.")
    return parts


def blended(parts: Sequence[tuple[Style, float]]) -> Style:
    total = sum(weight for _, weight in parts)
    name = "+".join(f"{style.name}:{weight:g}" for style, weight in parts)
    examples = tuple(example for style, _ in parts for example in style.examples)
    return Style(name, examples, tuple((style, weight / total) for style, weight in parts))
