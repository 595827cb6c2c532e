"""Stage 1: E_s, E_c and G learn from text alone."""

import random
from collections.abc import Iterator, Sequence

from torch import Tensor

from engine.model.network import Network
from engine.model.tokens import Vocabulary
from training.groups import Group
from training.latent_losses import latent_losses
from training.loop import Job
from training.losses import exact_generation_loss, generation_loss, run
from training.recipe import LatentWeights, Recipe
from training.style_space import fit_plain_style
from training.text_corpus import Corpus
from training.text_tasks import TextTasks
from training.unlabelled_tasks import UnlabelledTasks

VALIDATION_ROWS = 8


def validation_loss(network: Network, groups: Sequence[Group]) -> float:
    """Cross-entropy for each target token."""
    total, tokens = 0.0, 0
    for start in range(0, len(groups), VALIDATION_ROWS):
        result = run(network, groups[start : start + VALIDATION_ROWS])
        total += exact_generation_loss(network, result).item() * len(result.targets)
        tokens += len(result.targets)
    return total / tokens


def text_losses(
    network: Network,
    tasks: TextTasks,
    rows: int,
    latent: LatentWeights,
    unlabelled: UnlabelledTasks | None,
    rng: random.Random,
) -> Iterator[tuple[str, Tensor]]:
    """The text side of a step, in either stage."""
    if rows:
        result = run(network, [tasks.group(rng) for _ in range(rows)])
        yield "text loss", generation_loss(network, result)
        yield from latent_losses(result.latents, latent)
    if unlabelled:
        yield from unlabelled.losses(network, rng)


def stage1_job(
    network: Network, vocabulary: Vocabulary, corpus: Corpus, recipe: Recipe, unlabelled: UnlabelledTasks | None = None
) -> Job:
    settings = recipe.stage1
    tasks = TextTasks(corpus, vocabulary, recipe.text)
    held_out = tasks.validation()
    network.style_head.requires_grad_(False)
    network.projector.requires_grad_(False)
    network.style_extractor.layers[: -settings.style_layers].requires_grad_(False)
    if network.familiar:
        network.familiar.requires_grad_(False)
    if network.latent:  # its classifier needs a plain class before stage 2 has fitted one
        fit_plain_style(network, corpus, vocabulary)

    def losses(rng: random.Random) -> Iterator[tuple[str, Tensor]]:
        return text_losses(network, tasks, settings.text_rows, recipe.latent, unlabelled, rng)

    def validate() -> dict[str, float]:
        return {"validation text loss": validation_loss(network, held_out)}

    return Job("stage1", network, settings.schedule, recipe.seed, losses, validate)
