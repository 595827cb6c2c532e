"""T5's encoder and decoder, on the weights of any Hugging Face T5.

They are written out here because `transformers` takes seconds to import and cannot pack several sentences into a row,
which is how a style's examples are encoded once for many captions. A test holds them to that library's results.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

BLOCKED = -1e9  # an attention bias; finite, so that a row of padding yields numbers
KeysValues = tuple[Tensor, Tensor]  # each (rows, heads, length, head_width)


@dataclass(frozen=True)
class T5Shape:
    width: int
    heads: int
    head_width: int
    hidden: int
    encoder_layers: int
    decoder_layers: int
    gated: bool
    buckets: int
    max_distance: int

    @classmethod
    def read(cls, base: Path) -> "T5Shape":
        config = json.loads((base / "config.json").read_text(encoding="utf-8"))
        return cls(
            width=config["d_model"],
            heads=config["num_heads"],
            head_width=config["d_kv"],
            hidden=config["d_ff"],
            encoder_layers=config["num_layers"],
            decoder_layers=config.get("num_decoder_layers") or config["num_layers"],
            gated=config.get("feed_forward_proj", "relu").startswith("gated"),
            buckets=config["relative_attention_num_buckets"],
            max_distance=config.get("relative_attention_max_distance", 128),
        )


def _linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)


def _norm(shape: T5Shape) -> nn.RMSNorm:
    return nn.RMSNorm(shape.width, eps=1e-6)


class Attention(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        inner = shape.heads * shape.head_width
        self.heads = shape.heads
        self.norm = _norm(shape)
        self.q, self.k, self.v = (_linear(shape.width, inner) for _ in range(3))
        self.o: nn.Module = _linear(inner, shape.width)

    def split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(1, 2)

    def project(self, x: Tensor) -> tuple[Tensor, ...]:
        """The queries, keys and values with which `x` attends to itself, not yet split into heads."""
        normed = self.norm(x)
        return self.q(normed), self.k(normed), self.v(normed)

    def queries(self, x: Tensor) -> Tensor:
        return self.q(self.norm(x))

    def keys_values(self, memory: Tensor) -> KeysValues:
        return self.split(self.k(memory)), self.split(self.v(memory))

    def forward(self, x: Tensor, bias: Tensor, memory: KeysValues | None = None) -> Tensor:
        if memory:
            queries, (keys, values) = self.split(self.queries(x)), memory
        else:
            queries, keys, values = map(self.split, self.project(x))
        if self.training and queries.is_cpu:  # on rows this short, faster than the fused kernel's backward pass
            mixed = (queries @ keys.mT + bias).softmax(-1) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, attn_mask=bias, scale=1.0)
        return self.o(mixed.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.norm = _norm(shape)
        self.wi_0 = _linear(shape.width, shape.hidden)
        self.wi_1 = _linear(shape.width, shape.hidden) if shape.gated else None
        self.wo = _linear(shape.hidden, shape.width)

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(x)
        if self.wi_1 is None:
            return self.wo(self.wi_0(x).relu())
        return self.wo(functional.gelu(self.wi_0(x), approximate="tanh") * self.wi_1(x))


class EncoderLayer(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.attention = Attention(shape)
        self.feed = FeedForward(shape)

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        x = x + self.attention(x, bias)
        return x + self.feed(x)


class DecoderLayer(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.attention = Attention(shape)
        self.cross = Attention(shape)
        self.feed = FeedForward(shape)

    def forward(self, x: Tensor, bias: Tensor, memory: KeysValues, memory_bias: Tensor) -> Tensor:
        x = x + self.attention(x, bias)
        x = x + self.cross(x, memory_bias, memory)
        return x + self.feed(x)


class Positions(nn.Module):
    """T5's attention bias by distance. It is never trained: the fused attention kernels give no gradient for it."""

    table: Tensor

    def __init__(self, shape: T5Shape, causal: bool) -> None:
        super().__init__()
        self.shape, self.causal = shape, causal
        self.register_buffer("table", torch.zeros(shape.buckets, shape.heads))

    def forward(self, length: int) -> Tensor:
        steps = torch.arange(length, device=self.table.device)
        ahead = steps[None, :] - steps[:, None]
        buckets = self.shape.buckets if self.causal else self.shape.buckets // 2
        exact, distance = buckets // 2, ahead.abs()
        far = (distance.clamp(min=exact) / exact).log() / math.log(self.shape.max_distance / exact) * (buckets - exact)
        bucket = torch.where(distance < exact, distance, (exact + far.long()).clamp(max=buckets - 1))
        if self.causal:
            return self.table[bucket].permute(2, 0, 1).masked_fill(ahead > 0, BLOCKED)
        return self.table[bucket + (ahead > 0) * buckets].permute(2, 0, 1)  # (heads, length, length)

    def within(self, segments: Tensor) -> Tensor:
        """The bias for rows of several sentences, none of which may see another."""
        apart = segments[:, None, :, None] != segments[:, None, None, :]
        return in_compute_type(self(segments.shape[1]).contiguous().masked_fill(apart, BLOCKED))


def in_compute_type(x: Tensor) -> Tensor:
    """Cast once what autocast would cast in every layer."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x


class Encoder(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.positions = Positions(shape, causal=False)
        self.layers = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.norm = _norm(shape)

    def forward(self, x: Tensor, segments: Tensor) -> Tensor:
        bias = self.positions.within(segments)
        for layer in self.layers:
            x = layer(x, bias)
        return self.norm(x)  # (rows, length, width)


class Decoder(nn.Module):
    def __init__(self, shape: T5Shape) -> None:
        super().__init__()
        self.positions = Positions(shape, causal=True)
        self.layers = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        self.norm = _norm(shape)

    @property
    def blocks(self) -> list[DecoderLayer]:
        return [layer for layer in self.layers if isinstance(layer, DecoderLayer)]

    def forward(self, x: Tensor, segments: Tensor, memory: Tensor, visible: Tensor) -> Tensor:
        """`visible` (rows, length, memory length) says which memory states each position may read."""
        bias = self.positions.within(segments)
        memory, memory_bias = in_compute_type(memory), in_compute_type(torch.where(visible, 0.0, BLOCKED)[:, None])
        for layer in self.blocks:
            x = layer(x, bias, layer.cross.keys_values(memory), memory_bias)
        return self.norm(x)  # (rows, length, width)


def stack_weights(checkpoint: dict[str, Tensor], stack: str) -> dict[str, Tensor]:
    """The `encoder` or `decoder` of a Hugging Face checkpoint, under our names."""
    sublayers = ["attention", "feed"] if stack == "encoder" else ["attention", "cross", "feed"]
    weights = {"norm.weight": checkpoint[f"{stack}.final_layer_norm.weight"]}
    for name, tensor in checkpoint.items():
        if not name.startswith(f"{stack}.block."):
            continue
        _, _, layer, _, sublayer, *_, part, _ = name.split(".")
        if part != "relative_attention_bias":
            part = {"layer_norm": "norm", "wi": "wi_0"}.get(part, part)
            weights[f"layers.{layer}.{sublayers[int(sublayer)]}.{part}.weight"] = tensor
        elif sublayer == "0":
            weights["positions.table"] = tensor
    return weights
