import pytest

from tests.tiny_siglip import make_tiny_siglip


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return make_tiny_siglip(tmp_path_factory.mktemp("siglip"))


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    """An empty folder for the graphs."""
    monkeypatch.setenv("STYLECAP_MODELS", str(tmp_path / "models"))
    return tmp_path / "models"
