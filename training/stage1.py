"""Stage 1: E_s, E_c and G learn from text alone."""

import random
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from engine.model.network import STYLE_SPACE, Network, encode_packed
from engine.model.tokens import Vocabulary
from training.groups import Group
from training.loop import Job
from training.losses import exact_generation_loss, generation_loss, run, style_space_loss
from training.recipe import Recipe
from training.text_corpus import Corpus
from training.text_tasks import TextTasks

VALIDATION_ROWS = 8
PLAIN_STYLE_SENTENCES = 200
PROTOTYPE_SLOTS = 4096  # more than there are styles, so that a run can go on after styles are added


def validation_loss(network: Network, groups: Sequence[Group]) -> float:
    """Cross-entropy for each target token."""
    total, tokens = 0.0, 0
    for start in range(0, len(groups), VALIDATION_ROWS):
        result = run(network, groups[start : start + VALIDATION_ROWS])
        total += exact_generation_loss(network, result).item() * len(result.targets)
        tokens += len(result.targets)
    return total / tokens


@torch.no_grad()
def measure_plain_style(network: Network, corpus: Corpus, vocabulary: Vocabulary) -> None:
    """Set s_src, the style vector of factual captions, from E_s as it now is."""
    lines = corpus.plain[:: max(1, len(corpus.plain) // PLAIN_STYLE_SENTENCES)]
    sentences = [network.embed(vocabulary.encode(line.text, {})) for line in lines]
    network.plain_style.copy_(network.style_vector(encode_packed(network.style_extractor, sentences)))


def stage1_job(network: Network, vocabulary: Vocabulary, corpus: Corpus, recipe: Recipe) -> Job:
    settings = recipe.stage1
    tasks = TextTasks(corpus, vocabulary, recipe.text)
    held_out = tasks.validation()
    network.projector.requires_grad_(False)
    network.style_extractor.layers[: -settings.style_layers].requires_grad_(False)
    prototypes = nn.Embedding(max(PROTOTYPE_SLOTS, len(tasks.styles)), STYLE_SPACE, device=network.head.device)
    nn.init.normal_(prototypes.weight, std=0.02)

    def losses(rng: random.Random) -> Iterator[tuple[str, Tensor]]:
        result = run(network, [tasks.group(rng) for _ in range(settings.text_rows)])
        yield "text loss", generation_loss(network, result)
        spread = style_space_loss(network, result, prototypes.weight[: len(tasks.styles)])
        yield "style space loss", settings.style_space_weight * spread

    def validate() -> dict[str, float]:
        return {"validation text loss": validation_loss(network, held_out)}

    model = nn.ModuleDict({"network": network, "prototypes": prototypes})
    return Job("stage1", model, settings.schedule, recipe.seed, losses, validate)
