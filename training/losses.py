"""The forward pass over groups, and one function for each loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from engine.model.inference import rounded_up
from engine.model.network import Network, encode_packed
from engine.model.tokens import PAD
from training.groups import Group, Sample
from training.latent_losses import Latents, draw_latents

COMMON_TOKENS = 2000
SAMPLED_TOKENS = 1200
TEMPERATURE = 0.1  # of the contrastive losses; ADS-Cap's
SHAPE_STEP = 32  # the CPU's kernels are compiled for each new shape, so shapes are kept few
_SHARED, _PADDING = -1, -2  # owners of memory states, beside the samples' own numbers


@dataclass(frozen=True)
class Pass:
    """What the losses need from one run of the network."""

    groups: Sequence[Group]
    content_states: list[Tensor]  # by sample
    states: Tensor  # G's, (target tokens, width)
    targets: Tensor
    latents: Latents | None


def run(network: Network, groups: Sequence[Group]) -> Pass:
    device = network.embeddings.device
    examples = [network.embed(example) for group in groups for example in group.examples]
    encoded = iter(encode_packed(network.style_extractor, examples) if examples else [])
    example_states = [[next(encoded) for _ in group.examples] for group in groups]
    samples = [sample for group in groups for sample in group.samples]
    content_states = encode_packed(network.content_extractor, _content_inputs(network, samples))

    styles = [network.style_vector(shown) if shown else network.plain_style for shown in example_states]
    read, latents = _with_latents(network, groups, content_states, styles)

    contents = iter(read)
    memories, owners, inputs, targets, segments = [], [], [], [], []
    for group, shown, style in zip(groups, example_states, styles, strict=True):
        own = [next(contents) for _ in group.samples]
        attends = shown and group.attend and network.reads_examples
        shared = [torch.cat(shown) + network.example_mark] if attends else []
        memories.append(torch.cat([torch.cat(own) + style, *shared]))
        owned = [number for number, states in enumerate(own) for _ in range(len(states))]
        owners.append(owned + [_SHARED] * (len(memories[-1]) - len(owned)))
        inputs.append([token for sample in group.samples for token in (PAD, *sample.target[:-1])])
        targets.append([token for sample in group.samples for token in sample.target])
        segments.append([number for number, sample in enumerate(group.samples) for _ in sample.target])

    def padded(rows: list[list[int]], value: int) -> Tensor:
        length = rounded_up(max(map(len, rows)), SHAPE_STEP)
        return torch.tensor([row + [value] * (length - len(row)) for row in rows], device=device)

    owner, segment = padded(owners, _PADDING)[:, None, :], padded(segments, _PADDING)
    visible = (owner == segment[:, :, None]) | (owner == _SHARED)
    memory = torch.stack([functional.pad(row, (0, 0, 0, owner.shape[2] - len(row))) for row in memories])
    states = network.generator(network.embed(padded(inputs, PAD)), segment, memory, visible)
    real = segment != _PADDING
    return Pass(groups, content_states, states[real], padded(targets, PAD)[real], latents)


def _with_latents(
    network: Network, groups: Sequence[Group], contents: Sequence[Tensor], styles: Sequence[Tensor]
) -> tuple[list[Tensor], Latents | None]:
    """The contents' states, each moved by the latent variable of its sample's style phrase, where there is a VAE."""
    keys = [group.style or number for number, group in enumerate(groups)]
    classes = dict(zip(keys, styles, strict=True))
    samples = [
        (list(classes).index(key), sample) for key, group in zip(keys, groups, strict=True) for sample in group.samples
    ]
    phrased = [(at, label, sample.phrase) for at, (label, sample) in enumerate(samples) if sample.phrase]
    moved = list(contents)
    if not (network.latent and phrased):
        return moved, None
    places, labels, phrases = zip(*phrased, strict=True)
    latents = draw_latents(network, [contents[at] for at in places], phrases, list(classes.values()), labels)
    for at, offset in zip(places, network.latent.offset(latents.draws), strict=True):
        moved[at] = moved[at] + offset
    return moved, latents


def _content_inputs(network: Network, samples: Sequence[Sample]) -> list[Tensor]:
    """Each sample's embedded tokens, after its visual prefix where it has frames."""
    inputs = [network.embed(sample.content) for sample in samples]
    clips = {i: torch.from_numpy(sample.frames) for i, sample in enumerate(samples) if sample.frames is not None}
    for length in sorted({len(clip) for clip in clips.values()}):
        alike = [i for i, clip in clips.items() if len(clip) == length]
        prefixes = network.projector(torch.stack([clips[i] for i in alike]).to(network.embeddings.device))
        for i, prefix in zip(alike, prefixes.float(), strict=True):
            inputs[i] = torch.cat([prefix, inputs[i]])
    return inputs


