"""The mimic's recipes: TOML files of every setting of its training."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from engine.model.bundle import BaseModel
from training.tuning_recipe import RunRecipe, TuningRecipe, load_tuning_recipe

DEFAULT = Path(__file__).parent / "recipe.toml"
COACHING = DEFAULT.with_name("coaching.toml")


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


@dataclass(frozen=True)
class CoachingRecipe(RunRecipe):
    voice: float
    typical: float
    recurring: float
    beta: float
    kept: float
    imitation: float
    critic: float
    lessons: float
    targets: int
    mix: Mix


def load_mimic_recipe(path: Path = DEFAULT) -> MimicRecipe:
    return load_tuning_recipe(MimicRecipe, path, base=BaseModel, mix=Mix)


def load_coaching_recipe(path: Path = COACHING) -> CoachingRecipe:
    return load_tuning_recipe(CoachingRecipe, path, mix=Mix)
