"""Linear layers for captioning. Each gives a row the same bits however many rows come with it."""

import platform
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn

_FEWEST_ROWS = 16
_MOST_LEVEL = 63  # x86 processors without VNNI add two products in 16 bits, which 8-bit weights would overflow
_SMOOTHING = 0.45
_ZERO = 128  # the byte that stands for an input of 0


class SteadyLinear(nn.Module):
    """oneDNN's packed float weights are steady. BLAS switches kernels for few rows, so there they are padded."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.packed = weight.is_cpu and weight.dtype == torch.float32 and torch.backends.mkldnn.is_available()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 64) if self.packed else weight.detach()

    def forward(self, x: Tensor) -> Tensor:
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, None, "none", [], "")
        rows = x.flatten(0, -2).to(self.weight.dtype)
        padded = nn.functional.pad(rows, (0, 0, 0, -len(rows) % _FEWEST_ROWS))
        return (padded @ self.weight.T)[: len(rows)].float().unflatten(0, x.shape[:-1])


class Levels(NamedTuple):
    """A weight matrix in int8."""

    levels: Tensor
    scales: Tensor  # by output
    sums: Tensor  # of each output's levels
    gains: Tensor  # by input: the matrix was divided by these, so an input must be multiplied

    @classmethod
    def of(cls, weight: Tensor, sizes: Tensor) -> "Levels":
        """A few of T5's inputs have huge typical `sizes`. The matrix takes on part of that (Xiao et al. 2023)."""
        own = weight.square().mean(0).sqrt().clamp(min=1e-6)
        gains = own ** (1 - _SMOOTHING) / (sizes + 0.3 * sizes.median() + 1e-6) ** _SMOOTHING
        gains = gains.log2().round().exp2()  # so that the last bits of `sizes` don't matter
        weight = weight / gains
        scales = weight.abs().amax(1).clamp(min=1e-12) / _MOST_LEVEL
        levels = weight.div_(scales[:, None]).round_()
        return cls(levels.to(torch.int8), scales, levels.sum(1), gains)


class ByteLinear(nn.Module):
    """In int8, after `norm`. Each row of the input has its own scale, and sums of integers are exact in any order."""

    def __init__(self, weight: Levels, norm: nn.RMSNorm | None = None) -> None:
        super().__init__()
        self.weight = torch.ops.onednn.qlinear_prepack(weight.levels, None)
        self.scales, self.zeros = weight.scales, torch.zeros(len(weight.scales), dtype=torch.long)
        self.offsets = -_ZERO * self.scales * weight.sums  # as a bias: oneDNN's own zero point is slow with AVX2
        self.gains = weight.gains * norm.weight.detach() if norm else weight.gains
        self.normed = norm is not None

    def forward(self, x: Tensor) -> Tensor:
        levels = x * self.gains
        steps = levels.abs().amax(-1, keepdim=True).div_(_ZERO - 1).clamp_(min=1e-20)
        levels = levels.div_(steps).add_(_ZERO + 0.5).to(torch.uint8)
        if self.normed:
            steps /= torch.linalg.vector_norm(x, dim=-1, keepdim=True).mul_(x.shape[-1] ** -0.5).clamp_(min=1e-3)
        return torch.ops.onednn.qlinear_pointwise.default(
            levels, 1.0, 0, self.weight, self.scales, self.zeros, self.offsets, 1.0, 0, torch.float32, "none", [], ""
        ).mul_(steps)


@cache
def has_int8() -> bool:
    """Whether `ByteLinear` runs here, and is right on the largest products. Its operators are private to PyTorch."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    ones = torch.ones(64, 64)
    try:
        return torch.allclose(ByteLinear(Levels.of(ones, ones[0]))(ones), ones @ ones, rtol=1e-3)
    except (AttributeError, RuntimeError):
        return False
