"""Download a base model from the Hugging Face hub: the only network call that captioning makes."""

import io
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import huggingface_hub
from tqdm import tqdm

from engine.errors import ModelError
from engine.model.bases import BASES_VARIABLE, Report, hub_cache, is_complete
from engine.model.bundle import BaseModel

SETTINGS = ["*.json", "*.model"]
WEIGHTS = ["*.safetensors"]
REPORT_EVERY = 100_000_000  # bytes


def download(model: BaseModel, report: Report) -> Path:
    report(f"Downloading {model.name} (first use only)...")
    verbosity = huggingface_hub.logging.get_verbosity()
    huggingface_hub.logging.set_verbosity_error()
    try:
        # The weights come last, so that a folder which holds them holds the rest too.
        for patterns in (SETTINGS, WEIGHTS):
            folder = huggingface_hub.snapshot_download(
                model.name,
                revision=model.revision or None,
                cache_dir=hub_cache(),
                allow_patterns=patterns,
                tqdm_class=_progress_class(report),
            )
    except Exception as error:  # the hub's own errors, its HTTP library's, and the disk's
        raise _unavailable(model, (str(error).strip() or type(error).__name__).splitlines()[0]) from error
    finally:
        huggingface_hub.logging.set_verbosity(verbosity)
    if not is_complete(Path(folder)):
        raise _unavailable(model, "its settings, tokenizer or safetensors weights did not arrive")
    _remove_leftovers(Path(folder).parents[1] / "blobs")
    return Path(folder)


def _remove_leftovers(blobs: Path) -> None:
    """A killed download leaves HASH.RANDOM.incomplete behind, which nothing needs once HASH is whole."""
    for part in blobs.glob("*.incomplete"):
        if (blobs / part.name.partition(".")[0]).exists():
            with suppress(OSError):
                part.unlink()


def _unavailable(model: BaseModel, cause: str) -> ModelError:
    return ModelError(
        f"The base model {model.name} is not on this machine and could not be downloaded ({cause.rstrip('.')}). "
        f"Run `stylecap doctor --download` when online, or set {BASES_VARIABLE} to a folder that holds "
        f"{Path(model.name).name}/."
    )


def _progress_class(report: Report) -> type[tqdm]:
    """A bar that draws nothing. Where a person is watching, it tells `report` how much has come."""
    told = {0}  # the hub may count the same bytes on two bars

    class Progress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})

        def update(self, n: float | None = 1) -> None:
            super().update(n or 0)
            step = int(self.n // REPORT_EVERY)
            if self.total and step not in told and sys.stderr.isatty():
                told.add(step)
                report(f"  {self.n / 1e6:.0f} of {self.total / 1e6:.0f} MB")

    return Progress
