"""What the two PyTorch baselines share."""

from collections.abc import Callable, Sequence

import torch
from PIL import Image, ImageOps

from benchmarks.stages import batches, stage, tell
from engine.model.device import thread_count
from engine.values import Runtime


def caption_all(paths: Sequence[str], batch_size: int, caption: Callable[[list[Image.Image]], list[str]]) -> None:
    """On as many threads as stylecap takes."""
    torch.set_num_threads(thread_count(Runtime()))
    torch.manual_seed(0)
    for batch in batches(paths, batch_size):
        with stage("decode"):
            photos = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in batch]
        for text in caption(photos):
            tell(caption=text)


def paged_in(model: torch.nn.Module) -> torch.nn.Module:
    """Touch the mapped weights now: the first batch would pay for it, and be taken as typical of all."""
    for parameter in model.eval().requires_grad_(False).parameters():
        parameter.sum()
    return model
