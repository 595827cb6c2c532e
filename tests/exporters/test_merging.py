import numpy as np

from engine.model.graphs import open_session
from engine.values import Runtime
from exporters.builder import GraphBuilder
from exporters.merging import Merger
from exporters.precision import cpu_precision


def run(graph, result, x):
    model = graph.finish(result, "y", ["batch", "tokens", "width"])
    return open_session(model.SerializeToString(), Runtime("cpu", threads=1)).run(None, {"x": x})[0]


def test_alike_tokens_merge_by_their_sizes_and_the_rest_stay():
    a, b, c, d = np.eye(4, dtype=np.float32)
    tokens = np.stack([a, 3 * a, b, c, d, b - d])[None]
    graph = GraphBuilder("merge", "float")
    merger, x = Merger(graph, 6, 4), graph.input("x", np.float32, ["batch", 6, 4])
    x = merger.merge(x, x, 1)
    merged = run(graph, graph.node("Concat", x, merger.sizes, axis=2), tokens)[0]
    expected = [[*(2 * a), 2], [*b, 1], [*c, 1], [*d, 1], [*(b - d), 1]]
    assert sorted(merged.tolist()) == sorted(expected)


def test_one_huge_row_does_not_drown_the_others():
    rng = np.random.default_rng(0)
    x, weight = rng.random((1, 8, 64), np.float32), rng.standard_normal((16, 64), np.float32)
    x[0, 0] *= 1000
    errors = []
    for linear in (GraphBuilder.linear, GraphBuilder.linear_by_rows):
        graph = GraphBuilder("rows", cpu_precision())
        y = run(graph, linear(graph, graph.input("x", np.float32, x.shape), weight, np.ones(16, np.float32)), x)
        errors.append(np.abs(y - x @ weight.T - 1)[0, 1:].mean())
    assert errors[1] < 0.1 < 1 < errors[0]
