"""What the corpus's largest styles lend to a style that resembles them."""

import torch
from torch import Tensor, nn


class FamiliarVoices(nn.Module):
    """Adds to a style vector a learnt offset for each familiar voice, in proportion to the resemblance.

    The mean of five remarks is mostly their subjects. A classifier picks out the temperament sooner than G learns to.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(count, width))
        self.register_buffer("bias", torch.zeros(count))
        self.offsets = nn.Parameter(torch.zeros(count, width))

    def resemblance(self, style: Tensor) -> Tensor:
        with torch.autocast(style.device.type, enabled=False):
            return (self.weight @ style.float() + self.bias).softmax(-1)

    def forward(self, style: Tensor) -> Tensor:
        return style + self.resemblance(style) @ self.offsets
