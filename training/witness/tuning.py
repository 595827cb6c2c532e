"""The witness's training job: a few photos to a row, each with captions that see that photo alone."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from engine.model.tuned.llama import Checkpoint
from engine.model.tuned.pieces import Pieces
from engine.model.witness.prompt import Prompt
from training.adapters import CALIBRATION_ROWS, Adapters, Branch, Row, row_from
from training.loop import Job
from training.witness.recipe import WitnessRecipe
from training.witness.scenes import Scene


def witness_job(
    base: Path, train: Sequence[Scene], val: Sequence[Scene], recipe: WitnessRecipe, device: torch.device
) -> tuple[Job, Adapters]:
    checkpoint, prompt = Checkpoint(base), Prompt(Pieces(base))

    def branch(scene: Scene, rng: random.Random) -> Branch:
        captions = rng.sample(scene.captions, min(len(scene.captions), recipe.captions))
        answers = [Branch([prompt.cue], prompt.answer(caption)) for caption in captions]
        return Branch(prompt.question(len(scene.glimpse) // checkpoint.width, scene.concepts), branches=answers)

    def rows(scenes: Sequence[Scene], rng: random.Random) -> list[Row]:
        return [
            row_from(
                Branch(prompt.opening, branches=[branch(scene, rng) for scene in own]),
                device,
                torch.from_numpy(np.stack([scene.glimpse for scene in own])),
            )
            for own in (scenes[at : at + recipe.photos] for at in range(0, len(scenes), recipe.photos))
        ]

    torch.manual_seed(recipe.seed)
    typical = rows(train[: CALIBRATION_ROWS * recipe.photos], random.Random(recipe.seed))
    adapters = Adapters(checkpoint, recipe.rank, recipe.layers, typical)

    def losses(rng: random.Random) -> Iterator[tuple[str, Tensor]]:
        yield "loss", adapters.mean_loss(rows(rng.choices(train, k=recipe.rows * recipe.photos), rng))

    def validate() -> dict[str, float]:
        return {"val loss": float(adapters.mean_loss(rows(val, random.Random(recipe.seed))))}

    return Job("witness", adapters, recipe.schedule, recipe.seed, losses, validate), adapters
