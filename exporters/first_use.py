"""Hand out the ONNX graphs, and make those that are missing or damaged."""

import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from engine.errors import ModelError
from engine.model.bases import Report, base_folder, is_open_clip, silent
from engine.model.bundle import BaseModel, Bundle
from engine.model.graphs import Graphs, graphs_use_cuda
from engine.model.tuned.adapter import Adapter
from engine.values import Runtime
from exporters.precision import Precision, cpu_precision
from exporters.store import GraphFile, Part
from exporters.worker import Job

CHILD = "import pickle, sys; from exporters.worker import serve; serve(pickle.load(sys.stdin.buffer))"


def ensure_graphs(bundle: Bundle, runtime: Runtime, report: Report = silent) -> Graphs:
    image, projector = captioning_graphs(bundle, runtime)
    ensure([image, projector], runtime, report)
    return Graphs(image.path, projector.path)


def ensure_image_encoder(encoder: BaseModel, runtime: Runtime, report: Report = silent) -> Path:
    graph = _tower("image", encoder, encoder_precision(runtime))
    ensure([graph], runtime, report)
    return graph.path


def ensure_text_encoder(encoder: BaseModel, runtime: Runtime, report: Report = silent) -> Path:
    graph = _tower("text", encoder, encoder_precision(runtime))
    ensure([graph], runtime, report)
    return graph.path


def eye_file(base: BaseModel, runtime: Runtime) -> GraphFile:
    return GraphFile("eye", base, encoder_precision(runtime))


def encoder_precision(runtime: Runtime) -> Precision:
    if runtime.float32:
        return "float"
    return "half" if graphs_use_cuda(runtime) else cpu_precision()


def _tower(part: Part, encoder: BaseModel, precision: Precision, fast: bool = False) -> GraphFile:
    if is_open_clip(encoder):
        return GraphFile(part, encoder, "float")
    return GraphFile(part, encoder, precision, fast and precision.startswith("int8"))


def captioning_graphs(bundle: Bundle, runtime: Runtime) -> list[GraphFile]:
    return [
        _tower("image", bundle.architecture.encoder, encoder_precision(runtime), runtime.fast),
        GraphFile("projector", bundle, "float"),
    ]


def all_graphs(bundle: Bundle) -> list[GraphFile]:
    encoder = bundle.architecture.encoder
    precisions: tuple[Precision, ...] = ("float", cpu_precision())
    witness = Adapter.find(bundle.folder, "witness")
    return [
        *dict.fromkeys(_tower("image", encoder, precision) for precision in precisions),
        *dict.fromkeys(_tower("text", encoder, precision) for precision in precisions),
        *(GraphFile("eye", witness.base, precision) for precision in precisions if witness),
        *(GraphFile("projector", bundle, precision) for precision in precisions),
    ]


def ensure(graphs: Sequence[GraphFile], runtime: Runtime, report: Report = silent, force: bool = False) -> None:
    wanted = tuple(graph for graph in graphs if force or not graph.is_whole())
    for graph in wanted:
        if isinstance(graph.source, BaseModel) and not is_open_clip(graph.source):
            base_folder(graph.source, report)
    if wanted:
        _run_child(Job(wanted, runtime.threads, force), report)


def _run_child(job: Job, report: Report) -> None:
    # The child imports what we do, and never a folder named `engine` in the user's working directory.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    if not any(isinstance(graph.source, BaseModel) and is_open_clip(graph.source) for graph in job.graphs):
        environment["HF_HUB_OFFLINE"] = "1"
    command = [sys.executable, "-P", "-c", CHILD]
    with tempfile.TemporaryFile() as request, tempfile.TemporaryFile() as log:
        pickle.dump(job, request)
        request.seek(0)
        with subprocess.Popen(command, stdin=request, stdout=subprocess.PIPE, stderr=log, env=environment) as child:
            try:
                _relay(child, report)
            except BaseException:
                child.terminate()
                raise
        if child.returncode:
            log.seek(0)
            raise ModelError(f"The ONNX export failed ({_cause(child.returncode, log.read())}). Run it again.")


def _relay(child: subprocess.Popen[bytes], report: Report) -> None:
    for line in child.stdout or ():
        if line.startswith(b'{"progress"'):
            report(json.loads(line)["progress"])
        elif line.startswith(b'{"error"'):
            raise ModelError(json.loads(line)["error"])


def _cause(status: int, log: bytes) -> str:
    if status < 0:
        return f"it was ended by signal {-status}, perhaps for lack of memory"
    lines = log.decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"exit status {status}"
