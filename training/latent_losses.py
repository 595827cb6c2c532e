"""The losses of ADS-Cap's conditional VAE, beside the reconstruction that every task has."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from engine.model.latent import LatentSpace
from engine.model.network import Network, encode_packed
from engine.model.tokens import END
from training.recipe import LatentWeights


@dataclass(frozen=True)
class Latents:
    """One row for each sample that has a style phrase."""

    space: LatentSpace
    draws: Tensor
    unstyled_draws: Tensor  # for the same contents with an empty phrase
    divergences: Tensor  # of both from the prior
    styles: Tensor  # the vectors of the groups' styles, and last the plain one
    labels: Tensor


def draw_latents(
    network: Network,
    contents: Sequence[Tensor],
    phrases: Sequence[list[int]],
    styles: Sequence[Tensor],
    labels: Sequence[int],
) -> Latents:
    """z from the posterior. E_s reads the phrases, in place of the paper's LSTM."""
    space = network.latent
    assert space is not None
    with torch.no_grad():
        read = encode_packed(network.style_extractor, [network.embed(tokens) for tokens in (*phrases, [END])])
    content, phrase = (torch.stack([states.mean(0) for states in each]) for each in (contents, read))
    content = content.detach()
    mean, log_variance = space.posterior(content, phrase[:-1])
    unstyled = space.posterior(content, phrase[-1].expand_as(content))
    prior = space.prior(content)
    empty = torch.tensor([len(tokens) == 1 for tokens in phrases])
    return Latents(
        space,
        _drawn(mean, log_variance),
        _drawn(*unstyled),
        divergence(mean, log_variance, prior) + divergence(*unstyled, prior),
        torch.stack([*styles, network.plain_style]).detach(),
        torch.where(empty, len(styles), torch.tensor(labels)).to(mean.device),
    )


def _drawn(mean: Tensor, log_variance: Tensor) -> Tensor:
    return mean + torch.randn_like(mean) * (log_variance / 2).exp()


def divergence(mean: Tensor, log_variance: Tensor, prior_mean: Tensor) -> Tensor:
    """L_kl (eq. 4) of each row."""
    return (log_variance.exp() + (mean - prior_mean).square() - log_variance - 1).sum(-1) / 2


def latent_style_loss(latents: Latents) -> Tensor:
    """L_style (eq. 5). The classes are the step's styles and the plain one, which owns every empty phrase."""
    logits = latents.space.style_logits(torch.cat([latents.draws, latents.unstyled_draws]), latents.styles)
    plain = torch.full_like(latents.labels, len(latents.styles) - 1)
    return functional.cross_entropy(logits.float(), torch.cat([latents.labels, plain]))


def latent_losses(latents: Latents | None, weights: LatentWeights) -> Iterator[tuple[str, Tensor]]:
    if latents:
        yield "KL loss", weights.kl_weight * latents.divergences.mean()
        yield "latent style loss", weights.style_weight * latent_style_loss(latents)
