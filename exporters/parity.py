"""How closely a graph, run as the product runs it, agrees with PyTorch: the lowest cosine over some fixed inputs."""

from pathlib import Path
from typing import cast

import numpy as np
import torch
from PIL import Image
from transformers import AutoTokenizer, Idefics3Model, SiglipTextModel, SiglipVisionModel

from engine.model.describer_names import EYE_SIZE
from engine.model.encoder import ImageEncoder, OnnxProjector, TextEncoder
from engine.model.projector import Projector
from engine.values import Runtime
from exporters.eye import shrunk

SENTENCES = ("A dog runs along the beach.", "two women laughing in a café at night", "saxophone")
FRAME_COUNTS = (1, 8, 20)


def lowest_cosine(ours: np.ndarray, theirs: np.ndarray) -> float:
    ours, theirs = (rows / np.linalg.norm(rows, axis=-1, keepdims=True) for rows in (ours, theirs))
    return float((ours * theirs).sum(axis=-1).min())


@torch.inference_mode()
def image_parity(graph: Path, folder: Path, runtime: Runtime) -> float:
    tower = SiglipVisionModel.from_pretrained(folder, dtype=torch.float32)
    frames = made_up_frames(cast(int, tower.config.image_size))
    expected = tower(torch.from_numpy(frames).permute(0, 3, 1, 2) / 127.5 - 1).pooler_output.numpy()
    del tower
    return lowest_cosine(ImageEncoder(graph, runtime)(frames), expected)


@torch.inference_mode()
def eye_parity(graph: Path, folder: Path, runtime: Runtime) -> float:
    model = Idefics3Model.from_pretrained(folder, dtype=torch.float32)
    del model.text_model
    tower, frames = model.vision_model, made_up_frames(EYE_SIZE)
    patches = tower.embeddings.patch_embedding(torch.from_numpy(frames).permute(0, 3, 1, 2) / 127.5 - 1)
    positions = shrunk(tower.embeddings.position_embedding.weight.numpy(force=True), patches.shape[-1])
    states = tower.encoder(patches.flatten(2).mT + torch.from_numpy(positions)).last_hidden_state
    expected = model.connector(tower.post_layernorm(states)).flatten(1).numpy()
    del model, tower
    return lowest_cosine(ImageEncoder(graph, runtime)(frames), expected)


@torch.inference_mode()
def text_parity(graph: Path, folder: Path, runtime: Runtime) -> float:
    tower = SiglipTextModel.from_pretrained(folder, dtype=torch.float32)
    tokens = AutoTokenizer.from_pretrained(folder)(
        [sentence.lower() for sentence in SENTENCES],
        padding="max_length",
        max_length=tower.config.max_position_embeddings,
        return_tensors="pt",
    )
    expected = tower(tokens.input_ids).pooler_output.numpy()
    del tower
    return lowest_cosine(TextEncoder(graph, runtime)(SENTENCES), expected)


@torch.inference_mode()
def projector_parity(graph: Path, projector: Projector, runtime: Runtime) -> float:
    exported = OnnxProjector(graph, runtime)
    generator = torch.Generator().manual_seed(0)
    clips = [torch.randn(count, len(projector.centre), generator=generator) for count in FRAME_COUNTS]
    clips = [torch.nn.functional.normalize(clip, dim=-1) for clip in clips]
    return min(lowest_cosine(exported(clip.numpy()), projector(clip[None])[0].numpy()) for clip in clips)


def made_up_frames(size: int) -> np.ndarray:
    """A fractal, for edges and detail, and soft patches of colour."""
    fractal = Image.effect_mandelbrot((size, size), (-2, -1.25, 0.5, 1.25), 40).convert("RGB")
    patches = Image.fromarray(np.random.default_rng(0).integers(0, 256, (14, 14, 3), np.uint8))
    return np.stack([np.asarray(fractal), np.asarray(patches.resize((size, size), Image.Resampling.BICUBIC))])
