"""ADS-Cap's style phrases and conditional VAE."""

import dataclasses
import random
from functools import partial

import pytest
import torch
from torch.distributions import Normal, kl_divergence

from engine.model.bases import base_folder
from engine.model.latent import SURE, LatentSpace
from engine.model.network import Network
from engine.model.tokens import Vocabulary
from tests.tiny_training import COLOURS, THINGS, make_recipe, real_t5
from training.groups import Group, Sample
from training.latent_losses import divergence, latent_losses
from training.losses import generation_loss, run
from training.recipe import LatentWeights, load_recipe
from training.style_phrases import added_words, style_intensities, without_style


@pytest.fixture
def network(tmp_path):
    architecture = dataclasses.replace(load_recipe(str(make_recipe(tmp_path))).architecture, latent_size=8)
    return Network(architecture, base_folder(architecture.generator))


def test_the_phrase_is_what_the_plain_caption_lacks():
    assert added_words("A lovely dog runs, full of joy! 🐾", "A dog runs.") == "lovely full of joy! 🐾"


def test_the_classifier_attends_to_the_words_of_the_style(network):
    plain = [f"A {colour} {thing} is here" for colour in COLOURS for thing in THINGS]
    marks = random.Random(0).choices(["sadly", "alas"], k=len(plain))
    styled = [text.replace(" is ", f" is {mark} ") for text, mark in zip(plain, marks, strict=True)]
    intensities = style_intensities(network, Vocabulary(real_t5()), styled, plain)
    assert [text.split()[row.index(max(row))] for text, row in zip(styled, intensities, strict=True)] == marks


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("A dog runs on a beach to meet his *lover.", "A dog runs on a beach."),
        ("An *ugly dog on a *dreary beach.", "A dog on a beach."),
        ("A dog runs *chasing *dreams", "A dog runs."),
        ("With *joy, a dog runs.", "A dog runs."),
        ("What a *wonderful life!", None),
    ],
)
def test_the_content_is_the_sentence_less_its_phrase(marked, plain):
    intensities = [1.0 if word[0] == "*" else 0.1 for word in marked.split()]
    assert without_style(marked.replace("*", ""), intensities, frozenset({"dog", "beach"})) == plain


def test_the_divergence_is_that_of_two_gaussians():
    mean, log_variance, prior = torch.randn(3, 2, 5, generator=torch.Generator().manual_seed(0))
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(prior, 1.0)).sum(-1)
    assert torch.allclose(divergence(mean, log_variance, prior), expected)


def test_rejection_sampling_keeps_to_the_styles_region():
    torch.manual_seed(0)
    space, (content, style, plain) = LatentSpace(16, 4), torch.randn(3, 16)
    space.class_weights.weight.data *= 5
    draws = torch.stack([space.sample(content, style, plain, str(seed)) for seed in range(20)])
    classes = torch.stack([style, plain])
    assert (space.style_logits(draws, classes).softmax(-1)[:, 0] >= SURE).all()
    assert (space.style_logits(space.prior(content) + torch.randn(20, 4), classes).softmax(-1)[:, 0] < SURE).any()
    assert len(draws.unique(dim=0)) == 20
    assert torch.equal(draws[3], space.sample(content, style, plain, "3"))


def test_the_latent_learns_the_phrase_and_its_style(network):
    """One content and one style have four endings, so only the latent can tell G which to write."""
    encode = partial(Vocabulary(real_t5()).encode, symbols={})
    content, endings = encode("dog"), [encode(word) for word in ("good", "fine", "great", "nice")]
    told = [Group([Sample(content, ending, phrase=ending) for ending in endings], [encode("How nice!")])]
    swapped = [
        Group([Sample(content, a, phrase=b) for a, b in zip(endings, endings[::-1], strict=True)], told[0].examples)
    ]
    network.style_extractor.requires_grad_(False)
    optimizer, history = (
        torch.optim.Adam(
            [{"params": network.generator.parameters()}, {"params": network.latent.parameters(), "lr": 0.03}], 0.005
        ),
        [],
    )
    for _ in range(200):
        result = run(network, told)
        history.append(dict(latent_losses(result.latents, LatentWeights())))
        (generation_loss(network, result) + sum(history[-1].values())).backward()
        optimizer.step()
        optimizer.zero_grad()
    assert history[-1]["latent style loss"] < 0.3 * history[0]["latent style loss"]
    assert generation_loss(network, run(network, told)) + 1 < generation_loss(network, run(network, swapped))
