"""The mimic's training job."""

import random
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from engine.model.tuned.llama import Checkpoint
from engine.model.tuned.pieces import Pieces
from training.adapters import CALIBRATION_ROWS, Adapters, Row
from training.loop import Job
from training.mimic.lessons import Lessons, row_of
from training.mimic.recipe import MimicRecipe


def mimic_job(base: Path, lessons: Lessons, recipe: MimicRecipe, device: torch.device) -> tuple[Job, Adapters]:
    pieces = Pieces(base)

    def rows(rng: random.Random, count: int) -> list[Row]:
        return [row_of(lessons.draw(rng), pieces, device) for _ in range(count)]

    torch.manual_seed(recipe.seed)
    adapters = Adapters(
        Checkpoint(base), recipe.rank, recipe.layers, rows(random.Random(recipe.seed), CALIBRATION_ROWS)
    )

    def losses(rng: random.Random) -> Iterator[tuple[str, Tensor]]:
        yield "loss", adapters.mean_loss(rows(rng, recipe.rows))

    def validate() -> dict[str, float]:
        return {"val loss": float(adapters.mean_loss([row_of(own, pieces, device) for own in lessons.validation()]))}

    return Job("mimic", adapters, recipe.schedule, recipe.seed, losses, validate), adapters
