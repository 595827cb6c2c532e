"""The witness's recipe: a TOML file of every setting of its training."""

from dataclasses import dataclass
from pathlib import Path

from engine.model.bundle import BaseModel
from training.tuning_recipe import TuningRecipe, load_tuning_recipe

DEFAULT = Path(__file__).parent / "recipe.toml"


@dataclass(frozen=True)
class WitnessRecipe(TuningRecipe):
    photos: int
    captions: int
    most_words: int


def load_witness_recipe(path: Path = DEFAULT) -> WitnessRecipe:
    return load_tuning_recipe(WitnessRecipe, path, base=BaseModel)
