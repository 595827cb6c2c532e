"""Packed adapters that learn on from graded drafts, with a critic that reads the same states."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from engine.model.tuned.changes import Changes
from engine.model.tuned.llama import HEAD, MATRICES, Checkpoint
from training.adapters import GAIN, NO_TARGET, Adapters, Row, row_states
from training.forks import Forks

CRITIC_GAIN = 2.0  # it starts from nothing, so it must learn faster than the adapters


class Reading(NamedTuple):
    likelihoods: Tensor  # (answers, longest), of each token; 0 in the padding
    remarks: Tensor  # (answers, longest, the critic's outputs), on the state that foretells each token


class Coached(Adapters):
    def __init__(self, checkpoint: Checkpoint, changes: Changes, outputs: int, rows: list[Row]) -> None:
        """The critic reads states less their mean in the `rows`, or all its outputs would move as one."""
        factors = [pair for name in checkpoint.names if (pair := changes.factors(name))]
        super().__init__(checkpoint, len(factors[0][0]), len(factors) // len(MATRICES), rows)
        starts = [*(up.T / GAIN for up, _ in factors), *(down for _, down in factors)]
        self._spare = [torch.from_numpy(start).to(self.device, torch.float32).contiguous() for start in starts]
        self.critic = nn.Parameter(torch.zeros(outputs, 2 * checkpoint.width + 1, device=self.device))
        with torch.no_grad():
            for parameter, start in zip((*self.ups, *self.downs), self._spare, strict=True):
                parameter.copy_(start)
            typical = [torch.cat(row_states(self.llama, row).at(row.targets != NO_TARGET), 1) for row in rows]
            self._centre = torch.cat(typical).mean(0)

    def ease(self, share: float) -> None:
        """Keep only this share of what the adapters have learnt."""
        with torch.no_grad():
            for parameter, start in zip((*self.ups, *self.downs), self._spare, strict=True):
                parameter.lerp_(start, 1 - share)

    def packed_critic(self) -> np.ndarray:
        weights, biases = CRITIC_GAIN * self.critic[:, :-1], self.critic[:, -1]
        return torch.cat([weights, (biases - weights @ self._centre)[:, None]], 1).numpy(force=True)

    def read(self, forks: Forks) -> Reading:
        places, slots = forks.places.unique(return_inverse=True)
        with torch.autocast(self.device.type, enabled=self.device.type == "cuda"):
            states = row_states(self.llama, forks.row).at(places)
            likelihoods = self.llama.linears[HEAD](states.last).float().log_softmax(-1)[slots, forks.tokens]
            centred = CRITIC_GAIN * (torch.cat(states, 1) - self._centre)
            remarks = (centred @ self.critic[:, :-1].T + self.critic[:, -1]).float()[slots]
        return Reading(likelihoods * forks.mask, remarks * forks.mask[..., None])

    @contextmanager
    def as_started(self) -> Iterator[None]:
        """Within it, the adapters are those from before the coaching."""
        self._swap()
        try:
            with torch.no_grad():
                yield
        finally:
            self._swap()

    def _swap(self) -> None:
        for number, parameter in enumerate((*self.ups, *self.downs)):
            parameter.data, self._spare[number] = self._spare[number], parameter.data
