"""Token merging (Bolya et al. 2023) as ONNX nodes: patches that look alike go through the later layers as one."""

import numpy as np
from onnx import TensorProto

from exporters.builder import GraphBuilder


class Merger:
    """Keeps count of the tokens, and of how many patches each stands for."""

    def __init__(self, graph: GraphBuilder, tokens: int, width: int) -> None:
        self.graph, self.tokens, self.width = graph, tokens, width
        self.sizes: str | None = None  # (batch, tokens, 1)

    def merge(self, x: str, keys: str, count: int) -> str:
        """Of the even tokens, the `count` that lie nearest to an odd one are averaged into it."""
        node = self.graph.node
        evens, odds = (self.tokens + 1) // 2, self.tokens // 2
        even_keys, odd_keys = self._halves(node("LpNormalization", keys, axis=-1))
        likeness = node("MatMul", odd_keys, node("Transpose", even_keys, perm=[0, 2, 1]))  # (batch, odds, evens)
        nearest = node("ReduceMax", likeness, np.array([1]), keepdims=0)
        order = self.graph.nodes("TopK", 2, nearest, np.array([evens]))[1]
        ranks = self._ones_where(node("Unsqueeze", order, np.array([2])), np.arange(evens))  # (batch, rank, evens)
        going, staying = self.graph.nodes("Split", 2, ranks, np.array([count, evens - count]), axis=1)
        partners = self._ones_where(node("ArgMax", likeness, axis=1), np.arange(odds)[:, None])
        moves = node("Mul", partners, node("ReduceSum", going, np.array([1])))

        if self.sizes is None:
            summed = node("Pad", x, np.array([0, 0, 0, 0, 0, 1]), np.array(1, np.float32))
        else:
            summed = node("Concat", node("Mul", x, self.sizes), self.sizes, axis=2)
        even, odd = self._halves(summed)
        summed = node("Concat", node("MatMul", staying, even), node("Add", odd, node("MatMul", moves, even)), axis=1)
        x, self.sizes = self.graph.nodes("Split", 2, summed, np.array([self.width, 1]), axis=2)
        self.tokens -= count
        return node("Div", x, self.sizes)

    def attention_bias(self, queries: int) -> str | None:
        """A token draws as much attention as the patches that it stands for would."""
        if self.sizes is None:
            return None
        node = self.graph.node
        bias = node("Reshape", node("Log", self.sizes), np.array([0, 1, 1, -1]))
        return node("Expand", bias, np.array([1, 1, queries, 1]))

    def _halves(self, x: str) -> list[str]:
        return [self.graph.node("Gather", x, np.arange(first, self.tokens, 2), axis=1) for first in (0, 1)]

    def _ones_where(self, indices: str, equal: np.ndarray) -> str:
        return self.graph.node("Cast", self.graph.node("Equal", indices, equal), to=TensorProto.FLOAT)
