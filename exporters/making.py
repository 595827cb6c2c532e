"""Make one graph: write it, check it against PyTorch, and only then put it in its place."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from safetensors import SafetensorError

from engine.errors import ModelError
from engine.model.bases import base_folder, is_open_clip
from engine.model.bundle import BaseModel, Bundle
from engine.values import Runtime
from exporters import openclip, parity, siglip
from exporters.eye import eye_graph
from exporters.projector import projector_graph
from exporters.store import GraphFile

LOWEST_COSINES = {"float": 0.9999, "half": 0.999}
LOWEST_INT8_COSINE = 0.95  # a wrong graph falls far below this; made-up inputs lose more to int8 than photos do
LOWEST_FAST_COSINE = 0.85


def make(graph: GraphFile, threads: int | None) -> None:
    runtime = Runtime("cpu", threads=threads)
    with graph.draft() as draft:
        if isinstance(graph.source, Bundle):
            cosine = _write_projector(graph, graph.source, draft, runtime)
        else:
            cosine = _write_tower(graph, graph.source, draft, runtime)
        needed = LOWEST_COSINES.get(graph.precision, LOWEST_INT8_COSINE)
        needed = LOWEST_FAST_COSINE if graph.fast else needed
        if not cosine >= needed:  # NaN fails too
            raise ModelError(
                f"The exported {graph.title} does not agree with PyTorch (cosine {cosine:.4f}; {needed} is needed). "
                "Reinstall stylecap, and see what `stylecap doctor` says."
            )
        graph.publish(draft, cosine)


def _write_tower(graph: GraphFile, encoder: BaseModel, draft: Path, runtime: Runtime) -> float:
    if is_open_clip(encoder):
        return openclip.write_tower(graph.part, encoder, draft, runtime)
    folder = base_folder(encoder)
    towers: dict[str, tuple[Callable, Callable]] = {
        "image": (partial(siglip.image_graph, fast=graph.fast), parity.image_parity),
        "text": (siglip.text_graph, parity.text_parity),
        "eye": (eye_graph, parity.eye_parity),
    }
    build, check = towers[graph.part]
    try:
        data = build(folder, graph.precision).SerializeToString()
    except (SafetensorError, OSError, ValueError, KeyError) as error:
        raise ModelError(
            f"The base model in {folder} is damaged or incomplete ({error}). Remove it and fetch it again."
        ) from error
    draft.write_bytes(data)
    del data
    return check(draft, folder, runtime)


def _write_projector(graph: GraphFile, bundle: Bundle, draft: Path, runtime: Runtime) -> float:
    from engine.model.packing import load_projector

    projector = load_projector(bundle)
    draft.write_bytes(projector_graph(projector, graph.precision).SerializeToString())
    return parity.projector_parity(draft, projector, runtime)
