"""What the recipes of the mimic and the witness share."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from engine.errors import UsageError
from engine.model.bundle import BaseModel
from training.recipe import Schedule


@dataclass(frozen=True)
class RunRecipe:
    seed: int
    schedule: Schedule


@dataclass(frozen=True)
class TuningRecipe(RunRecipe):
    base: BaseModel
    rank: int
    layers: int
    rows: int


Kind = TypeVar("Kind", bound=RunRecipe)


def load_tuning_recipe(kind: type[Kind], path: Path, **tables: type) -> Kind:
    """`tables` gives the classes of the kind's own tables."""
    try:
        data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        parts = {name: part(**data[name]) for name, part in {"schedule": Schedule, **tables}.items()}
        return kind(**data | parts)
    except KeyError as error:
        raise UsageError(f"The recipe {path} lacks {error}.") from error
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"The recipe {path} can't be used: {error}") from error
