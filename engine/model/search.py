"""Batched beam search and sampling under each item's own rules."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from torch import Tensor

from engine.model.inference import Examples, SteadyLinear, Stepper, rounded_up
from engine.model.network import Network
from engine.model.phrases import Phrasing
from engine.model.rules import Draft, Guide, Rules
from engine.model.tokens import END, PAD

CHOICES = 10  # tokens tried for each hypothesis at each step
TAG_LIKELIHOOD = -2.5
MEMORY_STEP = 48
PATIENCE = 1.0  # how far a beam may trail the best finished draft and go on, since its words may yet earn merit


@dataclass(frozen=True)
class Request:
    content: Tensor  # E_c's states plus the style vector
    tokens: Sequence[int]  # the input's, which the caption may copy however rare they are
    rules: Rules
    most_tokens: int
    seed: str = ""
    phrasing: Phrasing | None = None
    tags: Mapping[str, Sequence[int]] = field(
        default_factory=dict
    )  # a word in a hashtag has other tokens, which G seldom finds
    guides: Sequence[Guide] = ()  # for the slots that are left after the samples


@dataclass(frozen=True)
class Plan:
    """With no temperatures, a beam search. With them, one sample at each, where 0 is greedy."""

    width: int
    temperatures: Sequence[float] = ()
    examples: Examples | None = None
    example_bias: float = 0.0
    novelty_penalty: float = 0.0


@dataclass
class _Item:
    request: Request
    rng: random.Random
    rare: list[int]
    alive: list[Draft | None]
    finished: list[Draft] = field(default_factory=list)

    @property
    def is_done(self) -> bool:
        return not any(self.alive)


Option = tuple[float, int]  # log-probability and token
Move = tuple[int, int, Draft | None]  # parent, token and outcome


class Searcher:
    def __init__(self, network: Network, head_tokens: Sequence[int]) -> None:
        self.network, self.common = network, list(head_tokens)
        self._common = frozenset(head_tokens)
        self._head = SteadyLinear(network.head[self.common])

    def search(self, requests: Sequence[Request], plan: Plan) -> list[list[Draft]]:
        """Each request's finished drafts. There may be none."""
        shared = plan.examples.tokens if plan.examples else frozenset()
        items = [
            _Item(
                request,
                random.Random(request.seed),
                sorted({*request.tokens, *shared} - self._common),
                _start(request, plan),
            )
            for request in requests
        ]
        for length in {rounded_up(len(request.content), MEMORY_STEP) for request in requests}:
            self._run([i for i in items if rounded_up(len(i.request.content), MEMORY_STEP) == length], length, plan)
        return [item.finished for item in items]

    def _run(self, items: list[_Item], length: int, plan: Plan) -> None:
        contents = [item.request.content for item in items]
        stepper = Stepper(self.network, contents, length, plan.examples, plan.example_bias, plan.width)
        while items:
            parents, tokens = [], []
            for item, options in zip(items, self._options(*stepper.states(), items), strict=True):
                moves = _sample(item, options, plan) if plan.temperatures else _beam(item, options)
                moves += [(0, PAD, None)] * (plan.width - len(moves))
                item.alive = [draft if stepper.step < item.request.most_tokens else None for _, _, draft in moves]
                parents.append([parent for parent, _, _ in moves])
                tokens.append([token for _, token, _ in moves])
            stepper.advance(parents, tokens)
            going = [number for number, item in enumerate(items) if not item.is_done]
            if len(going) <= 0.75 * len(items):
                stepper.keep(going)
                items = [items[number] for number in going]

    def _options(self, states: Tensor, places: list[list[int]], items: list[_Item]) -> list[list[list[Option]]]:
        """The likeliest tokens by item and hypothesis, among the common ones and the item's own rare ones."""
        logits = self._head(states)
        top = logits.topk(min(CHOICES, logits.shape[-1]))
        totals = (top.values[..., 0] - logits.log_softmax(-1).amax(-1)).tolist()
        values, columns = top.values.tolist(), top.indices.tolist()
        options = []
        for item, own in zip(items, places, strict=True):
            live = sorted({place for place, draft in zip(own, item.alive, strict=True) if draft})
            rares = (
                (states[live][:, None] * self.network.head[item.rare]).sum(-1).tolist()
                if item.rare
                else [[]] * len(live)
            )
            choices, wholes = {}, {}
            for place, rare in zip(live, rares, strict=True):
                pairs = [(value, self.common[c]) for value, c in zip(values[place], columns[place], strict=True)]
                pairs = sorted([*pairs, *zip(rare, item.rare, strict=True)], reverse=True)[:CHOICES]
                peak = max([totals[place], *rare])
                whole = peak + math.log(sum(math.exp(value - peak) for value in (totals[place], *rare)))
                wholes[place] = whole
                choices[place] = [(value - whole, token) for value, token in pairs]
            rows = [choices[place] if draft else [] for place, draft in zip(own, item.alive, strict=True)]
            for slot, (place, draft) in enumerate(zip(own, item.alive, strict=True)):
                if draft and draft.guide:
                    token = draft.guide.tokens[draft.tokens]
                    rows[slot] = [(float((states[place] * self.network.head[token]).sum()) - wholes[place], token)]
            options.append(rows)
        return options