def exact_generation_loss(network: Network, result: Pass) -> Tensor:
    return functional.cross_entropy((result.states @ network.head.T).float(), result.targets)


def sample_losses(network: Network, result: Pass) -> Tensor:
    """The negative log-likelihood of each whole target."""
    losses = functional.cross_entropy((result.states @ network.head.T).float(), result.targets, reduction="none")
    lengths = [len(sample.target) for group in result.groups for sample in group.samples]
    return torch.stack([part.sum() for part in losses.split(lengths)])


def generation_loss(network: Network, result: Pass) -> Tensor:
    """Cross-entropy of the targets: the paper's L_DR (eq. 1) or L_Cap (eq. 5), or the rewrite loss, by the samples.

    The softmax runs over the batch's own tokens, T5's commonest ones, and a weighted sample of the rest.
    """
    head = network.head
    seen = {token for group in result.groups for sample in group.samples for token in (*sample.content, *sample.target)}
    seen.update(token for group in result.groups for example in group.examples for token in example)
    certain = torch.zeros(len(head), dtype=torch.bool)
    certain[:COMMON_TOKENS] = certain[list(seen)] = True
    rest = (~certain).nonzero()[:, 0]
    count = rounded_up(len(head) - len(rest) + SAMPLED_TOKENS, 16 * SHAPE_STEP) - (len(head) - len(rest))
    columns = torch.cat([certain.nonzero()[:, 0], rest[torch.randperm(len(rest))[:count]]])
    weight = torch.where(certain[columns], 0.0, torch.tensor(len(rest) / count).log())
    targets = (certain.cumsum(0) - 1).to(head.device)[result.targets]
    states = functional.pad(result.states, (0, 0, 0, -len(targets) % SHAPE_STEP))
    logits = (states @ head[columns].T)[: len(targets)].float() + weight.to(head.device)
    return functional.cross_entropy(logits, targets)


def v2l_loss(network: Network, result: Pass, most: int) -> Tensor:
    """L_V2L (eq. 6): the L2 distance between E_c's mean states for a picture and for its caption."""
    samples = [sample for group in result.groups for sample in group.samples][:most]
    with torch.no_grad():
        captions = encode_packed(network.content_extractor, [network.embed(sample.target) for sample in samples])
    gaps = [visual.mean(0) - text.mean(0) for visual, text in zip(result.content_states, captions, strict=False)]
    return torch.stack(gaps).norm(dim=-1).mean()


def contrastive_loss(first: Tensor, second: Tensor) -> Tensor:
    """Each row of `first` must pick out its own row of `second`, by cosine."""
    logits = functional.normalize(first.float(), dim=-1) @ functional.normalize(second.float(), dim=-1).T
    return functional.cross_entropy(logits.float() / TEMPERATURE, torch.arange(len(first), device=first.device))


def object_words_loss(network: Network, pictures: np.ndarray, object_words: Sequence[list[int]]) -> Tensor:
    """ADS-Cap's L_cont (eq. 1): a picture's mean prefix against the mean embedding of its caption's object words."""
    prefixes = network.projector(torch.from_numpy(pictures)[:, None].to(network.head.device))
    return contrastive_loss(prefixes.mean(1), torch.stack([network.embed(words).mean(0) for words in object_words]))
