"""The T5 encoders run on many sentences at once, such that no result depends on the others."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from engine.model.t5 import Encoder

LENGTH_STEP = 4


def rounded_up(length: int, step: int = LENGTH_STEP) -> int:
    return -(-length // step) * step


def encode_apart(encoder: Encoder, sequences: Sequence[Tensor]) -> list[Tensor]:
    """Each embedded sequence's states. Its padding depends on its own length alone."""
    states: dict[int, Tensor] = {}
    for length in {rounded_up(len(sequence)) for sequence in sequences}:
        alike = [i for i, sequence in enumerate(sequences) if rounded_up(len(sequence)) == length]
        x = torch.stack([nn.functional.pad(sequences[i], (0, 0, 0, length - len(sequences[i]))) for i in alike])
        real = torch.arange(length) < torch.tensor([len(sequences[i]) for i in alike])[:, None]
        for i, row in zip(alike, encoder(x, real.to(x.device)), strict=True):
            states[i] = row[: len(sequences[i])]
    return [states[i] for i in range(len(sequences))]
