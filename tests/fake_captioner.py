"""A captioner whose words depend on the pixels, the style and the wording, and on nothing else."""

import hashlib
from collections import Counter

import numpy as np

from engine.model.bundle import MANIFEST, Architecture, BaseModel, manifest_text
from engine.values import Description, Styled


def write_weights(folder, release="1", encoder="encoder"):
    """A weights folder that holds only its manifest, which is all that a run reads before it loads the captioner."""
    architecture = Architecture(BaseModel(encoder, "0"), BaseModel("generator", "0"), image_size=16, vector_size=8)
    folder.mkdir(exist_ok=True)
    (folder / MANIFEST).write_text(manifest_text(architecture, {"weights": release}))
    return folder


def tag(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:6]


class FakeCaptioner:
    def __init__(self):
        self.calls = Counter()

    def encode(self, frames):
        self.calls["encode"] += 1
        digests = [list(hashlib.sha256(frame.tobytes()).digest()[:8]) for frame in frames]
        return np.array(digests, np.float16)

    def describe(self, clips):
        self.calls["describe"] += len(clips)
        return [
            Description(f"a view of {tag(clip.tobytes())}", ("view", "café"), (1 + float(clip[0, 0])) / 257)
            for clip in clips
        ]

    def restyle(self, plains, style, wording):
        self.calls["restyle"] += len(plains)
        ending = f", {style.examples[0]}" if style else ""
        ending += f" ({wording.seed})" if wording.seed else ""
        results = []
        for plain in plains:
            variants = tuple(plain + ending + "!" * number for number in range(wording.variants))
            results.append(Styled(variants[0], variants if len(variants) > 1 else (), 0.75))
        return results
