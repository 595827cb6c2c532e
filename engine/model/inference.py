"""The network made ready for captioning, such that no result depends on what else is in the batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.model.network import Network
from engine.model.t5 import BLOCKED, Attention, Encoder, KeysValues
from engine.model.tokens import PAD

LENGTH_STEP = 8
_FEWEST_ROWS = 16


class SteadyLinear(nn.Module):
    """A linear layer that gives a row the same bits however many rows come with it.

    oneDNN's packed weights do, and are the faster too. BLAS switches kernels for few rows, so there they are padded.
    """

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.packed = weight.is_cpu and torch.backends.mkldnn.is_available()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach(), 64) if self.packed else weight.detach()

    def forward(self, x: Tensor) -> Tensor:
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, None, "none", [], "")
        rows = x.flatten(0, -2)
        padded = nn.functional.pad(rows, (0, 0, 0, -len(rows) % _FEWEST_ROWS))
        return (padded @ self.weight.T)[: len(rows)].unflatten(0, x.shape[:-1])


def prepare(network: Network, device: str) -> Network:
    network = network.to(device).eval().requires_grad_(False)
    for stack in (network.style_extractor, network.content_extractor, network.generator):
        for module in list(stack.modules()):
            for name, child in module.named_children():
                if isinstance(child, nn.Linear):
                    setattr(module, name, SteadyLinear(child.weight))
    return network


def rounded_up(length: int, step: int = LENGTH_STEP) -> int:
    return -(-length // step) * step


def encode_apart(encoder: Encoder, sequences: Sequence[Tensor]) -> list[Tensor]:
    """Each embedded sequence's states. Its padding depends on its own length alone."""
    states: dict[int, Tensor] = {}
    for length in {rounded_up(len(sequence)) for sequence in sequences}:
        alike = [i for i, sequence in enumerate(sequences) if rounded_up(len(sequence)) == length]
        x = torch.stack([nn.functional.pad(sequences[i], (0, 0, 0, length - len(sequences[i]))) for i in alike])
        real = torch.arange(length) < torch.tensor([len(sequences[i]) for i in alike])[:, None]
        for i, row in zip(alike, encoder(x, real.to(x.device)), strict=True):
            states[i] = row[: len(sequences[i])]
    return [states[i] for i in range(len(sequences))]


@dataclass(frozen=True)
class Examples:
    """A style's examples as G reads them, worked out once for all captions."""

    memory: list[KeysValues]  # by layer
    tokens: frozenset[int]


