"""The witness's eye as an ONNX graph: SmolVLM's vision tower and connector, on a smaller picture than its own."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from transformers import AutoConfig

from engine.errors import ModelError
from engine.model.describer_names import EYE_SIZE
from exporters.precision import Precision
from exporters.siglip import POSITIONS, TowerBuilder

CONNECTOR = "model.connector.modality_projection.proj.weight"


def eye_graph(folder: Path, precision: Precision) -> onnx.ModelProto:
    """uint8 RGB `frames` (batch, size, size, 3) to `tokens` (batch, tokens times the language model's width)."""
    config = _config(folder)
    graph = TowerBuilder(folder, config.vision_config, "model.vision_model.", precision)
    side, block, width = EYE_SIZE // graph.config.patch_size, config.scale_factor, graph.config.hidden_size
    x = graph.transformer(graph.patches(EYE_SIZE), {}, shrunk(graph.weight(POSITIONS), side))
    x = graph.node("Reshape", graph.norm(x, "post_layernorm"), np.array([0, side // block, block, -1, block * width]))
    x = graph.node("Reshape", graph.node("Transpose", x, perm=[0, 1, 3, 2, 4]), np.array([0, -1, block**2 * width]))
    connector = graph.tensor(CONNECTOR)
    x = graph.linear(x, connector, np.zeros(len(connector), np.float32), quantise=False)
    return graph.finish(graph.node("Flatten", x), "tokens", ["batch", glimpse_size(folder)])


def glimpse_size(folder: Path) -> int:
    config = _config(folder)
    return (EYE_SIZE // config.vision_config.patch_size // config.scale_factor) ** 2 * config.text_config.hidden_size


def _config(folder: Path) -> Any:
    config = AutoConfig.from_pretrained(folder)
    if config.model_type != "idefics3":
        raise ModelError(f"{folder} holds a {config.model_type} model, and the witness must be a SmolVLM.")
    return config


def shrunk(positions: np.ndarray, side: int) -> np.ndarray:
    """The position vectors of a square with fewer patches. Interpolating loses less than reading a corner does."""
    grid = torch.from_numpy(positions).T.unflatten(1, (math.isqrt(len(positions)), -1))
    return torch.nn.functional.interpolate(grid[None], side, mode="bilinear")[0].flatten(1).T.contiguous().numpy()
