"""ADS-Cap's conditional VAE: a latent variable for the style phrase, which G reads beside the style vector."""

import random

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

DRAWS = 64
SURE = 0.9  # the probability of the style at which rejection sampling accepts


def _scaled(state: Tensor) -> Tensor:
    return layer_norm(state.float(), state.shape[-1:]) * state.shape[-1] ** -0.25


class LatentSpace(nn.Module):
    """`content`, `phrase` and `style` are mean states of E_c and E_s, of shape (..., width)."""

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.prior_mean = nn.Linear(width, size)
        self.posterior_moments = nn.Linear(2 * width, 2 * size)
        self.class_weights = nn.Linear(width, size + 1)
        self.offset = nn.Linear(size, width, bias=False)  # what G gets, added to the content's states
        nn.init.zeros_(self.offset.weight)

    def prior(self, content: Tensor) -> Tensor:
        """The mean of p(z | x), whose variance is 1."""
        return self.prior_mean(_scaled(content)).float()

    def posterior(self, content: Tensor, phrase: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and log-variance of q(z | y, x)."""
        mean, spread = self.posterior_moments(torch.cat([_scaled(content), _scaled(phrase)], -1)).float().chunk(2, -1)
        return mean, spread

    def style_logits(self, latents: Tensor, styles: Tensor) -> Tensor:
        """C_S, as (latents, styles). A class's weights come from its style vector, so a new style has some too."""
        weights = self.class_weights(_scaled(styles)).float()
        return latents @ weights[:, 1:].T + weights[:, 0]

    def sample(self, content: Tensor, style: Tensor, plain: Tensor, seed: str) -> Tensor:
        """Rejection sampling: the first draw from the prior that C_S gives to the style, or else the nearest."""
        generator = torch.Generator().manual_seed(random.Random(seed).getrandbits(32))
        mean = self.prior(content)
        draws = mean + torch.randn(DRAWS, len(mean), generator=generator).to(mean.device)
        chances = self.style_logits(draws, torch.stack([style, plain])).softmax(-1)[:, 0]
        return draws[chances.clamp(max=SURE).argmax()]
