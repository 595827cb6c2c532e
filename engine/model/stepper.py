"""G, one token at a time. No item's result depends on the others in its batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from engine.model.network import Network
from engine.model.t5 import BLOCKED, Attention, KeysValues
from engine.model.tokens import PAD

STEPS_AHEAD = 16  # that the cache makes room for at a time
QUERY_BLOCK = 32  # the examples are read by so many rows at a time, since BLAS picks its kernel by that number


def memory_of(attention: Attention, states: Tensor) -> KeysValues:
    """The keys are (items, heads, head width, length): for so few queries, that beats the fused kernel twofold."""
    keys, values = attention.keys_values(states)
    return keys.mT.contiguous(), values.contiguous()


@dataclass(frozen=True)
class Examples:
    """A style's examples as G reads them, worked out once for all captions."""

    memory: list[KeysValues]  # by layer
    tokens: frozenset[int]


class Stepper:
    """Runs G for several items, each with `width` hypotheses.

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
        self.examples, self.example_bias = examples, example_bias
        self.layers, self.device = network.generator.blocks, network.head.device
        memory = torch.stack([pad(content, (0, 0, 0, length - len(content))) for content in contents])
        real = torch.arange(length) < torch.tensor([len(content) for content in contents])[:, None]
        self.memory_bias = torch.where(real, 0.0, BLOCKED)[:, None, None, :].to(self.device)
        self.memory = [memory_of(layer.cross, memory) for layer in self.layers]
        self.cache = [(keys[..., :0], values[:, :, :0]) for keys, values in self.memory]
        self.ancestors = torch.empty(len(contents), width, 0, device=self.device)  # a bias over the cache
        # The tokens so far of each hypothesis, or None for an idle slot.
        self.paths: list[list[tuple[int, ...] | None]] = [[(PAD,)] * width for _ in contents]
        self.positions = network.generator.positions(1)

    def states(self) -> tuple[Tensor, list[list[int]]]:
        """G's state after each distinct hypothesis, and which of them each slot of each item has.

        Samples agree while they copy the plain caption, and end at different times, so about half need no work.
        """
        start, end = self.step * self.width, (self.step + 1) * self.width
        if self.step % STEPS_AHEAD == 0:
            self._grow()
        own = torch.where(torch.eye(self.width, dtype=torch.bool, device=self.device), 0.0, BLOCKED)
        self.ancestors = torch.cat([self.ancestors, own.expand(len(self.ancestors), -1, -1)], dim=2)
        distances = self.positions[:, self.step, : self.step + 1].repeat_interleave(self.width, dim=1)
        bias = self.ancestors[:, None] + distances[None, :, None]

        slots, tokens, rows = self._distinct()
        heads = torch.arange(bias.shape[1], device=self.device)
        places, firsts = torch.tensor(rows, device=self.device), torch.tensor(slots, device=self.device)[:, None]
        spreading = places[:, None] * len(heads) + heads[:, None]
        gathering = (firsts // self.width * len(heads) + heads) * self.width + firsts % self.width

        def spread(projected: Tensor) -> Tensor:
            """(distinct, heads * head width) to (items, heads, slots, head width)"""
            return torch.embedding(projected.reshape(len(slots) * len(heads), -1), spreading)

        def gather(mixed: Tensor) -> Tensor:
            return torch.embedding(mixed.flatten(0, 2), gathering).flatten(1)

        x = self.network.embed(tokens)
        for number, (layer, (keys, values)) in enumerate(zip(self.layers, self.cache, strict=True)):
            queries, new_keys, new_values = map(spread, layer.attention.project(x))
            keys[..., start:end], values[:, :, start:end] = new_keys.mT, new_values
            shares = (queries @ keys[..., :end]).add_(bias).softmax(-1)
            x = x + layer.attention.o(gather(shares @ values[:, :, :end]))
            x = x + layer.cross.o(gather(self._read(spread(layer.cross.queries(x)), number)))
            x = x + layer.feed(x)
        self.step += 1
        return self.network.generator.norm(x), rows

    def _read(self, queries: Tensor, layer: int) -> Tensor:
        """One attention over an item's own memory and the examples', which all items share."""
        keys, values = self.memory[layer]
        scores = (queries @ keys).add_(self.memory_bias)
        if not self.examples:
            return scores.softmax(-1) @ values
        shared_keys, shared_values = self.examples.memory[layer]
        shared = _times_shared(queries, shared_keys).add_(self.example_bias)
        own, shared = torch.cat([scores, shared], -1).softmax(-1).split([scores.shape[-1], shared.shape[-1]], -1)
        return (own @ values).add_(_times_shared(shared, shared_values))

    def _grow(self) -> None:
        room = STEPS_AHEAD * self.width
        for layer, (keys, values) in enumerate(self.cache):
            self.cache[layer] = pad(keys, (0, room)), pad(values, (0, 0, 0, room))
        self.positions = self.network.generator.positions(self.step + STEPS_AHEAD)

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
        chosen = torch.tensor(parents, device=self.device)
        self.ancestors = self.ancestors.take_along_dim(chosen[:, :, None], dim=1)
        self.paths = [
            [None if token == PAD else (*(paths[parent] or ()), token) for parent, token in zip(*moves, strict=True)]
            for paths, *moves in zip(self.paths, parents, tokens, strict=True)
        ]

    def drop(self, item: int) -> None:
        """The last item takes its place."""

        def without(rows: Tensor) -> Tensor:
            rows[item] = rows[-1]
            return rows[:-1]

        self.memory = [(without(keys), without(values)) for keys, values in self.memory]
        self.cache = [(without(keys), without(values)) for keys, values in self.cache]
        self.memory_bias, self.ancestors = without(self.memory_bias), without(self.ancestors)
        self.paths[item] = self.paths[-1]
        self.paths.pop()


def _times_shared(rows: Tensor, shared: Tensor) -> Tensor:
    """(items, heads, slots, m) times (1, heads, m, n)"""
    items, _, slots, _ = rows.shape
    by_head = pad(rows.transpose(0, 1).flatten(1, 2), (0, 0, 0, -items * slots % QUERY_BLOCK))
    product = torch.cat([block @ shared[0] for block in by_head.split(QUERY_BLOCK, 1)], 1)
    return product[:, : items * slots].unflatten(1, (items, slots)).transpose(0, 1)
