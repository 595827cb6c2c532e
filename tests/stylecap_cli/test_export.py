import subprocess
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from typer.testing import CliRunner

from engine.model.bundle import MANIFEST, Architecture, Bundle, checksum, manifest_text
from engine.model.encoder import ImageEncoder, OnnxProjector
from engine.model.packing import NETWORK
from engine.model.projector import Projector
from engine.values import Runtime
from exporters.first_use import ensure_graphs
from stylecap_cli.main import app
from tests.tiny_siglip import IMAGE_SIZE, VECTOR_SIZE, make_tiny_siglip

CPU = Runtime("cpu", threads=1)


def test_export_makes_all_six_graphs_and_captioning_then_finds_its_own(tmp_path, monkeypatch, capfd):
    monkeypatch.setenv("STYLECAP_MODELS", str(tmp_path / "models"))
    encoder = make_tiny_siglip(tmp_path / "siglip")
    torch.manual_seed(0)
    projector = Projector(VECTOR_SIZE, width=16, prefix_length=4, layers=1)
    save_file({f"projector.{name}/whole": value for name, value in projector.state_dict().items()}, tmp_path / NETWORK)
    architecture = Architecture(encoder, encoder, IMAGE_SIZE, VECTOR_SIZE)
    (tmp_path / MANIFEST).write_text(manifest_text(architecture, {NETWORK: checksum(tmp_path / NETWORK)}))
    capfd.readouterr()

    result = CliRunner().invoke(app, ["export", "--model", str(tmp_path), "-q"])
    assert (result.exit_code, result.stderr, capfd.readouterr().err) == (0, "", "")
    listed = {Path(line.rpartition("  ")[2]) for line in result.stdout.splitlines()[1:]}
    assert len(listed) == 6
    assert listed == set((tmp_path / "models").glob("*/*.onnx"))

    monkeypatch.delattr(subprocess, "Popen")
    graphs = ensure_graphs(Bundle.open(tmp_path), CPU)
    vectors = ImageEncoder(graphs.image_encoder, CPU)(np.zeros((3, IMAGE_SIZE, IMAGE_SIZE, 3), np.uint8))
    expected = projector(torch.from_numpy(vectors)[None])[0].detach().numpy()
    np.testing.assert_allclose(OnnxProjector(graphs.projector, CPU)(vectors), expected, atol=1e-3)
