"""One self-contained page for reviewing a run. Its rows and thumbnails are JSON inside it, so they can be read back."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

_THUMBNAIL_SIDE = 224
_MOST_ASPECT = 4.0
_MARK = b'<meta name="generator" content="stylecap gallery 1">'


def thumbnail(frame: np.ndarray, aspect: float) -> bytes:
    """A small WebP of a squashed frame, back in its own shape."""
    from PIL import Image  # here, so that a run with nothing to do needn't load it

    aspect = min(max(aspect, 1 / _MOST_ASPECT), _MOST_ASPECT)
    shape = (round(_THUMBNAIL_SIDE * min(aspect, 1)), round(_THUMBNAIL_SIDE / max(aspect, 1)))
    data = io.BytesIO()
    Image.fromarray(frame).resize(shape, Image.Resampling.BICUBIC).save(data, "WEBP", quality=65, method=2)
    return data.getvalue()


def render_gallery(rows: Sequence[Mapping], thumbnails: Mapping[str, bytes]) -> bytes:
    """The page. `thumbnails` is keyed by `file_name`; those without a row are left out."""
    import jinja2

    names = dict.fromkeys(row.get("file_name") for row in rows)
    pictures = [[name, base64.b64encode(thumbnails[name]).decode()] for name in names if name and name in thumbnails]
    page, script, style = (_template(f"gallery.{suffix}") for suffix in ("html", "js", "css"))
    template = jinja2.Template(page, autoescape=True, keep_trailing_newline=True)
    return template.render(
        rows=_json([{field: _finite(value) for field, value in row.items()} for row in rows]),
        thumbnails=_json(pictures),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=style,
    ).encode()


def read_gallery(data: bytes) -> tuple[list[dict], dict[str, bytes]] | None:
    """The rows and thumbnails of a page that `render_gallery` made; None for anything else, or a damaged one."""
    if _MARK not in data[:1024]:
        return None
    try:
        rows = _embedded(data, b"rows")
        thumbnails = {name: base64.b64decode(text, validate=True) for name, text in _embedded(data, b"thumbnails")}
    except (ValueError, TypeError, RecursionError):
        return None
    return (rows, thumbnails) if all(isinstance(row, dict) for row in rows) else None


def _template(name: str) -> str:
    return (files("engine.outputs") / "templates" / name).read_text(encoding="utf-8")


def _finite(value: object) -> object:
    """Browsers refuse JSON that holds NaN."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json(items: list) -> str:
    """ASCII, which carries even names that aren't UTF-8, and with no "<" that could end the element around it."""
    return ("[\n" + ",\n".join(map(json.dumps, items)) + "\n]").replace("<", "\\u003c")


def _embedded(data: bytes, name: bytes) -> list:
    found = re.search(b'<script type="application/json" id="%b">([^<]*)</script>' % name, data)
    items = json.loads(found[1]) if found else None
    if not isinstance(items, list):
        raise ValueError("the page has lost its data")
    return items
