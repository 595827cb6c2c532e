import pytest
import torch

from engine.model.linears import SteadyLinear
from engine.model.tuned.llama import HEAD, Checkpoint, Llama
from engine.model.tuned.trees import ROOT, SLOTS, Node, Opening, Trees
from tests.tiny_llama import make_tiny_llama

OPENING = [11, 12, 13, 14, 15]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    reference, checkpoint = make_tiny_llama(folder), Checkpoint(folder)
    return reference, Llama(checkpoint, lambda name: SteadyLinear(checkpoint.matrix(name)))


def test_each_branch_gets_the_logits_that_transformers_gives_it(models):
    reference, llama = models
    trees = Trees(llama, Opening.of(llama, OPENING), count=2, width=2)
    trees.grow([[Node(90, ROOT)], [Node(20, ROOT), Node(21, 0)]])
    trees.drop(0)
    branches, tips = [[20, 21], [20, 21]], [1, 1]
    for step in range(SLOTS):  # into a third block of the cache
        states = trees.grow([[Node(100 * (side + 1) + step, tips[side]) for side in (0, 1)]])
        tips = [2 + 2 * step, 3 + 2 * step]
        branches = [[*branch, 100 * (side + 1) + step] for side, branch in enumerate(branches)]
    expected = reference(torch.tensor([OPENING + branch for branch in branches])).logits[:, -1]
    torch.testing.assert_close(llama.linears[HEAD](states.last), expected, atol=1e-3, rtol=1e-3)


def test_other_trees_do_not_change_a_bit(models):
    _, llama = models

    def last_state(others):
        trees = Trees(llama, Opening.of(llama, OPENING), count=others + 1, width=4)
        for step in range(12):
            busy = [Node(30 + row, 4 * step - 1) for row in range(4)]
            states = trees.grow([*[busy] * others, [Node(50 + step, step - 1)]])
        return torch.cat(states, 1)[-1]

    assert torch.equal(last_state(0), last_state(7))
