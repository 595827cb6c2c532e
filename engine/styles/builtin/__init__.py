"""The built-in styles: ordinary example files beside this one, chosen from the model-written training corpus."""

from pathlib import Path

from engine.styles.examples import read_examples
from engine.values import Style

FOLDER = Path(__file__).parent


def builtin_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.txt"))


def load_builtin(name: str) -> Style:
    return Style(name, read_examples(FOLDER / f"{name}.txt"))


def builtin_styles() -> list[Style]:
    return [load_builtin(name) for name in builtin_names()]
