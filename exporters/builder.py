"""Write an ONNX graph layer by layer, in float, or with float16 or int8 matrix products."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from exporters.precision import Precision

OPSET = 18
IR_VERSION = 9
LEAST_PEAK = 1.0  # keeps a quiet row's negative values, which GELU bounds at -0.17, from widening the range
FUSED = "com.microsoft"  # the domain of ONNX Runtime's fused operators


class GraphBuilder:
    """Each method adds nodes and returns the name of their result."""

    def __init__(self, name: str, precision: Precision) -> None:
        self.precision = precision
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(FUSED, 1)]
        graph = helper.make_graph([], name, [], [])
        self.model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="stylecap")

    def input(self, name: str, dtype: type, shape: Sequence[int | str]) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.model.graph.input.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def finish(self, x: str, name: str, shape: Sequence[int | str]) -> onnx.ModelProto:
        self.model.graph.node.append(helper.make_node("Identity", [x], [name]))
        self.model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
        return self.model

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self.nodes(operator, 1, *inputs, **attributes)[0]

    def nodes(self, operator: str, results: int, *inputs: str | np.ndarray, **attributes: Any) -> list[str]:
        """An operator with several results. Arrays among the inputs become constants."""
        name = f"{operator}_{len(self.model.graph.node)}"
        outputs = [f"{name}_{index}" for index in range(results)]
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.model.graph.node.append(helper.make_node(operator, names, outputs, name, **attributes))
        return outputs

    def linear(self, x: str, weight: np.ndarray, bias: np.ndarray, quantise: bool = True) -> str:
        """`weight` is (outputs, inputs), as PyTorch keeps it. In int8, each output channel has its own scale."""
        if not quantise or self.precision == "float":
            return self.node("Add", self.node("MatMul", x, weight.T), bias)
        if self.precision == "half":
            product = self.node("MatMul", self.node("Cast", x, to=TensorProto.FLOAT16), weight.T.astype(np.float16))
            return self.node("Add", self.node("Cast", product, to=TensorProto.FLOAT), bias)
        largest = 127 if self.precision == "int8" else 63
        scales = np.maximum(np.abs(weight).max(axis=1), 1e-12) / largest
        levels = np.rint(weight.T / scales).astype(np.int8)
        return self.node("DynamicQuantizeMatMul", x, levels, scales, np.zeros(len(scales), np.int8), bias, domain=FUSED)

    def linear_by_rows(self, x: str, weight: np.ndarray, bias: np.ndarray) -> str:
        """For a GELU's output. A few of its rows are huge, and under one int8 scale would leave nothing of the rest."""
        if self.precision in ("float", "half"):
            return self.linear(x, weight, bias)
        peaks = self.node("Max", self.node("ReduceMax", x, np.array([-1])), np.array(LEAST_PEAK, np.float32))
        product = self.linear(self.node("Div", x, peaks), weight, np.zeros_like(bias))
        return self.node("Add", self.node("Mul", product, peaks), bias)

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant_{len(self.model.graph.initializer)}"
        self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name