class Stepper:
    """Runs G one token at a time for several items, each with `width` hypotheses.

    An item's hypotheses share one cache, and each sees only its own ancestors in it, so reordering copies nothing.
    """

    def __init__(
        self,
        network: Network,
        contents: Sequence[Tensor],
        length: int,
        examples: Examples | None,
        example_bias: float,
        width: int,
    ) -> None:
        self.network, self.width, self.step = network, width, 0
        generator, count, device = network.generator, len(contents), network.head.device
        memory = torch.stack([nn.functional.pad(content, (0, 0, 0, length - len(content))) for content in contents])
        real = torch.arange(length) < torch.tensor([len(content) for content in contents])[:, None]
        self.memory_bias = torch.where(real, 0.0, BLOCKED)[:, None, None, :].to(device)
        self.memory = [layer.cross.keys_values(memory) for layer in generator.blocks]
        if examples:
            self.memory = [
                (_joined(own[0], shared[0]), _joined(own[1], shared[1]))
                for own, shared in zip(self.memory, examples.memory, strict=True)
            ]
            self.memory_bias = nn.functional.pad(
                self.memory_bias, (0, examples.memory[0][0].shape[2]), value=example_bias
            )
        _, heads, _, head_width = self.memory[0][0].shape
        self.cache = torch.empty(len(self.memory), 2, count, heads, 0, head_width, device=device)
        self.ancestors = torch.empty(count, width, 0, device=device)  # a bias over the cache
        # The tokens so far of each hypothesis, or None for an idle slot.
        self.paths: list[list[tuple[int, ...] | None]] = [[(PAD,)] * width for _ in contents]
        self.positions = generator.positions(1)

    def states(self) -> tuple[Tensor, list[list[int]]]:
        """G's state after each distinct hypothesis, and which of them each slot of each item has.

        Samples agree while they copy the plain caption, and end at different times, so about half need no work.
        """
        start, end, device = self.step * self.width, (self.step + 1) * self.width, self.cache.device
        if end > self.cache.shape[4]:
            self.cache = nn.functional.pad(self.cache, (0, 0, 0, 24 * self.width))
            self.positions = self.network.generator.positions(self.cache.shape[4] // self.width)
        own = torch.where(torch.eye(self.width, dtype=torch.bool, device=device), 0.0, BLOCKED)
        self.ancestors = torch.cat([self.ancestors, own.expand(len(self.ancestors), -1, -1)], dim=2)
        distances = self.positions[:, self.step, : self.step + 1].repeat_interleave(self.width, dim=1)
        bias = self.ancestors[:, None] + distances[None, :, None]

        slots, tokens, rows = self._distinct()
        gathering, spreading = torch.tensor(slots, device=device), torch.tensor(rows, device=device)

        def spread(attention: Attention, projected: Tensor) -> Tensor:
            return attention.split(nn.functional.embedding(spreading, projected))

        def attend(attention: Attention, normed: Tensor, memory: KeysValues, mask: Tensor) -> Tensor:
            queries = spread(attention, attention.q(normed))
            mixed = nn.functional.scaled_dot_product_attention(queries, *memory, attn_mask=mask, scale=1.0)
            return attention.o(mixed.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, gathering))

        x = self.network.embed(tokens)
        for layer, (keys, values), memory in zip(self.network.generator.blocks, self.cache, self.memory, strict=True):
            attention, normed = layer.attention, layer.attention.norm(x)
            keys[:, :, start:end] = spread(attention, attention.k(normed))
            values[:, :, start:end] = spread(attention, attention.v(normed))
            x = x + attend(attention, normed, (keys[:, :, :end], values[:, :, :end]), bias)
            x = x + attend(layer.cross, layer.cross.norm(x), memory, self.memory_bias)
            x = x + layer.feed(x)
        self.step += 1
        return self.network.generator.norm(x), rows

    def _distinct(self) -> tuple[list[int], list[int], list[list[int]]]:
        """The first slot and the latest token of each distinct hypothesis, and each slot's place among them."""
        slots: list[int] = []
        tokens: list[int] = []
        rows = []
        for item, paths in enumerate(self.paths):
            places: dict[tuple[int, ...] | None, int] = {None: 0}
            for slot, path in enumerate(paths):
                if path and path not in places:
                    places[path] = len(slots)
                    slots.append(item * self.width + slot)
                    tokens.append(path[-1])
            rows.append([places[path] for path in paths])
        return slots, tokens, rows

    def advance(self, parents: list[list[int]], tokens: list[list[int]]) -> None:
        """Each hypothesis goes on from one of its item's, with a token. PAD leaves its slot idle."""
        chosen = torch.tensor(parents, device=self.cache.device)
        self.ancestors = self.ancestors.take_along_dim(chosen[:, :, None], dim=1)
        self.paths = [
            [None if token == PAD else (*(paths[parent] or ()), token) for parent, token in zip(*moves, strict=True)]
            for paths, *moves in zip(self.paths, parents, tokens, strict=True)
        ]

    def keep(self, items: list[int]) -> None:
        self.memory = [(keys[items], values[items]) for keys, values in self.memory]
        self.memory_bias, self.cache = self.memory_bias[items], self.cache[:, :, items]
        self.ancestors, self.paths = self.ancestors[items], [self.paths[item] for item in items]


def _joined(own: Tensor, shared: Tensor) -> Tensor:
    return torch.cat([own, shared.expand(len(own), -1, -1, -1)], dim=2)
