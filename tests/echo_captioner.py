"""A captioner with known answers, to check what is built around the real one."""

import numpy as np

from engine.values import Description, Styled


class EchoCaptioner:
    """Names a clip's brightness and its number of frames. `reword(plain, style)` gives the styled caption."""

    def __init__(self, reword=lambda plain, style: f"{plain} {style.examples[0]}"):
        self.reword = reword
        self.encoded = 0

    def encode(self, frames):
        self.encoded += 1
        return frames.mean(axis=(1, 2)).astype(np.float16)

    def describe(self, clips):
        return [Description(f"Grey number {clip.mean():.0f} in {len(clip)} frames", ("grey",), 0.5) for clip in clips]

    def restyle(self, plains, style, wording):
        return [Styled(self.reword(plain, style) if style else plain, (), 0.25) for plain in plains]
