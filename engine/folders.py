"""Where stylecap keeps its own files: the platform's folders, or all under STYLECAP_HOME."""

import os
from pathlib import Path

import platformdirs


def _under_home(name: str, default: Path) -> Path:
    home = os.environ.get("STYLECAP_HOME")
    return Path(home).expanduser() / name if home else default


def profiles_dir() -> Path:
    return _under_home("styles", platformdirs.user_data_path("stylecap") / "styles")


def state_dir() -> Path:
    """What must outlive the cache: the ledger of our own text, and locks."""
    return _under_home("state", platformdirs.user_data_path("stylecap") / "state")


def cache_dir() -> Path:
    """Vectors and plain captions; safe to delete."""
    return _under_home("cache", platformdirs.user_cache_path("stylecap") / "results")


def models_dir() -> Path:
    """Files made from the base models on first use. STYLECAP_MODELS lets several homes share them."""
    if shared := os.environ.get("STYLECAP_MODELS"):
        return Path(shared).expanduser()
    return _under_home("models", platformdirs.user_cache_path("stylecap") / "models")
