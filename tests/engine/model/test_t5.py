import pytest
import torch

from engine.model.inference import encode_apart
from engine.model.network import Network
from engine.model.prepared import in_floats, prepare
from engine.model.stepper import Stepper
from engine.model.tokens import Vocabulary
from tests.tiny_training import make_tiny_t5, real_t5
from training.groups import Group, Sample
from training.losses import run
from training.recipe import load_recipe

ARCHITECTURE = load_recipe("default").architecture
PAIRS = [
    ("A dog runs far away over the green hills, and on into the deep dark woods.", "It is gone."),
    ("Hi.", "Hello you."),
]


@pytest.fixture(scope="module")
def samples():
    vocabulary = Vocabulary(real_t5())
    return [Sample(vocabulary.encode(source, {}), vocabulary.encode(target, {})) for source, target in PAIRS]


@pytest.mark.parametrize("kind", ["flan", "relu"])
@torch.no_grad()
def test_packed_rows_give_the_logits_of_transformers(kind, samples, tmp_path):
    from transformers import T5ForConditionalGeneration

    folder = real_t5() if kind == "flan" else tmp_path
    theirs = T5ForConditionalGeneration.from_pretrained(folder) if kind == "flan" else make_tiny_t5(folder, kind)
    expected = [theirs(torch.tensor([s.content]), labels=torch.tensor([s.target])).logits[0] for s in samples]
    network = Network(ARCHITECTURE, folder)
    logits = run(network, [Group(samples, [])]).states @ network.head.T
    torch.testing.assert_close(logits, torch.cat(expected), atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_stepping_with_reordered_hypotheses_matches_training(samples, tmp_path):
    make_tiny_t5(tmp_path)
    network = Network(ARCHITECTURE, tmp_path)
    sample = Sample(samples[1].content, samples[0].content * 2)  # long enough for the cache to grow
    expected = run(network, [Group([sample], [])]).states
    prepare(network, "cpu", in_floats())
    stepper = Stepper(network, encode_apart(network.content_extractor, [network.embed(sample.content)]), 16, None, 0, 2)
    for step, token in enumerate(sample.target):
        slot = step % 2  # the true hypothesis changes places at every step
        states, places = stepper.states()
        torch.testing.assert_close(states[places[0][slot]], expected[step], atol=1e-4, rtol=1e-4)
        stepper.advance([[slot, slot]], [[token, 99] if slot else [99, token]])
