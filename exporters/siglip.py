"""SigLIP's two towers as ONNX graphs, written straight from the checkpoint.

Tracing the PyTorch model would hold several copies of its weights and leave the attention unfused. This reads one
tensor at a time; exporters.parity holds the result to PyTorch's.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from safetensors import safe_open
from tokenizers import Tokenizer
from transformers import AutoConfig

from engine.errors import ModelError
from engine.model.encoder import TOKENIZER_KEY
from exporters.builder import FUSED, GraphBuilder
from exporters.merging import Merger
from exporters.precision import Precision

POSITIONS = "embeddings.position_embedding.weight"
FAST_MERGES = {5: 0.25, 7: 0.33, 9: 0.4}  # earlier merges save more, but cost far more truth


class TowerBuilder(GraphBuilder):
    """The layers that all the towers share. Names are those of the checkpoint, below `prefix`."""

    def __init__(self, folder: Path, config: Any, prefix: str, precision: Precision) -> None:
        super().__init__(prefix.rstrip("."), precision)
        self.config, self._prefix = config, prefix
        self._files: dict[str, Path] = {}
        for path in sorted(folder.glob("*.safetensors")):
            with safe_open(path, "pt") as file:
                self._files |= dict.fromkeys(file.keys(), path)
        self.merger = Merger(self, *self.weight(POSITIONS).shape)

    def weight(self, name: str) -> np.ndarray:
        return self.tensor(self._prefix + name)

    def tensor(self, whole_name: str) -> np.ndarray:
        with safe_open(self._files[whole_name], "pt") as file:
            return file.get_tensor(whole_name).float().numpy()

    def patches(self, size: int) -> str:
        """The graph's input, uint8 RGB `frames` (batch, size, size, 3), embedded as (batch, patches, width)."""
        x = self.node("Cast", self.input("frames", np.uint8, ["batch", size, size, 3]), to=onnx.TensorProto.FLOAT)
        x = self.node("Sub", self.node("Div", x, np.array(127.5, np.float32)), np.array(1, np.float32))
        kernel, bias = (self.weight(f"embeddings.patch_embedding.{part}") for part in ("weight", "bias"))
        strides = [self.config.patch_size] * 2
        x = self.node("Conv", self.node("Transpose", x, perm=[0, 3, 1, 2]), kernel, bias, strides=strides)
        return self.node("Transpose", self.node("Reshape", x, np.array([0, len(bias), -1])), perm=[0, 2, 1])

    def dense(self, x: str, *names: str, quantise: bool = True) -> str:
        """One product for all the linear layers named, their outputs side by side."""
        weight, bias = (
            np.concatenate([self.weight(f"{name}.{part}") for name in names]) for part in ("weight", "bias")
        )
        return self.linear(x, weight, bias, quantise)

    def norm(self, x: str, name: str) -> str:
        scale, shift = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.node("LayerNormalization", x, scale, shift, epsilon=self.config.layer_norm_eps)

    def attend(self, query: str, key: str, value: str, bias: str | None = None) -> str:
        heads, optional = self.config.num_attention_heads, ("", "", bias) if bias else ()
        return self.node("MultiHeadAttention", query, key, value, *optional, num_heads=heads, domain=FUSED)

    def feed_forward(self, x: str, name: str, quantise: bool = True) -> str:
        hidden = self.node("FastGelu", self.dense(x, f"{name}.fc1", quantise=quantise), domain=FUSED)
        if not quantise or self._prefix == "text_model.":  # a text is encoded once, so there accuracy comes first
            return self.dense(hidden, f"{name}.fc2", quantise=False)
        return self.linear_by_rows(hidden, self.weight(f"{name}.fc2.weight"), self.weight(f"{name}.fc2.bias"))

    def transformer(self, x: str, merges: Mapping[int, float], positions: np.ndarray | None = None) -> str:
        """`merges` gives, by layer, the share of the tokens that is merged away after its attention."""
        merger = self.merger
        x = self.node("Add", x, self.weight(POSITIONS) if positions is None else positions)
        for index in range(self.config.num_hidden_layers):
            layer = f"encoder.layers.{index}"
            projections = (f"{layer}.self_attn.{part}_proj" for part in "qkv")
            qkv = self.dense(self.norm(x, f"{layer}.layer_norm1"), *projections)
            query, key, value = self.nodes("Split", 3, qkv, axis=-1, num_outputs=3)
            attended = self.attend(query, key, value, merger.attention_bias(merger.tokens))
            x = self.node("Add", x, self.dense(attended, f"{layer}.self_attn.out_proj"))
            if count := int(merges.get(index, 0) * merger.tokens):
                x = merger.merge(x, key, count)
            x = self.node("Add", x, self.feed_forward(self.norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp"))
        return x  # (batch, tokens, width)

    def unit_vectors(self, x: str, size: int) -> onnx.ModelProto:
        unit = self.node("Div", x, self.node("ReduceL2", x, np.array([-1])))
        return self.finish(unit, "vectors", ["batch", size])


def image_graph(folder: Path, precision: Precision, fast: bool = False) -> onnx.ModelProto:
    """uint8 RGB `frames` (batch, size, size, 3) to unit `vectors` (batch, width)."""
    graph = _tower(folder, "vision", precision)
    x = graph.transformer(graph.patches(graph.config.image_size), FAST_MERGES if fast else {})
    return graph.unit_vectors(_pooling_head(graph, graph.norm(x, "post_layernorm")), graph.config.hidden_size)


def _pooling_head(graph: TowerBuilder, x: str) -> str:
    """A learnt probe attends to the patches. All of it stays in float."""
    weights, biases = (np.split(graph.weight(f"head.attention.in_proj_{part}"), 3) for part in ("weight", "bias"))
    probe = graph.weight("head.probe") @ weights[0].T + biases[0]
    query = graph.node("Expand", probe, graph.node("Concat", graph.node("Shape", x, end=1), np.array([1, 1]), axis=0))
    key, value = (graph.linear(x, weights[index], biases[index], quantise=False) for index in (1, 2))
    x = graph.dense(
        graph.attend(query, key, value, graph.merger.attention_bias(1)), "head.attention.out_proj", quantise=False
    )
    x = graph.node("Add", x, graph.feed_forward(graph.norm(x, "head.layernorm"), "head.mlp", quantise=False))
    return graph.node("Squeeze", x, np.array([1]))


def text_graph(folder: Path, precision: Precision) -> onnx.ModelProto:
    """Padded `tokens` (batch, 64) to unit `vectors`. SigLIP attends to the padding, and pools the last token."""
    graph = _tower(folder, "text", precision)
    length = graph.config.max_position_embeddings
    tokens = graph.input("tokens", np.int64, ["batch", length])
    x = graph.transformer(graph.node("Gather", graph.weight("embeddings.token_embedding.weight"), tokens), {})
    x = graph.norm(graph.node("Gather", x, np.array(length - 1), axis=1), "final_layer_norm")
    model = graph.unit_vectors(graph.dense(x, "head", quantise=False), len(graph.weight("head.bias")))
    model.metadata_props.add(key=TOKENIZER_KEY, value=_padding_tokenizer(folder, length).to_str())
    return model


def _padding_tokenizer(folder: Path, length: int) -> Tokenizer:
    tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
    pad = json.loads((folder / "tokenizer_config.json").read_bytes())["pad_token"]
    tokenizer.enable_padding(length=length, pad_token=pad, pad_id=tokenizer.token_to_id(pad))
    tokenizer.enable_truncation(length)
    return tokenizer


def _tower(folder: Path, tower: str, precision: Precision) -> TowerBuilder:
    config = AutoConfig.from_pretrained(folder)
    if config.model_type != "siglip":
        raise ModelError(f"{folder} holds a {config.model_type} model, and the encoder must be SigLIP or open_clip's.")
    return TowerBuilder(folder, getattr(config, f"{tower}_config"), f"{tower}_model.", precision)
