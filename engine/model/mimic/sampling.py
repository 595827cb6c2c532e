"""The mimic's drafts: a few samples for each plain caption, under the same rules as G's."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from engine.model.bases import Report, optional_base
from engine.model.english import FUNCTION_WORDS, words_of
from engine.model.mimic import prompt
from engine.model.mimic.verdict import Verdict, odds
from engine.model.prepared import NumberType
from engine.model.quoting import Phrases, Quoting
from engine.model.rules import Draft, Rules
from engine.model.search import Option, options_in
from engine.model.tuned.adapter import Adapter
from engine.model.tuned.critic import Critic
from engine.model.tuned.llama import HEAD
from engine.model.tuned.matrices import load_llama, loading
from engine.model.tuned.pieces import Pieces, signs_of
from engine.model.tuned.trees import ROOT, Node, Opening, Trees

MOST_OPENING, MOST_QUESTION = 1200, 96  # tokens; longer ones are left to G
NEAR = 3.5  # in nats. A sample ends, unfinished, where the rules bar every token so near to the likeliest.


@dataclass(frozen=True)
class Heat:
    """A sample is hot until it has become unlikely, and then cool.

    Any opening of a thought can be finished sensibly, so the variety goes there, and the care into the rest.
    """

    samples: int = 4
    hot: float = 1.0
    cool: float = 0.1
    surprise: float = 5.0  # in nats
    echo: float = 1.0  # added to the log-probability of a word that the examples use and the caption has not
    quote: float = 2.0  # taken from that of a word that would go on with a phrase of theirs, which is not lent

    def temperature(self, draft: Draft) -> float:
        return self.hot if -draft.likelihood < self.surprise else self.cool


class Task(NamedTuple):
    plain: str
    rules: Rules
    seed: str


class _Sample(NamedTuple):
    node: int  # its last token's
    draft: Draft = Draft()
    pending: bytes = b""
    remarks: tuple[Tensor, ...] = ()  # the critic's, on each state so far


@dataclass
class _Item:
    rules: Rules
    heat: Heat
    rng: random.Random
    signs: frozenset[bytes]
    echoes: frozenset[str]
    unlent: Phrases
    most_tokens: int
    waiting: list[Node]  # to be added to its tree
    alive: list[_Sample]
    finished: list[Draft] = field(default_factory=list)

    def favour(self, draft: Draft, longer: Draft) -> float:
        if longer.word == draft.word:
            return 0.0
        run = (*[unit for unit in longer.units if unit[-1].isalnum()][-2:], longer.word)
        if run in self.unlent or run[-2:] in self.unlent:
            return -self.heat.quote
        return self.heat.echo * (longer.word in self.echoes and longer.word not in longer.units)


class Mimic:
    def __init__(self, adapter: Adapter, base: Path, device: str, numbers: NumberType) -> None:
        self._llama, self._pieces = load_llama(adapter, base, device, numbers), Pieces(base)
        self._opening = lru_cache(maxsize=4)(lambda tokens: Opening.of(self._llama, tokens))
        self.critic = Critic.of(adapter)
        [self._end] = self._pieces.encode(prompt.END)

    def drafts(self, examples: Sequence[str], tasks: Sequence[Task], heat: Heat) -> list[list[Draft]]:
        """Each task's finished drafts. There may be none."""
        opening = tuple(self._pieces.encode(prompt.opening(examples)))
        longest = max(len(self._pieces.encode(example)) for example in examples)
        quoting = Quoting(examples)
        items = [self._item(task, examples, quoting, longest, heat) for task in tasks]
        active = [item for item in items if len(item.waiting) <= MOST_QUESTION and len(opening) <= MOST_OPENING]
        if active:
            trees = Trees(self._llama, self._opening(opening), len(active), heat.samples)
            while active:
                self._step(trees, active)
        return [item.finished for item in items]

    def _item(self, task: Task, examples: Sequence[str], quoting: Quoting, longest: int, heat: Heat) -> _Item:
        asked = self._pieces.encode(prompt.question(task.plain))
        return _Item(
            task.rules,
            heat,
            random.Random(task.seed.encode(errors="replace")),
            signs_of("".join([task.plain, *examples])),
            frozenset(words_of(" ".join(examples))) - FUNCTION_WORDS - set(words_of(task.plain)),
            quoting.unlent_runs(task.plain) | quoting.unlent_pairs(task.plain),
            most_tokens=len(asked) + longest + 8,
            waiting=[Node(token, ROOT + number) for number, token in enumerate(asked)],
            alive=[_Sample(len(asked) - 1)] * heat.samples,
        )

    def _step(self, trees: Trees, items: list[_Item]) -> None:
        """One pass of the model. Items that are done leave the list."""
        rows: dict[tuple[int, int], int] = {}  # of the states, by tree and node
        for tree, item in enumerate(items):
            for number in range(min(trees.width, len(item.waiting))):
                rows[tree, len(trees.lineages[tree]) + number] = len(rows)
        states = trees.grow([item.waiting[: trees.width] for item in items])
        for item in items:
            del item.waiting[: trees.width]
        ready = [(tree, item) for tree, item in enumerate(items) if not item.waiting]
        if not ready:
            return
        asked = sorted({(tree, sample.node) for tree, item in ready for sample in item.alive})
        states = states.at([rows[place] for place in asked])
        options = dict(zip(asked, options_in(self._llama.linears[HEAD](states.last)), strict=True))
        remarks = dict(zip(asked, map(self._remarks, torch.cat(states, 1).cpu()), strict=True))
        for tree, item in reversed(ready):
            samples, item.alive = item.alive, []
            for sample in samples:
                sample = sample._replace(remarks=sample.remarks + remarks[tree, sample.node])
                self._extend(item, sample, options[tree, sample.node], len(trees.lineages[tree]))
            if not item.alive:
                trees.drop(tree)
                items[tree] = items[-1]
                items.pop()

    def _remarks(self, state: Tensor) -> tuple[Tensor, ...]:
        return () if self.critic is None else (self.critic(state),)

    def _extend(self, item: _Item, sample: _Sample, options: list[Option], nodes: int) -> None:
        allowed: list[tuple[float, int, Draft, bytes]] = []
        for likelihood, token in options:
            if likelihood < options[0][0] - NEAR:
                break
            if outcome := self._outcome(item, sample, token, likelihood):
                allowed.append((likelihood, token, *outcome))
        if not allowed:
            return
        temperature = item.heat.temperature(sample.draft)
        # Gumbel noise: the best of the noisy scores is a sample.
        noisy = [
            likelihood + item.favour(sample.draft, longer) - temperature * math.log(item.rng.expovariate(1) + 1e-20)
            for likelihood, _, longer, _ in allowed
        ]
        _, token, longer, pending = allowed[noisy.index(max(noisy))]
        if token == self._end:
            item.finished.append(longer._replace(verdict=_verdict(sample.remarks)))
        elif longer.tokens < item.most_tokens:
            node = Node(token, sample.node)
            if node not in item.waiting:
                item.waiting.append(node)
            item.alive.append(_Sample(nodes + item.waiting.index(node), longer, pending, sample.remarks))

    def _outcome(self, item: _Item, sample: _Sample, token: int, likelihood: float) -> tuple[Draft, bytes] | None:
        """The draft with the token, and the bytes of an unfinished character. None if that breaks a rule."""
        if token == self._end:
            draft = None if sample.pending else item.rules.finish(sample.draft, likelihood)
            return (draft, b"") if draft else None
        spelt = self._pieces.spell(sample.pending, token, item.signs)
        draft = item.rules.write(sample.draft, spelt[0], likelihood) if spelt else None
        return (draft, spelt[1]) if spelt and draft else None


def _verdict(remarks: Sequence[Tensor]) -> Verdict | None:
    return Verdict(*odds(torch.stack(list(remarks)).mean(0), remarks[-1]).sigmoid().tolist()) if remarks else None


def load_mimic(adapter: Adapter | None, device: str, numbers: NumberType, report: Report) -> Mimic | None:
    if not (adapter and (base := optional_base(adapter.base, report, "captions follow your examples less well"))):
        return None
    with loading(base):
        return Mimic(adapter, base, device, numbers)
