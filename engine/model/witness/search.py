"""The witness's drafts: a beam search under the same rules as G's. A clip's glimpses must agree on each token."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from engine.model.device import release_freed_memory
from engine.model.prepared import NumberType
from engine.model.rules import Draft, Rules
from engine.model.search import Option, beam_moves, options_in
from engine.model.tokens import END
from engine.model.tuned.adapter import Adapter
from engine.model.tuned.llama import HEAD
from engine.model.tuned.matrices import load_llama, loading
from engine.model.tuned.pieces import Pieces, signs_of
from engine.model.tuned.trees import ROOT, Node, Opening, Trees
from engine.model.witness.prompt import MOST_QUESTION, Prompt

MOST_TOKENS = 28
TOGETHER = 16  # glimpses, of 6 MB each


class Sight(NamedTuple):
    glimpses: np.ndarray
    concepts: Sequence[str]
    rules: Rules


@dataclass
class _Item:
    rules: Rules
    alive: list[Draft]
    nodes: list[int]  # of the drafts' last tokens, in each of its trees
    finished: list[Draft] = field(default_factory=list)


class Witness:
    def __init__(self, adapter: Adapter, base: Path, device: str, numbers: NumberType) -> None:
        with loading(base):
            self._llama, self._pieces = load_llama(adapter, base, device, numbers), Pieces(base)
            self._prompt = Prompt(self._pieces)
        self._opening = Opening.of(self._llama, self._prompt.opening)
        self._spell = cache(self._spelt)

    def drafts(self, sights: Sequence[Sight], beams: int) -> list[list[Draft]]:
        """Each sight's finished drafts. There may be none."""
        size = TOGETHER // max(len(sight.glimpses) for sight in sights)
        groups = (sights[at : at + size] for at in range(0, len(sights), size))
        found = [drafts for group in groups for drafts in self._search(group, beams)]
        release_freed_memory()  # or restyling's would come on top
        return found

    def _spelt(self, signs: frozenset[bytes], token: int) -> str | None:
        spelt = self._pieces.spell(b"", token, signs)
        return spelt[0] if spelt and not spelt[1] else None

    def _search(self, sights: Sequence[Sight], beams: int) -> list[list[Draft]]:
        items, owners, nodes = [], [], []  # there is a tree, and an owner, for each glimpse
        for glimpses, concepts, rules in sights:
            asked = [*self._prompt.question(glimpses.shape[1] // self._llama.sizes.width, concepts), self._prompt.cue]
            spell = partial(self._spell, signs_of("".join(concepts)))
            items.append(_Item(replace(rules, spell=spell, symbols={}), [Draft()], [len(asked) - 1]))
            owners += [len(items) - 1] * len(glimpses)
            nodes += [[Node(token, ROOT + number) for number, token in enumerate(asked)]] * len(glimpses)
        trees = Trees(self._llama, self._opening, len(owners), MOST_QUESTION)
        pictures = torch.from_numpy(np.concatenate([sight.glimpses for sight in sights]))
        states = trees.grow(nodes, pictures).last[np.cumsum([len(own) for own in nodes]) - 1]
        trees.width = beams
        while True:
            logits = self._llama.linears[HEAD](states).split([len(items[owner].alive) for owner in owners])
            grown = {
                owner: self._advance(
                    items[owner],
                    [rows for rows, other in zip(logits, owners, strict=True) if other == owner],
                    len(trees.lineages[owners.index(owner)]),
                    beams,
                )
                for owner in set(owners)
            }
            for tree in reversed(range(len(owners))):
                if not grown[owners[tree]]:
                    trees.drop(tree)
                    owners[tree] = owners[-1]
                    owners.pop()
            if not owners:
                return [item.finished for item in items]
            states = trees.grow([grown[owner] for owner in owners]).last

    def _advance(self, item: _Item, logits: list[Tensor], known: int, beams: int) -> list[Node]:
        """The nodes to add to the item's trees, which have `known` so far."""
        agreed = logits[0] if len(logits) == 1 else torch.stack(logits).sort(0).values.mean(0)  # in any order
        options = [[self._with_end(option) for option in own] for own in options_in(agreed)]
        moves = beam_moves(item.rules, item.alive, options, beams, item.finished)
        moves = [move for move in moves if move[2].tokens < MOST_TOKENS]
        nodes = [Node(token, item.nodes[parent]) for parent, token, _ in moves]
        item.alive, item.nodes = [draft for _, _, draft in moves], list(range(known, known + len(moves)))
        return nodes

    def _with_end(self, option: Option) -> Option:
        """The rules know a caption's end by T5's token."""
        return (option[0], END) if option[1] == self._prompt.end else option
