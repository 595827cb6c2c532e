"""The ONNX graphs that captioning runs, and the one place that opens ONNX Runtime."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from engine.errors import ModelError
from engine.model.bases import Report, silent
from engine.model.device import lack_of_cuda, resolve_device, thread_count
from engine.values import Runtime

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"
FATAL_ONLY = 4  # errors reach us as exceptions; ONNX Runtime need not print them too


@dataclass(frozen=True)
class Graphs:
    image_encoder: Path
    projector: Path
    eye: Path | None = None  # the witness's


def import_onnxruntime() -> ModuleType:
    """ONNX Runtime, quiet and without its telemetry, which only this variable stops before the first event."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError as error:
        raise ModelError(f"ONNX Runtime does not load ({error}). Reinstall stylecap.") from error
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(FATAL_ONLY)
    return onnxruntime


def graphs_use_cuda(runtime: Runtime) -> bool:
    return resolve_device(runtime) == "cuda" and CUDA in import_onnxruntime().get_available_providers()


def why_on_cpu(runtime: Runtime) -> str | None:
    """What to tell someone whose GPU goes unused, though they did not ask for the CPU."""
    if runtime.device == "cpu":
        return None
    if resolve_device(runtime) == "cpu":
        return f"Running on the CPU: {lack_of_cuda()}." if shutil.which("nvidia-smi") else None
    if not graphs_use_cuda(runtime):
        return "The encoder runs on the CPU: this build of ONNX Runtime has no CUDA support. onnxruntime-gpu has."
    return None


def open_session(graph: Path | bytes, runtime: Runtime, report: Report = silent) -> Any:
    onnxruntime = import_onnxruntime()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = FATAL_ONLY
    options.intra_op_num_threads = thread_count(runtime)
    # PyTorch needs the same cores between our calls, so idle threads must sleep.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.inter_op.allow_spinning", "0")
    cuda = graphs_use_cuda(runtime)  # imports PyTorch, which loads the CUDA libraries that both use
    providers = [(CUDA, {"use_tf32": "0"}), CPU] if cuda else [CPU]
    try:
        session = onnxruntime.InferenceSession(graph, options, providers=providers, enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        name = graph if isinstance(graph, Path) else "a graph"
        remedy = "Try --device cpu." if cuda else "Run `stylecap export --force` to make it again."
        raise ModelError(f"ONNX Runtime can't load {name} ({str(error).strip()}). {remedy}") from error
    if cuda and CUDA not in session.get_providers():
        problem = "ONNX Runtime could not start CUDA. Install the onnxruntime-gpu for PyTorch's CUDA version"
        if runtime.device == "cuda":
            raise ModelError(f"{problem}, or use --device cpu.")
        report(f"{problem}. Until then, the encoder runs on the CPU.")
    return session
