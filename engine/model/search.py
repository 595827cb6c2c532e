"""Batched beam search and sampling under each item's own rules."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from torch import Tensor, nn
from torch.nn.functional import pad

from engine.model.inference import rounded_up
from engine.model.network import Network
from engine.model.phrases import Phrasing
from engine.model.rules import Draft, Guide, Rules
from engine.model.stepper import Examples, Stepper
from engine.model.tokens import END, PAD

CHOICES = 10  # tokens tried for each hypothesis at each step
TAG_LIKELIHOOD = -2.5
MEMORY_STEP, GUIDE_STEP = 32, 2  # items go through G together if these sizes, rounded up, are the same
BLOCK = 64  # of the head's tokens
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
    guides: Sequence[Guide] = ()  # they get further slots, after the samples'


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
    def __init__(self, network: Network, head_tokens: Sequence[int], head: nn.Module) -> None:
        """`head` gives the logits of `head_tokens`."""
        self.network, self.common = network, list(head_tokens)
        self._common = frozenset(head_tokens)
        self._head = head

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
        alike: dict[tuple[int, int], list[_Item]] = {}
        for item in items:
            alike.setdefault((rounded_up(len(item.request.content), MEMORY_STEP), len(item.alive)), []).append(item)
        for (length, width), group in alike.items():
            self._run(group, length, replace(plan, width=width))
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
            for number in reversed(range(len(items))):
                if items[number].is_done:
                    stepper.drop(number)
                    items[number] = items[-1]
                    items.pop()

    def _options(self, states: Tensor, places: list[list[int]], items: list[_Item]) -> list[list[list[Option]]]:
        """The likeliest tokens by item and hypothesis, among the common ones and the item's own rare ones."""
        values, columns, totals = (part.tolist() for part in likeliest(self._head(states)))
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


def likeliest(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's best logits, their columns, and its log-sum-exp. The best lie in the blocks with the best peaks."""
    blocks = pad(logits, (0, -logits.shape[1] % BLOCK), value=-math.inf).unflatten(1, (-1, BLOCK))
    peaks, chosen = blocks.amax(2).topk(min(CHOICES, blocks.shape[1]))
    best, places = blocks.take_along_dim(chosen[:, :, None], 1).flatten(1).topk(min(CHOICES, logits.shape[1]))
    # exp is slow where it underflows, and threads would share out a lone row's sum
    totals = (blocks - peaks[:, :1, None]).clamp_(min=-60).exp_().sum(2).sum(1).log_()
    return best, chosen.gather(1, places // BLOCK) * BLOCK + places % BLOCK, totals + peaks[:, 0]


def options_in(logits: Tensor) -> list[list[Option]]:
    """Each row's likeliest tokens, best first."""
    rows = zip(*(part.tolist() for part in likeliest(logits)), strict=True)
    return [
        [(value - total, token) for value, token in zip(values, tokens, strict=True)] for values, tokens, total in rows
    ]


def _start(request: Request, plan: Plan) -> list[Draft | None]:
    samples = len(plan.temperatures) or 1
    idle = plan.width - samples + -len(request.guides) % GUIDE_STEP
    return [*[Draft()] * samples, *(Draft(guide=guide) for guide in request.guides), *[None] * idle]


def _beam(item: _Item, options: list[list[Option]]) -> list[Move]:
    return [*beam_moves(item.request.rules, item.alive, options, len(item.alive), item.finished)]


def beam_moves(
    rules: Rules, alive: Sequence[Draft | None], options: Sequence[Sequence[Option]], width: int, finished: list[Draft]
) -> list[tuple[int, int, Draft]]:
    """One step of a beam search. Drafts that end join `finished`; with no moves, the search is over."""
    ranked = sorted(
        (
            (draft.likelihood + draft.merit + likelihood, slot, token, likelihood, draft)
            for slot, draft in enumerate(alive)
            if draft
            for likelihood, token in options[slot]
        ),
        reverse=True,
    )
    grown: list[tuple[int, int, Draft]] = []
    for _, slot, token, likelihood, draft in ranked:
        if longer := rules.extend(draft, token, likelihood):
            grown.append((slot, token, longer))
            if len(grown) == 3 * width and not rules.wanted:
                break
    moves = []
    for slot, token, longer in sorted(grown, key=lambda move: -move[2].likelihood - move[2].merit):
        if token == END:
            finished.append(longer)
        else:
            moves.append((slot, token, longer))
            if len(moves) == width:
                break
    best = max((draft.likelihood + draft.merit for draft in finished), default=-math.inf)
    return moves if any(draft.likelihood + draft.merit > best - PATIENCE for _, _, draft in moves) else []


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
