import sys

import pytest
from typer.testing import CliRunner

from engine.model.bundle import MANIFEST, Architecture, BaseModel, checksum, manifest_text
from stylecap_cli.main import app


@pytest.fixture
def doctor(tmp_path):
    base = BaseModel("someone/small", "1")
    (tmp_path / "weights.bin").write_text("weights")
    checksums = {"weights.bin": checksum(tmp_path / "weights.bin")}
    (tmp_path / MANIFEST).write_text(manifest_text(Architecture(base, base), checksums))
    return lambda: CliRunner().invoke(app, ["doctor", "--model", str(tmp_path)])


def test_models_that_are_yet_to_be_fetched_are_no_fault(doctor, home):
    result = doctor()
    assert (result.exit_code, result.stderr) == (0, "")
    topics = [line for line in result.stdout.splitlines() if not line.startswith(" ")]
    assert topics == ["Versions", "Device", "Models", "Folders", "Formats"]
    assert all(text in result.stdout for text in ("downloaded on first use", str(home / "cache"), "heic"))
    assert list(home.iterdir()) == []


def test_every_fault_is_shown_and_the_exit_is_3(doctor, tmp_path, monkeypatch):
    (tmp_path / "weights.bin").write_text("changed")
    monkeypatch.setitem(sys.modules, "rawpy", None)
    result = doctor()
    assert result.exit_code == 3
    assert "weights.bin is missing or damaged" in result.stdout
    assert "rawpy does not load" in result.stdout
    assert "2 problems" in result.stderr
