import os
from pathlib import Path

import pytest
from hypothesis import settings

from engine.folders import models_dir

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")

# Exported graphs take a minute to make, so every test shares the user's.
os.environ.setdefault("STYLECAP_MODELS", str(models_dir()))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets its own profiles, cache and ledger."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("STYLECAP_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def public():
    """Other people's photos and captions, which may not be committed."""
    folder = Path(__file__).parents[2] / "shared" / "data" / "public"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder
