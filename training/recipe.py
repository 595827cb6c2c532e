"""Recipes: TOML files that hold every setting of a training run."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from engine.errors import UsageError
from engine.model.bundle import Architecture, BaseModel

RECIPES = Path(__file__).parent / "recipes"


@dataclass(frozen=True)
class Schedule:
    steps: int
    warmup_steps: int
    decay_steps: int
    learning_rate: float
    new_layers_rate: float
    validate_every: int

    def scale(self, step: int) -> float:
        """Up, level, then down to nothing. Until the decay starts, a run can be lengthened or shortened freely."""
        return min(1.0, (step + 1) / max(1, self.warmup_steps), (self.steps - step) / max(1, self.decay_steps))


@dataclass(frozen=True)
class TextMix:
    size_exponent: float
    plain: float
    loose: float
    vector_only: float
    habits: float
    renamed: float
    untidy: float
    other_subject: float
    denoising: float


@dataclass(frozen=True)
class Stage1:
    schedule: Schedule
    text_rows: int
    style_layers: int


@dataclass(frozen=True)
class PictureMix:
    imagined: float
    text_only: float
    text_only_photos: int
    noise: float
    imagined_noise: float
    terse: float
    clips: float
    no_prefix: float
    single_pass: float


@dataclass(frozen=True)
class Stage2:
    schedule: Schedule
    text_rows: int
    picture_rows: int
    v2l_weight: float
    v2l_samples: int
    object_words_weight: float = 0.0
    object_words_samples: int = 32


@dataclass(frozen=True)
class Unlabelled:
    """FS-StyleCap's text losses. The schedule is the discriminator's."""

    pairs: int
    denoising_weight: float
    back_translation_weight: float
    style_weight: float
    discriminator: BaseModel
    schedule: Schedule


@dataclass(frozen=True)
class Recipe:
    source: str
    seed: int
    architecture: Architecture
    text: TextMix
    pictures: PictureMix
    stage1: Stage1
    stage2: Stage2
    unlabelled: Unlabelled | None = None


def load_recipe(name: str) -> Recipe:
    """A recipe file, or one of the packaged recipes by name."""
    path = Path(name) if Path(name).is_file() else RECIPES / f"{name}.toml"
    if not path.is_file():
        known = ", ".join(sorted(recipe.stem for recipe in RECIPES.glob("*.toml")))
        raise UsageError(f"No recipe '{name}'. Give a TOML file, or one of: {known}.")
    try:
        source = path.read_text(encoding="utf-8-sig")
        data = tomllib.loads(source)
        stage1, stage2 = (data[key] | {"schedule": Schedule(**data[key]["schedule"])} for key in ("stage1", "stage2"))
        return Recipe(
            source,
            data["seed"],
            Architecture.from_dict(data["architecture"]),
            TextMix(**data["text"]),
            PictureMix(**data["pictures"]),
            Stage1(**stage1),
            Stage2(**stage2),
            _unlabelled(data["unlabelled"]) if "unlabelled" in data else None,
        )
    except KeyError as error:
        raise UsageError(f"The recipe {path} lacks {error}.") from error
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"The recipe {path} can't be used: {error}") from error


def _unlabelled(fields: dict) -> Unlabelled:
    nested: dict = {"discriminator": BaseModel(**fields["discriminator"]), "schedule": Schedule(**fields["schedule"])}
    return Unlabelled(**fields | nested)
