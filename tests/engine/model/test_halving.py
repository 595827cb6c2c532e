import pytest
import torch

from engine.errors import ModelError
from engine.model.halving import Halving


def doubling(room, error):
    def work(batch):
        if len(batch) > room:
            raise error
        return [2 * number for number in batch]

    return work


@pytest.mark.parametrize(
    "error",
    [torch.OutOfMemoryError("CUDA out of memory."), RuntimeError("Failed to allocate memory for requested buffer")],
)
def test_batches_are_halved_until_they_fit_and_nothing_is_lost(error):
    said = []
    batches = Halving(16, said.append)
    assert batches.map(doubling(5, error), range(21)) == list(range(0, 42, 2))
    assert (batches.size, len(said)) == (4, 2)
    with pytest.raises(ModelError, match="--device cpu"):
        batches.map(doubling(0, error), range(21))


def test_other_errors_pass():
    with pytest.raises(KeyError):
        Halving(16).map(doubling(5, KeyError()), range(21))
