"""These need the real open_clip, in an environment of its own: see docs/papers.md."""

import importlib.util

import numpy as np
import pytest

from engine.errors import ModelError
from engine.model.bundle import BaseModel
from engine.model.encoder import ImageEncoder, TextEncoder
from engine.values import Runtime
from exporters.first_use import ensure_image_encoder, ensure_text_encoder

INSTALLED = importlib.util.find_spec("open_clip") is not None
PAPERS = BaseModel("open_clip:ViT-B-32-quickgelu", "random")
CPU = Runtime("cpu")
needs_open_clip = pytest.mark.skipif(not INSTALLED, reason="open_clip is not installed")


@pytest.fixture(autouse=True)
def own_models(tmp_path, monkeypatch):
    monkeypatch.setenv("STYLECAP_MODELS", str(tmp_path))


@needs_open_clip
def test_both_towers_agree_with_open_clip():
    import open_clip
    import torch
    from PIL import Image

    torch.manual_seed(0)
    model, _, preprocess = open_clip.create_model_and_transforms("ViT-B-32-quickgelu")
    frames = np.random.default_rng(1).integers(0, 256, (3, 224, 224, 3), np.uint8)
    texts = ["A photo of a dog's 12 toys!", "crème brûlée 🍮", "long " * 100]
    with torch.no_grad():
        pictures = model.eval().encode_image(torch.stack([preprocess(Image.fromarray(f)) for f in frames]), True)
        sentences = model.encode_text(open_clip.tokenize(texts), True)
    assert np.allclose(ImageEncoder(ensure_image_encoder(PAPERS, CPU), CPU)(frames), pictures, atol=1e-4)
    assert np.allclose(TextEncoder(ensure_text_encoder(PAPERS, CPU), CPU)(texts), sentences, atol=1e-4)


@needs_open_clip
def test_an_unknown_model_is_named():
    with pytest.raises(ModelError, match="can't load ViT-Q"):
        ensure_image_encoder(BaseModel("open_clip:ViT-Q", "random"), CPU)


@pytest.mark.skipif(INSTALLED, reason="open_clip is installed")
def test_without_open_clip_the_extra_is_named():
    with pytest.raises(ModelError, match=r"stylecap\[openclip\]"):
        ensure_image_encoder(PAPERS, CPU)
