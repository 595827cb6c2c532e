"""The mimic's second job: to prefer its better drafts (DPO, Rafailov et al. 2023), and to foretell their grades."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, logsigmoid

from engine.model.mimic.prompt import END, answer, opening, question
from engine.model.mimic.verdict import OUTPUTS, odds
from engine.model.tuned.changes import Changes
from engine.model.tuned.llama import Checkpoint
from engine.model.tuned.pieces import Pieces
from training.adapters import CALIBRATION_ROWS
from training.coached import Coached
from training.forks import Forks, Question, forks_from
from training.loop import Dice, Job
from training.mimic.grades import Sheet
from training.mimic.lessons import Lessons, row_of
from training.mimic.recipe import CoachingRecipe

HELD_OUT = 25  # one sheet in so many
SENSELESS = 0.15  # what style still counts for in nonsense; with more, the mimic learns to parrot the examples
LEAST_GAP = 0.1  # in worth, between two drafts that are compared


def coaching_job(
    base: Path, start: Changes, sheets: Sequence[Sheet], lessons: Lessons, recipe: CoachingRecipe, device: torch.device
) -> tuple[Job, Coached]:
    pieces = Pieces(base)
    typical = random.Random(recipe.seed)
    rows = [row_of(lessons.draw(typical), pieces, device) for _ in range(CALIBRATION_ROWS)]
    model = Coached(Checkpoint(base), start, OUTPUTS, rows)
    train = [number for number in range(len(sheets)) if number % HELD_OUT]
    references: dict[int, Tensor] = {}

    def sheet_losses(number: int) -> dict[str, Tensor]:
        forks = forks_of(sheets[number], pieces, device)
        if number not in references:
            with model.as_started():
                references[number] = model.read(forks).likelihoods.sum(1)
        return _losses(model, sheets[number], forks, references[number], recipe)

    def losses(rng: Dice) -> Iterator[tuple[str, Tensor]]:
        yield from sheet_losses(train[rng.in_turn(len(train))]).items()
        if rng.random() < recipe.lessons:
            yield "lessons", model.loss(row_of(lessons.draw(rng), pieces, device))

    def validate() -> dict[str, float]:
        found = [sheet_losses(number) for number in range(0, len(sheets), HELD_OUT)]
        return {f"val {name}": sum(float(own[name]) for own in found) / len(found) for name in found[0]}

    return Job("coaching", model, recipe.schedule, recipe.seed, losses, validate), model


def forks_of(sheet: Sheet, pieces: Pieces, device: torch.device) -> Forks:
    encode = pieces.encode
    questions = [
        Question(encode(question(plain)), [encode(answer(draft.text)) + encode(END) for draft in drafts])
        for plain, drafts in sheet.groups
    ]
    return forks_from(encode(opening(sheet.examples)), questions, device)


def _losses(model: Coached, sheet: Sheet, forks: Forks, reference: Tensor, recipe: CoachingRecipe) -> dict[str, Tensor]:
    verdicts = reference.new_tensor([draft.verdict for group in sheet.groups for draft in group.drafts])
    groups = reference.new_tensor([number for number, group in enumerate(sheet.groups) for _ in group.drafts])
    sense, voice, typical, recurring = verdicts.T
    worth = sense + (sense + SENSELESS) * (recipe.voice * voice + recipe.typical * typical)
    worth -= recipe.recurring * recurring
    gaps = (worth[:, None] - worth) * (groups[:, None] == groups)
    gaps = gaps * (gaps > LEAST_GAP)

    likelihoods, remarks = model.read(forks)
    lengths, gains = forks.mask.sum(1), recipe.beta * (likelihoods.sum(1) - reference)
    flawless = (sense * voice == 1) * (1 - recurring) ** 2
    foretold = odds(remarks.sum(1) / lengths[:, None], remarks[torch.arange(len(lengths)), lengths - 1])
    return {
        "preference": -(gaps * logsigmoid(gains[:, None] - gains)).sum() / gaps.sum().clamp(min=1),
        "imitation": -recipe.imitation * (flawless @ likelihoods).sum() / (flawless * lengths).sum().clamp(min=1),
        "critic": recipe.critic * binary_cross_entropy_with_logits(foretold, verdicts),
    }
