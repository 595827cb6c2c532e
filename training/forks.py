"""A row of rival answers to a few questions. Answers that begin alike share those tokens, which halves the work."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from training.adapters import NO_TARGET, Row


class Question(NamedTuple):
    tokens: Sequence[int]
    answers: Sequence[Sequence[int]]


class Forks(NamedTuple):
    row: Row
    places: Tensor  # (answers, longest): for each token, where in the row it is foretold
    tokens: Tensor  # the same shape, padded with NO_TARGET

    @property
    def mask(self) -> Tensor:
        return self.tokens != NO_TARGET


def forks_from(opening: Sequence[int], questions: Sequence[Question], device: torch.device) -> Forks:
    tokens: list[int] = []
    lineages: list[list[int]] = []

    def add(run: Sequence[int], lineage: list[int]) -> list[int]:
        for token in run:
            lineage = [*lineage, len(tokens)]
            tokens.append(token)
            lineages.append(lineage)
        return lineage

    opened, places = add(opening, []), []
    for question in questions:
        known: dict[tuple[int, ...], list[int]] = {(): add(question.tokens, opened)}
        for answer in map(tuple, question.answers):
            for end in range(1, len(answer)):
                if answer[:end] not in known:
                    known[answer[:end]] = add(answer[end - 1 : end], known[answer[: end - 1]])
            places.append(known[answer[:-1]][-len(answer) :])
    sees = torch.zeros(len(tokens), len(tokens), dtype=torch.bool)
    for place, lineage in enumerate(lineages):
        sees[place, lineage] = True
    flat = torch.tensor(tokens, device=device)
    row = Row(flat, (sees.sum(1) - 1).to(device), sees.to(device), torch.full_like(flat, NO_TARGET))
    answers = [answer for question in questions for answer in question.answers]
    return Forks(row, _padded(places, places[0][0]).to(device), _padded(answers, NO_TARGET).to(device))


def _padded(runs: Sequence[Sequence[int]], filler: int) -> Tensor:
    return pad_sequence([torch.tensor(run) for run in runs], batch_first=True, padding_value=filler)
