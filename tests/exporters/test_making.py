import shutil

import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper

from engine.errors import ModelError
from engine.model.bundle import BaseModel
from engine.model.graphs import open_session
from engine.model.projector import Projector
from engine.values import Runtime
from exporters import parity, siglip
from exporters.making import make
from exporters.projector import projector_graph
from exporters.store import GraphFile

CPU = Runtime("cpu", threads=1)


@pytest.mark.parametrize("part", ["image", "text"])
@pytest.mark.parametrize(("precision", "cosine"), [("float", 0.99999), ("int8-reduced", 0.999)])
def test_a_tower_agrees_with_pytorch(encoder, part, precision, cosine):
    graph = GraphFile(part, encoder, precision)
    make(graph, threads=1)
    assert graph.is_whole()
    assert graph.cosine() >= cosine


@pytest.mark.parametrize(("precision", "largest"), [("int8", 127), ("int8-reduced", 63)])
def test_int8_is_per_channel_and_spares_the_head(encoder, tmp_path, precision, largest):
    graph = siglip.image_graph(shutil.copytree(encoder.name, tmp_path / "copy"), precision).graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    weights = [constants[node.input[1]] for node in graph.node if node.op_type == "DynamicQuantizeMatMul"]
    layer = [(32, 96), (32, 32), (32, 64), (64, 32)]  # qkv, out, fc1 and fc2
    assert [weight.shape for weight in weights] == layer * 2
    assert all((np.abs(weight).max(axis=0) == largest).all() for weight in weights)


def test_the_float_image_graph_takes_a_batch(encoder):
    graph = GraphFile("image", encoder, "float")
    make(graph, threads=1)
    session = open_session(graph.path, CPU)
    frames = np.random.default_rng(0).integers(0, 256, (3, 32, 32, 3), np.uint8)
    alone = session.run(None, {"frames": frames[2:]})[0]
    np.testing.assert_allclose(session.run(None, {"frames": frames})[0][2:], alone, atol=1e-5)


@pytest.mark.filterwarnings("ignore")  # the exporter's own deprecations
@pytest.mark.parametrize(("precision", "cosine"), [("float", 0.99999), ("int8-reduced", 0.99)])
def test_the_projector_agrees_for_any_number_of_frames_and_clips(tmp_path, precision, cosine):
    torch.manual_seed(0)
    projector = Projector(vector_size=32, width=16, prefix_length=4, layers=1)
    path = tmp_path / "projector.onnx"
    onnx.save(projector_graph(projector, precision), path)
    assert parity.projector_parity(path, projector, CPU) >= cosine
    assert open_session(path, CPU).run(None, {"vectors": np.ones((5, 7, 32), np.float32)})[0].shape == (5, 4, 16)


def test_a_graph_that_disagrees_is_not_kept(encoder, monkeypatch):
    monkeypatch.setattr(siglip.TowerBuilder, "norm", lambda self, x, name: x)
    graph = GraphFile("image", encoder, "float")
    with pytest.raises(ModelError, match="does not agree with PyTorch"):
        make(graph, threads=1)
    assert list(graph.path.parent.iterdir()) == []


def test_a_damaged_base_model_is_named(encoder, tmp_path):
    folder = shutil.copytree(encoder.name, tmp_path / "copy")
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:20_000])
    with pytest.raises(ModelError, match="copy is damaged"):
        make(GraphFile("image", BaseModel(str(folder), "local"), "float"), threads=1)
