"""Linear readings of the states that a tuned model writes with, which tell how good its draft is at no cost."""

from dataclasses import dataclass

import torch
from torch import Tensor

from engine.model.tuned.adapter import Adapter
from engine.model.tuned.changes import Changes


@dataclass(frozen=True)
class Critic:
    rows: Tensor  # each with its bias last

    @classmethod
    def of(cls, adapter: Adapter) -> "Critic | None":
        rows = Changes.of(adapter).critic
        return None if rows is None else cls(torch.from_numpy(rows))

    def __call__(self, state: Tensor) -> Tensor:
        """One state at a time, since a matrix product's last bits would depend on the batch."""
        return (self.rows[:, :-1] * state).sum(1) + self.rows[:, -1]
