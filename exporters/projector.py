"""The trained projector as an ONNX graph, for any number of clips and frames."""

import tempfile
from pathlib import Path

import onnx
import torch

from engine.model.graphs import import_onnxruntime
from engine.model.projector import Projector
from exporters.builder import OPSET
from exporters.precision import Precision


def projector_graph(projector: Projector, precision: Precision) -> onnx.ModelProto:
    """`vectors` (batch, frames, vector_size) to `prefix` (batch, prefix_length, width)."""
    program = torch.onnx.export(
        projector.eval(),
        (torch.zeros(2, 3, len(projector.centre)),),
        input_names=["vectors"],
        output_names=["prefix"],
        dynamic_shapes=({0: "batch", 1: "frames"},),
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    return program.model_proto if precision == "float" else _quantised(program.model_proto, precision)


def _quantised(model: onnx.ModelProto, precision: Precision) -> onnx.ModelProto:
    import_onnxruntime()
    from onnxruntime.quantization import quantize_dynamic

    del model.graph.value_info[:]  # the quantiser transposes some weights, and then trips over their recorded shapes
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "projector.onnx"
        quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=precision == "int8-reduced")
        return onnx.load(path)
