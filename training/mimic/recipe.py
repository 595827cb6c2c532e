"""The mimic's recipe: a TOML file of every setting of its training."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from engine.errors import UsageError
from engine.model.bundle import BaseModel
from training.recipe import Schedule

DEFAULT = Path(__file__).parent / "recipe.toml"


@dataclass(frozen=True)
class Mix:
    hardest: float
    loose: float
    habits: float
    untidy: float
    families: Mapping[str, float]


@dataclass(frozen=True)
class MimicRecipe:
    seed: int
    base: BaseModel
    rank: int
    layers: int
    rows: int
    targets: int
    mix: Mix
    schedule: Schedule


def load_mimic_recipe(path: Path = DEFAULT) -> MimicRecipe:
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        parts: dict = {
            "base": BaseModel(**data["base"]),
            "mix": Mix(**data["mix"]),
            "schedule": Schedule(**data["schedule"]),
        }
        return MimicRecipe(**data | parts)
    except KeyError as error:
        raise UsageError(f"The recipe {path} lacks {error}.") from error
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"The recipe {path} can't be used: {error}") from error
