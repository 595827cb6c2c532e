"""Work in batches, and halve them when a GPU's memory runs out."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from engine.errors import ModelError
from engine.model.bases import Report, silent

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# ONNX Runtime has no class for this error, and PyTorch's does not cover cuBLAS.
_SIGNS = ("out of memory", "failed to allocate memory", "cublas_status_alloc_failed")


class Halving:
    """A size that had to be halved stays so."""

    def __init__(self, size: int, report: Report = silent) -> None:
        self.size, self._report = size, report

    def map(self, work: Callable[[Sequence[Item]], Iterable[Outcome]], items: Sequence[Item]) -> list[Outcome]:
        """`work` gives one outcome for each item of a batch."""
        outcomes: list[Outcome] = []
        while len(batch := items[len(outcomes) : len(outcomes) + self.size]):
            try:
                outcomes += list(work(batch))
            except Exception as error:
                if not any(sign in str(error).lower() for sign in _SIGNS):
                    raise
                if len(batch) == 1:
                    raise ModelError("The GPU has too little free memory. Free some, or use --device cpu.") from error
                self.size = len(batch) // 2
                self._report(f"The GPU ran out of memory. Going on in batches of {self.size}.")
        return outcomes