def _start(request: Request, plan: Plan) -> list[Draft | None]:
    samples = len(plan.temperatures) or 1
    drafts = [Draft()] * samples + [Draft(guide=guide) for guide in request.guides]
    return [*drafts, *[None] * (plan.width - len(drafts))]


def _beam(item: _Item, options: list[list[Option]]) -> list[Move]:
    width = len(item.alive)
    ranked = sorted(
        (
            (draft.likelihood + draft.merit + likelihood, slot, token, likelihood, draft)
            for slot, draft in enumerate(item.alive)
            if draft
            for likelihood, token in options[slot]
        ),
        reverse=True,
    )
    grown: list[tuple[int, int, Draft]] = []
    for _, slot, token, likelihood, draft in ranked:
        if longer := item.request.rules.extend(draft, token, likelihood):
            grown.append((slot, token, longer))
            if len(grown) == 3 * width and not item.request.rules.wanted:
                break
    moves: list[Move] = []
    for slot, token, longer in sorted(grown, key=lambda move: -move[2].likelihood - move[2].merit):
        if token == END:
            item.finished.append(longer)
        else:
            moves.append((slot, token, longer))
            if len(moves) == width:
                break
    best = max((draft.likelihood + draft.merit for draft in item.finished), default=-math.inf)
    return moves if any(draft and draft.likelihood + draft.merit > best - PATIENCE for _, _, draft in moves) else []


def _sample(item: _Item, options: list[list[Option]], plan: Plan) -> list[Move]:
    moves: list[Move] = []
    phrasing = item.request.phrasing
    for slot, (draft, temperature) in enumerate(zip_longest(item.alive, plan.temperatures)):
        moves.append((slot, PAD, None))
        if not draft:
            continue
        scored = []
        offered = [] if draft.guide else [(TAG_LIKELIHOOD, token) for token in item.request.tags.get(draft.word, ())]
        for likelihood, token in (*options[slot], *offered):
            context, novelty = phrasing.step(draft.context, token) if phrasing else ((), 0.0)
            # Gumbel noise: the best of the noisy scores is a sample, and the next best is one without it.
            noise = -(temperature or 0.0) * math.log(item.rng.expovariate(1) + 1e-20)
            scored.append((likelihood - plan.novelty_penalty * novelty + noise, likelihood, token, context, novelty))
        for _, likelihood, token, context, novelty in sorted(scored, reverse=True):
            if longer := item.request.rules.extend(draft, token, likelihood):
                longer = longer._replace(guide=draft.guide, context=context, novelties=(*draft.novelties, novelty))
                if token == END:
                    item.finished.append(longer)
                else:
                    moves[-1] = (slot, token, longer)
                break
    return moves
