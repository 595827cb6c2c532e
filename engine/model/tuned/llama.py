"""A Llama-family language model, as in SmolLM2 and SmolVLM. The caller chooses its number type and its attention."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import rms_norm

HEAD = "head"
PICTURE = -1  # a token that stands for the next of a picture's vectors
MOST_POSITIONS = 2048
# Each joined matrix of a layer: the checkpoint's matrices that it stacks, and the norm before them.
MATRICES = {
    "qkv": (("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"), "input_layernorm"),
    "o": (("self_attn.o_proj",), None),
    "up": (("mlp.gate_proj", "mlp.up_proj"), "post_attention_layernorm"),
    "down": (("mlp.down_proj",), None),
}

Linear = Callable[[Tensor], Tensor]
# From a layer's number and its queries, keys and values, each (tokens, heads, head size), to the queries' results.
Attend = Callable[[int, Tensor, Tensor, Tensor], Tensor]


class States(NamedTuple):
    """Normed, with a row for each token."""

    last: Tensor
    inner: Tensor  # two thirds of the way up, which a critic reads too

    def at(self, rows: Tensor | list[int]) -> "States":
        return States(self.last[rows], self.inner[rows])


class Checkpoint:
    """The pretrained model's folder. The file is mapped anew for each tensor, so that none of it stays in memory."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._prefix = "model.text_model" if "text_config" in config else "model"
        config = config.get("text_config", config)
        self._head = f"{self._prefix}.embed_tokens" if config["tie_word_embeddings"] else "lm_head"
        self.path = folder / "model.safetensors"
        self.layers, self.width = config["num_hidden_layers"], config["hidden_size"]
        self.heads, self.key_heads = config["num_attention_heads"], config["num_key_value_heads"]
        self.epsilon = config["rms_norm_eps"]
        self.theta = config.get("rope_parameters", config)["rope_theta"]
        self.names = [*(f"{layer}.{name}" for layer in range(self.layers) for name in MATRICES), HEAD]

    def matrix(self, name: str) -> Tensor:
        """With the gains of the norm before it."""
        if name == HEAD:
            return self._read(self._head).mul_(self._read(f"{self._prefix}.norm"))
        layer, kind = name.split(".")
        parts, norm = MATRICES[kind]
        matrix = torch.cat([self._read(f"{self._prefix}.layers.{layer}.{part}") for part in parts])
        return matrix.mul_(self._read(f"{self._prefix}.layers.{layer}.{norm}")) if norm else matrix

    def embeddings(self) -> Tensor:
        """Left mapped, since few rows are ever read."""
        with safe_open(self.path, "pt") as file:
            return file.get_tensor(f"{self._prefix}.embed_tokens.weight")

    def _read(self, name: str) -> Tensor:
        with safe_open(self.path, "pt") as file:
            return file.get_tensor(f"{name}.weight").to(torch.float32, copy=True)


class Llama:
    def __init__(self, checkpoint: Checkpoint, linear: Callable[[str], Linear], device: str = "cpu") -> None:
        """`linear` makes the layer for a matrix's name."""
        self.sizes, self.device, self.embeddings = checkpoint, device, checkpoint.embeddings()
        self.linears = {name: linear(name) for name in checkpoint.names}
        size = checkpoint.width // checkpoint.heads
        speeds = checkpoint.theta ** -(torch.arange(0, size, 2) / size)
        angles = torch.arange(MOST_POSITIONS)[:, None, None] * speeds
        self._cosines = torch.cat([angles.cos(), angles.cos()], -1).to(device)
        self._sines = torch.cat([-angles.sin(), angles.sin()], -1).to(device)

    def states(self, tokens: Tensor, positions: Tensor, attend: Attend, pictures: Tensor | None = None) -> States:
        """For a flat run of tokens."""
        heads, key_heads = self.sizes.heads, self.sizes.key_heads
        x = self.embeddings[tokens.cpu()].float().to(self.device)
        if pictures is not None:
            x[tokens == PICTURE] = pictures.to(x).view(-1, self.sizes.width)
        cosines, sines = self._cosines[positions], self._sines[positions]
        for layer in range(self.sizes.layers):
            if layer == self.sizes.layers * 2 // 3:
                inner = x
            qkv, o, up, down = (self.linears[f"{layer}.{name}"] for name in MATRICES)
            placed, values = qkv(self._norm(x)).unflatten(1, (heads + 2 * key_heads, -1)).split(heads + key_heads, 1)
            placed = placed * cosines + placed.roll(placed.shape[-1] // 2, -1) * sines
            x = x + o(attend(layer, placed[:, :heads], placed[:, heads:], values).flatten(1))
            gate, signal = up(self._norm(x)).chunk(2, -1)
            # SiLU, spelt out: PyTorch's own rounds differently where a thread's share ends inside a vector.
            x = x + down(gate * signal / (gate.neg().clamp(max=60).exp() + 1))
        return States(self._norm(x), self._norm(inner))

    def _norm(self, x: Tensor) -> Tensor:
        return rms_norm(x, x.shape[-1:], eps=self.sizes.epsilon)
