"""Caption photos and videos in your own voice, from a few example sentences.

    import stylecap

    captioner = stylecap.load()
    for result in captioner.caption("photos", style="romantic"):
        print(result.path, result.caption)

Importing this package is quick: PyTorch and the decoders are imported when they are first needed.
"""

from engine.errors import MediaError, ModelError, StylecapError, UsageError
from engine.values import Style, Styled, Wording
from stylecap.api import Caption, StyleCaptioner, load, load_style

__all__ = [
    "Caption",
    "MediaError",
    "ModelError",
    "Style",
    "StyleCaptioner",
    "StylecapError",
    "Styled",
    "UsageError",
    "Wording",
    "load",
    "load_style",
]
