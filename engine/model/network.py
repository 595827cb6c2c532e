"""The one network that training and captioning share: FS-StyleCap's E_s, E_c, G and projector."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from engine.errors import ModelError
from engine.model.bundle import Architecture
from engine.model.familiar import FamiliarVoices
from engine.model.latent import LatentSpace
from engine.model.projector import Projector
from engine.model.t5 import Decoder, Encoder, T5Shape, stack_weights

STYLE_SPACE = 128
ROW_LENGTH = 64


class Network(nn.Module):
    embeddings: Tensor
    head: Tensor
    plain_style: Tensor

    def __init__(self, architecture: Architecture, base: Path) -> None:
        """The pretrained T5 in `base`, with new layers at random. The embeddings and the head are never trained."""
        super().__init__()
        try:
            shape, checkpoint = T5Shape.read(base), load_file(base / "model.safetensors")
        except (OSError, ValueError, KeyError, SafetensorError) as error:
            raise ModelError(
                f"The T5 model in {base} is damaged ({error}). Delete it and download it again."
            ) from error
        with torch.device("meta"):
            self.style_extractor, self.content_extractor, self.generator = (
                Encoder(shape),
                Encoder(shape),
                Decoder(shape),
            )
        again = load_file(base / "model.safetensors")  # mapped, so a page is copied only if it is written to
        self.style_extractor.load_state_dict(stack_weights(again, "encoder"), assign=True)
        self.content_extractor.load_state_dict(stack_weights(checkpoint, "encoder"), assign=True)
        self.generator.load_state_dict(stack_weights(checkpoint, "decoder"), assign=True)
        embeddings = checkpoint["shared.weight"]
        head = checkpoint["lm_head.weight"] if "lm_head.weight" in checkpoint else embeddings * shape.width**-0.5
        self.register_buffer("embeddings", embeddings, persistent=False)
        self.register_buffer("head", head, persistent=False)

        self.projector = Projector(
            architecture.vector_size, shape.width, architecture.prefix_length, architecture.projector_layers
        )
        self.example_mark = nn.Parameter(torch.zeros(shape.width))  # tells G an example's tokens from the content's
        self.style_head = nn.Linear(shape.width, STYLE_SPACE)
        self.register_buffer("plain_style", torch.zeros(shape.width))  # the paper's s_src
        self.latent = LatentSpace(shape.width, architecture.latent_size) if architecture.latent_size else None
        voices = architecture.familiar_voices
        self.familiar = FamiliarVoices(shape.width, voices) if voices else None
        self.reads_examples = architecture.reads_examples

    def embed(self, tokens: Sequence[int] | Tensor) -> Tensor:
        return self.embeddings[torch.as_tensor(tokens, device=self.embeddings.device)]

    def style_vector(self, example_states: Sequence[Tensor]) -> Tensor:
        """s_tgt: the mean over the examples of E_s's mean state, moved by the voices that it resembles."""
        mean = torch.stack([states.mean(0) for states in example_states]).mean(0)
        return self.familiar(mean) if self.familiar else mean

    def push(self, style: Tensor, scale: float) -> Tensor:
        """s = λ(s_tgt − s_src) + s_src"""
        return scale * (style - self.plain_style) + self.plain_style

    def style_points(self, style_vectors: Tensor) -> Tensor:
        """Unit vectors that lie close for sentences of one style, whatever they are about."""
        return functional.normalize(self.style_head(style_vectors).float(), dim=-1)


def encode_packed(encoder: Encoder, sequences: Sequence[Tensor]) -> list[Tensor]:
    """Each embedded sequence's states. Sequences share rows, so that almost nothing is spent on padding."""
    length = max(ROW_LENGTH, *map(len, sequences))
    rows: list[list[int]] = []
    free: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda i: -len(sequences[i])):
        row = next((r for r, room in enumerate(free) if room >= len(sequences[index])), len(rows))
        if row == len(rows):
            rows.append([])
            free.append(length)
        rows[row].append(index)
        free[row] -= len(sequences[index])

    parts, owners = [], []
    for members, room in zip(rows, free, strict=True):
        parts += [*(sequences[index] for index in members), sequences[0].new_zeros(room, sequences[0].shape[1])]
        owners += [*members, -1]
    sizes = [len(part) for part in parts]
    segments = torch.tensor(owners).repeat_interleave(torch.tensor(sizes)).view(len(rows), length)
    states = encoder(torch.cat(parts).view(len(rows), length, -1), segments.to(sequences[0].device))
    by_owner = dict(zip(owners, states.flatten(0, 1).split(sizes), strict=True))
    return [by_owner[index] for index in range(len(sequences))]
