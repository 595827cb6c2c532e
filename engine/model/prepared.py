"""The network made ready for captioning: matrices that share an input are joined, and kept in the device's type."""

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn

from engine.model.linears import SteadyLinear, has_int8
from engine.model.network import Network
from engine.model.t5 import Attention, FeedForward, KeysValues

NumberType = Literal["float32", "bfloat16", "int8"]  # T5's activations overflow float16
# Makes one named layer of some matrices, their outputs side by side, and of the norm before them.
Join = Callable[[str, list[Tensor], nn.RMSNorm | None], nn.Module]


class _Attention(Attention):
    def __init__(self, trained: Attention, name: str, join: Join) -> None:
        nn.Module.__init__(self)
        q, k, v, o = (trained.get_parameter(f"{part}.weight") for part in "qkvo")
        self.heads, self.o = trained.heads, join(f"{name}.o", [o], None)
        if name.endswith("cross"):
            self.asking, self.reading = join(f"{name}.q", [q], trained.norm), join(f"{name}.k", [k, v], None)
        else:
            self.projecting = join(f"{name}.q", [q, k, v], trained.norm)

    def project(self, x: Tensor) -> tuple[Tensor, ...]:
        return self.projecting(x).chunk(3, -1)

    def queries(self, x: Tensor) -> Tensor:
        return self.asking(x)

    def keys_values(self, memory: Tensor) -> KeysValues:
        keys, values = self.reading(memory).chunk(2, -1)
        return self.split(keys), self.split(values)


class _FeedForward(nn.Module):
    def __init__(self, trained: FeedForward, name: str, join: Join) -> None:
        super().__init__()
        self.gated = trained.wi_1 is not None
        self.wi = join(f"{name}.wi_0", [part.weight for part in (trained.wi_0, trained.wi_1) if part], trained.norm)
        self.wo = join(f"{name}.wo", [trained.wo.weight], None)

    def forward(self, x: Tensor) -> Tensor:
        if not self.gated:
            return self.wo(self.wi(x).relu_())
        x, gate = self.wi(x).chunk(2, -1)
        # GELU's tanh form, spelt out: PyTorch's `gelu` takes twice as long.
        bent = (x * x).mul_(0.0356774081).add_(0.7978845608).mul_(x).tanh_()
        return self.wo(bent.add_(1).mul_(x).mul_(gate).mul_(0.5))


def in_floats(dtype: torch.dtype = torch.float32) -> Join:
    def join(name: str, weights: list[Tensor], norm: nn.RMSNorm | None) -> nn.Module:
        linear = SteadyLinear(torch.cat(weights).to(dtype))
        return nn.Sequential(norm, linear) if norm else linear

    return join


def number_type(device: str, float32: bool) -> NumberType:
    """The quickest that the device has."""
    if float32:
        return "float32"
    if device == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float32"
    return "int8" if has_int8() else "float32"


def prepare(network: Network, device: str, join: Join) -> Network:
    """A joined layer has the name of its first matrix."""
    network = network.to(device).eval().requires_grad_(False)
    for name in [name for name, part in network.named_modules() if isinstance(part, Attention | FeedForward)]:
        part = network.get_submodule(name)
        if isinstance(part, Attention):
            network.set_submodule(name, _Attention(part, name, join))
        elif isinstance(part, FeedForward):
            network.set_submodule(name, _FeedForward(part, name, join))
    return network
