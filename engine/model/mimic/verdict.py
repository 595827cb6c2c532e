"""The mimic's opinion of its own draft, as its critic gives it."""

from typing import NamedTuple

from torch import Tensor


class Verdict(NamedTuple):
    """Each from 0 to 1."""

    sense: float
    voice: float
    typical: float  # whether it adds the words that the same writer would
    recurring: float  # the share of other captions whose drafts will have a phrase of this one


OUTPUTS = 2 * len(Verdict._fields)  # one set is averaged over the draft, and the other read at its end


def odds(mean: Tensor, last: Tensor) -> Tensor:
    """A verdict's log odds, from the critic's outputs."""
    return mean[..., : OUTPUTS // 2] + last[..., OUTPUTS // 2 :]
