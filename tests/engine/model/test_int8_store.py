import pytest
import torch

from engine.model import int8_store
from engine.model.bundle import Bundle
from engine.model.inference import encode_apart
from engine.model.linears import has_int8
from engine.model.stepper import Stepper
from engine.model.writer import Writer

pytestmark = pytest.mark.skipif(not has_int8(), reason="this processor or PyTorch has no int8 products")


@torch.inference_mode()
def next_token_odds(numbers):
    """G's log-probabilities at each token of a rewrite."""
    writer = Writer.load(Bundle.open(), "cpu", numbers)
    network, encode = writer.network, writer.vocabulary.encode
    content = encode_apart(network.content_extractor, [network.embed(encode("A goat climbs a rock.", {}))])[0]
    stepper, odds = Stepper(network, [content + network.plain_style], 32, None, 0, 1), []
    for token in encode("A goat climbs a rock, hoping to meet a friend.", {}):
        odds.append(writer.searcher._head(stepper.states()[0]).log_softmax(-1))
        stepper.advance([[0]], [[token]])
    return torch.cat(odds)


def test_int8_agrees_with_float_whether_made_stored_or_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("STYLECAP_MODELS", str(tmp_path))
    exact, made = next_token_odds("float32"), next_token_odds("int8")
    assert 0 < (exact.exp() * (exact - made)).sum(-1).mean() < 0.02

    [path] = tmp_path.glob("*/*.safetensors")
    whole = path.read_bytes()
    path.write_bytes(whole[:-1000] + bytes(1000))
    assert torch.equal(next_token_odds("int8"), made)
    assert path.read_bytes() == whole

    monkeypatch.delattr(int8_store, "input_sizes")
    assert torch.equal(next_token_odds("int8"), made)
