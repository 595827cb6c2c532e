"""Attention over an opening that all captions share, and over each one's tree of drafts, which share their starts.

Every product has one shape whatever the batch, and masked slots add exact zeros, so no caption depends on another.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from engine.model.t5 import BLOCKED
from engine.model.tuned.llama import Llama, States

SLOTS = 32  # of a block of the cache
SHARED_ROWS = 48  # the opening is read by so many queries at a time
ROOT = -1


class Opening(NamedTuple):
    """The shared start of the prompt, as the model has read it."""

    keys: Tensor  # (layers, key heads, head size, tokens)
    values: Tensor  # (layers, key heads, tokens, head size)
    length: int  # the rest is padding: in a ragged product, a row's bits depend on its place

    @classmethod
    def of(cls, llama: Llama, tokens: Sequence[int]) -> "Opening":
        keys, values = [], []

        def attend(layer: int, *parts: Tensor) -> Tensor:
            query, key, value = (part.transpose(0, 1)[None] for part in parts)
            keys.append(key.mT)
            values.append(value)
            return scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)[0].transpose(0, 1)

        llama.states(torch.tensor(tokens), torch.arange(len(tokens)), attend)
        spare = -len(tokens) % SLOTS
        padded = pad(torch.cat(keys), (0, spare)), pad(torch.cat(values), (0, 0, 0, spare))
        return cls(padded[0].contiguous(), padded[1].contiguous(), len(tokens))


class Node(NamedTuple):
    token: int
    parent: int  # a node's number in its tree, or ROOT


class Trees:
    """Nodes are numbered as they are added. Each sees the opening, its ancestors and itself."""

    def __init__(self, llama: Llama, opening: Opening, count: int, width: int) -> None:
        self.llama, self.opening, self.width = llama, opening, width
        self.lineages: list[list[tuple[int, ...]]] = [[] for _ in range(count)]
        self._blocks: list[Tensor] = []  # each (layers, keys and values, trees, key heads, SLOTS, head size)

    def grow(self, nodes: Sequence[Sequence[Node]], pictures: Tensor | None = None) -> States:
        """Add up to `width` nodes to each tree, and return the state after each, in order."""
        places, lineages = [], []
        for tree, own in enumerate(nodes):
            for row, node in enumerate(own):
                known = self.lineages[tree]
                known.append((*(() if node.parent == ROOT else known[node.parent]), len(known)))
                places.append((tree, row, len(known) - 1))
                lineages.append(known[-1])
        layers, key_heads, start, size = self.opening.values.shape
        device, count = self.opening.values.device, len(nodes)
        while len(self._blocks) * SLOTS < max(map(len, self.lineages)):
            self._blocks.append(torch.zeros(layers, 2, count, key_heads, SLOTS, size, device=device))
        trees, rows, slots = torch.tensor(places, device=device).unbind(1)
        seen = [(tree, row, slot) for (tree, row, _), line in zip(places, lineages, strict=True) for slot in line]
        bias = torch.full((count, self.width, len(self._blocks) * SLOTS), BLOCKED, device=device)
        bias[torch.tensor(seen, device=device).unbind(1)] = 0.0
        bias = bias.repeat_interleave(self.llama.sizes.heads // key_heads, 1)[:, None]
        writes = [(slots // SLOTS == number).nonzero()[:, 0] for number in range(len(self._blocks))]
        fresh = [(block, at, trees[at], slots[at] % SLOTS) for block, at in zip(self._blocks, writes, strict=True)]

        def attend(layer: int, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            for block, at, tree, slot in fresh:
                if len(at):
                    block[layer, 0][tree, :, slot], block[layer, 1][tree, :, slot] = keys[at], values[at]
            grouped = queries.unflatten(1, (key_heads, -1)) * size**-0.5
            spread = grouped.new_zeros(count, key_heads, self.width, *grouped.shape[2:])
            spread[trees, :, rows] = grouped
            own = torch.cat([spread.flatten(2, 3) @ block[layer, 0].mT for block in self._blocks], -1).add_(bias)
            shared = _times_shared(grouped, self.opening.keys[layer])
            shared[..., self.opening.length :] = BLOCKED
            own_scores = own.unflatten(2, (self.width, -1))[trees, :, rows]
            shares = torch.cat([shared, own_scores], -1).softmax(-1)
            own.unflatten(2, (self.width, -1))[trees, :, rows] = shares[..., -own.shape[-1] :]
            mixed = torch.zeros_like(spread).flatten(2, 3)
            for block, part in zip(self._blocks, own.split(SLOTS, -1), strict=True):
                mixed += part.contiguous() @ block[layer, 1]
            from_own = mixed.unflatten(2, (self.width, -1))[trees, :, rows]
            return from_own.add_(_times_shared(shares[..., :start], self.opening.values[layer]))

        tokens = torch.tensor([node.token for own in nodes for node in own])
        positions = torch.tensor([self.opening.length + len(line) - 1 for line in lineages])
        return self.llama.states(tokens, positions, attend, pictures)

    def drop(self, tree: int) -> None:
        """The last tree takes its place."""
        for number, block in enumerate(self._blocks):
            block[:, :, tree] = block[:, :, -1]
            self._blocks[number] = block[:, :, :-1]
        self.lineages[tree] = self.lineages[-1]
        self.lineages.pop()


def _times_shared(rows: Tensor, shared: Tensor) -> Tensor:
    """(nodes, key heads, group, m) times (key heads, m, n)"""
    nodes, _, group, _ = rows.shape
    by_head = pad(rows.transpose(0, 1).flatten(1, 2), (0, 0, 0, -nodes * group % SHARED_ROWS))
    product = torch.cat([block.contiguous() @ shared for block in by_head.split(SHARED_ROWS, 1)], 1)
    return product[:, : nodes * group].unflatten(1, (nodes, group)).transpose(0, 1)
