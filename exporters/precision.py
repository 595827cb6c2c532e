"""The number types that a graph can have, and which int8 suits this processor. Imports no onnx, which is slow."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from engine.atomic import write_atomic
from engine.errors import ModelError
from engine.folders import models_dir
from engine.model.graphs import open_session
from engine.values import Runtime

# "int8-reduced" keeps weights to 7 bits, for the processors on which full int8 products overflow.
Precision = Literal["float", "half", "int8", "int8-reduced"]

_ONES = np.ones((64, 64), np.float32)


@cache
def cpu_precision() -> Precision:
    """Processors without VNNI saturate on the largest products, so try some. The folder may serve several machines."""
    path = models_dir() / "probe.onnx"
    with suppress(ModelError):
        return _probed(path)
    from exporters.builder import GraphBuilder

    graph = GraphBuilder("probe", "int8")
    product = graph.linear(graph.input("x", np.float32, _ONES.shape), _ONES, np.zeros(len(_ONES), np.float32))
    probe = graph.finish(product, "y", _ONES.shape).SerializeToString()
    if path.parent.is_dir():
        with suppress(OSError):
            write_atomic(path, probe)
    return _probed(probe)


def _probed(probe: Path | bytes) -> Precision:
    product = open_session(probe, Runtime("cpu", threads=1)).run(None, {"x": _ONES})[0]
    return "int8" if np.allclose(product, len(_ONES), rtol=0.01) else "int8-reduced"
