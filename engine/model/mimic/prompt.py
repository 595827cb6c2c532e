"""The text that the mimic reads and writes."""

from collections.abc import Sequence

END = "\n"


def opening(examples: Sequence[str]) -> str:
    """What all the captions of a style go on from."""
    return "Captions by one writer:\n" + "".join(f"Caption: {example}{END}" for example in examples) + "Photo:"


def question(plain: str) -> str:
    return f" {plain}\nCaption:"


def answer(caption: str) -> str:
    return f" {caption}"
