import pytest
import torch

from engine.model.linears import ByteLinear, Levels, SteadyLinear, has_int8

int8 = pytest.mark.skipif(not has_int8(), reason="this processor or PyTorch has no int8 products")


@pytest.fixture
def lopsided():
    """Like T5's: one input is huge, and has tiny weights."""
    generator = torch.Generator().manual_seed(0)
    x, weight = torch.randn(37, 128, generator=generator), torch.randn(48, 128, generator=generator)
    x[:, 5] *= 300
    weight[:, 5] /= 300
    return x, weight


def error(ours, exact):
    return float((ours - exact).norm() / exact.norm())


@int8
@torch.no_grad()
def test_int8_is_close_once_it_knows_the_sizes_of_its_inputs(lopsided):
    x, weight = lopsided
    norm = torch.nn.RMSNorm(128)
    norm.weight.uniform_(0.5, 2)
    layer = ByteLinear(Levels.of(weight, norm(x).square().mean(0).sqrt()), norm)
    assert error(layer(x), norm(x) @ weight.T) < 0.03


@int8
def test_an_int8_row_has_the_same_bits_in_any_company(lopsided):
    x, weight = lopsided
    layer = ByteLinear(Levels.of(weight, x.std(0)))
    assert torch.equal(torch.cat([layer(row[None]) for row in x]), layer(x))
    assert layer(torch.zeros(1, 128)).abs().max() < 1e-9


def test_half_precision_takes_and_gives_float32(lopsided):
    x, weight = lopsided
    product = SteadyLinear(weight.bfloat16())(x)
    assert product.dtype == torch.float32
    assert 0 < error(product, x @ weight.T) < 0.01
