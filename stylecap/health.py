"""What this installation has and lacks, for `stylecap doctor`. A broken part is a finding, never an exception."""

import importlib
import platform
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from engine import folders
from engine.errors import ModelError
from engine.media import kinds
from engine.model.bases import find_base, hub_cache, is_open_clip
from engine.model.bundle import Bundle
from engine.model.describer_names import SMOLVLM, DescriberName
from engine.model.device import resolve_device, thread_count
from engine.model.graphs import CUDA, graphs_use_cuda, import_onnxruntime
from engine.model.tuned.adapter import Adapter
from engine.values import Runtime

PACKAGES = ("stylecap", "torch", "transformers", "onnx", "pillow", "av")
RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
LATER = "on first use, or by `stylecap doctor --download`"
HEIF = frozenset({"heic", "heics", "heif", "hif"})
DECODERS = (
    ("photos", "PIL.Image", kinds.PHOTO_EXTENSIONS - HEIF - {"jxl"}),
    ("HEIF", "pillow_heif", HEIF),
    ("JPEG XL", "pillow_jxl", frozenset({"jxl"})),
    ("camera RAW", "rawpy", kinds.RAW_EXTENSIONS),
    ("videos", "av", kinds.VIDEO_EXTENSIONS),
)


@dataclass(frozen=True)
class Finding:
    name: str
    detail: str
    fault: bool = False


def examine(model: Path | None, runtime: Runtime) -> dict[str, list[Finding]]:
    """Findings by topic. This makes no network call and writes nothing."""
    topics: dict[str, Callable[[], Iterator[Finding]]] = {
        "Versions": _versions,
        "Device": lambda: _device(runtime),
        "Models": lambda: _models(model, runtime),
        "Folders": _folders,
        "Formats": _formats,
    }
    return {topic: list(_guarded(check())) for topic, check in topics.items()}


def _guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    try:
        yield from findings
    except (ModelError, ImportError, OSError) as error:
        yield Finding("problem", str(error), fault=True)


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _versions() -> Iterator[Finding]:
    yield Finding("Python", f"{platform.python_version()} on {platform.system()} {platform.machine()}")
    for package in PACKAGES:
        version = _version(package)
        yield Finding(package, version or "not installed", fault=version is None)
    runtimes = {package: version for package in RUNTIMES if (version := _version(package))}
    yield from (Finding(package, version) for package, version in runtimes.items())
    if len(runtimes) > 1:
        advice = "onnxruntime and onnxruntime-gpu overwrite each other. Uninstall both, then install one."
        yield Finding("problem", advice, fault=True)


def _device(runtime: Runtime) -> Iterator[Finding]:
    import torch

    from exporters.first_use import encoder_precision

    threads = f"CPU, threads: {thread_count(runtime)}"
    cuda = resolve_device(runtime) == "cuda"
    yield Finding("generator", f"CUDA, {torch.cuda.get_device_name()}" if cuda else threads)
    yield Finding("encoder", f"{'CUDA' if graphs_use_cuda(runtime) else threads}, {encoder_precision(runtime)}")
    if cuda and CUDA not in import_onnxruntime().get_available_providers():
        yield Finding("note", "This build of ONNX Runtime has no CUDA support; onnxruntime-gpu has.")


def _models(model: Path | None, runtime: Runtime) -> Iterator[Finding]:
    from exporters.first_use import captioning_graphs, eye_file

    bundle = Bundle.open(model)
    for name in bundle.checksums:
        bundle.file(name)
    yield Finding("weights", f"{bundle.fingerprint} in {bundle.folder}")
    bases = [bundle.architecture.encoder, bundle.architecture.generator]
    for adapter in Adapter.all_in(bundle.folder):
        adapter.changes_file()
        bases.append(adapter.base)
    for base in bases:
        place = "kept by open_clip" if is_open_clip(base) else find_base(base)
        yield Finding(Path(base.name).name, str(place or f"downloaded {LATER}"))
    if SMOLVLM not in bases:
        yield Finding(
            Path(SMOLVLM.name).name, str(find_base(SMOLVLM) or "optional; downloaded for --describer smolvlm")
        )
    graphs = captioning_graphs(bundle, runtime)
    if witness := DescriberName.builtin.witness(bundle, runtime.fast):
        graphs.append(eye_file(witness.base, runtime))
    for graph in graphs:
        absent = f"damaged; made again {LATER}" if graph.path.exists() else f"made {LATER}"
        yield Finding(graph.title, str(graph.path) if graph.is_whole() else absent)


def _folders() -> Iterator[Finding]:
    yield Finding("profiles", str(folders.profiles_dir()))
    yield Finding("ledger and locks", str(folders.state_dir()))
    yield Finding("cache", str(folders.cache_dir()))
    yield Finding("ONNX graphs", str(folders.models_dir()))
    yield Finding("base models", str(hub_cache()))


def _formats() -> Iterator[Finding]:
    for name, module, extensions in DECODERS:
        try:
            importlib.import_module(module)
        except (ImportError, OSError) as error:
            yield Finding(name, f"{module} does not load ({error}). Reinstall stylecap.", fault=True)
        else:
            yield Finding(name, " ".join(sorted(extensions)))
