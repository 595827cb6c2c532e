"""FS-StyleCap's visual projection module: frames' vectors in, a prefix for the content extractor out."""

import torch
from torch import Tensor, nn

HEADS = 8
T5_EMBEDDING_SCALE = 8.0  # T5's token embeddings are far larger than unit size, and the prefix stands among them


class ProjectorLayer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, width)
        self.down = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(nn.functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.down(nn.functional.gelu(self.up(self.feed_norm(x))))


class Projector(nn.Module):
    """A transformer over the frames and learnt constants. A photo is a clip of one frame.

    Each constant starts from its own view of the mean frame: attention alone would hand them all the same photo vector.
    """

    centre: Tensor

    def __init__(self, vector_size: int, width: int, prefix_length: int, layers: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(vector_size))
        self.gain = vector_size**0.5
        self.frame = nn.Linear(vector_size, width)
        self.views = nn.Linear(vector_size, prefix_length * width)
        self.constants = nn.Parameter(torch.randn(prefix_length, width) * 0.3)
        self.layers = nn.Sequential(*(ProjectorLayer(width) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, vectors: Tensor) -> Tensor:
        length = self.constants.shape[0]
        vectors = (vectors - self.centre) * self.gain  # (batch, frames, vector_size)
        constants = self.constants + self.views(vectors.mean(1)).unflatten(-1, (length, -1))
        states = self.layers(torch.cat([constants, self.frame(vectors)], dim=1))
        return self.norm(states[:, :length]) * T5_EMBEDDING_SCALE  # (batch, prefix_length, width)
