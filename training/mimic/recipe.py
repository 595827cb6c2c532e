"""The mimic's recipe: a TOML file of every setting of its training."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from training.tuning_recipe import TuningRecipe, load_tuning_recipe

DEFAULT = Path(__file__).parent / "recipe.toml"


@dataclass(frozen=True)
class Mix:
    hardest: float
    loose: float
    habits: float
    untidy: float
    families: Mapping[str, float]


@dataclass(frozen=True)
class MimicRecipe(TuningRecipe):
    targets: int
    mix: Mix


def load_mimic_recipe(path: Path = DEFAULT) -> MimicRecipe:
    return load_tuning_recipe(MimicRecipe, path, mix=Mix)
