"""The runs of `benchmarks.compare` as Markdown."""

import operator
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.process import START_UP, Run
from engine.model.device import thread_count
from engine.values import Runtime

CAPTIONERS = {
    "default": "`stylecap caption`",
    "fast": "`stylecap caption --fast`",
    "cached": "A second style, on cached photos",
    "pytorch": "SigLIP and G in plain PyTorch",
    "smolvlm": "SmolVLM-256M",
}
FORMATS = {
    "small": "The photos as given",
    "jpeg": "12-megapixel JPEG",
    "heic": "12-megapixel HEIC",
    "clip": "One-minute 1080p clip",
}
STAGES = ("decode", "encode", "describe", "restyle", "generate", "other")
BOUNDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}

Runs = Mapping[str, Run]


def markdown(runs: Runs, count: int) -> str:
    sections = {
        "Targets": _targets(runs, count),
        f"{count} photos": _rates(runs, count),
        "One photo": _one_photo(runs),
        "Large files": _formats(runs),
        "Share of each stage": _shares(runs, count),
        "The first photo's caption": table(["Run", "Caption"], _first_captions(runs)),
    }
    return "\n\n".join([_hardware(), *(f"## {title}\n\n{text}" for title, text in sections.items() if text)])


def _hardware() -> str:
    about = Path("/proc/cpuinfo").read_text()
    name = re.search(r"model name\s*: (.*)", about)
    features = [flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "amx_int8") if flag in about.split()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    import onnxruntime  # its package has two names

    return (
        f"{name[1] if name else 'Unknown CPU'} ({', '.join([platform.machine(), *features])}), "
        f"{len(os.sched_getaffinity(0))} cores, {thread_count(Runtime())} threads, {memory:.0f} GB, no GPU used. "
        f"Python {platform.python_version()}, PyTorch {version('torch')}, ONNX Runtime {onnxruntime.__version__}, "
        f"transformers {version('transformers')}."
    )


def _targets(runs: Runs, count: int) -> str:
    def speed_up(ours: Run, other: Run) -> float:
        return other.seconds_for(count) / ours.seconds_for(count)

    def cost(large: Run, small: Run) -> float:
        return large.seconds_each / small.seconds_each

    def peak(*_: Run) -> float:
        return max(runs[name].peak_bytes for name in ("default", "fast", "cached", *FORMATS) if name in runs) / 1e9

    targets = [
        ("Times as fast as SmolVLM", speed_up, "default smolvlm", "at least", 7),
        ("Times as fast as plain PyTorch", speed_up, "default pytorch", "at least", 2),
        ("`--fast`: times as fast as SmolVLM", speed_up, "fast smolvlm", "at least", 12),
        ("A second style: times as fast as the first", speed_up, "cached default", "at least", 4),
        ("A 12-megapixel JPEG, in small photos", cost, "jpeg small", "at most", 1.3),
        ("A one-minute 1080p clip, in small photos", cost, "clip small", "at most", 12),
        ("Peak memory of any stylecap run, GB", peak, "default", "under", 1.5),
        ("One photo: seconds more than `import torch`", lambda a, b: a.seconds - b.seconds, "one torch", "at most", 2),
    ]
    rows = []
    for title, figure, names, bound, target in targets:
        if set(names.split()) <= runs.keys():
            value = figure(*(runs[name] for name in names.split()))
            rows.append([title, f"{value:.2f}", f"{bound} {target}", "yes" if BOUNDS[bound](value, target) else "no"])
        else:
            rows.append([title, "not measured", f"{bound} {target}", ""])
    note = "The targets are for 500 photos on 2 cores. What the shortcuts cost in scores is for `benchmarks.shortcuts`."
    return table(["", "Measured", "Target", "Met"], rows, note)


def _rates(runs: Runs, count: int) -> str:
    rows = [
        [title, run.files, f"{run.seconds:.1f}", f"{count / run.seconds_for(count):.2f}", _first(run), _memory(run)]
        for title, run in _among(runs, CAPTIONERS)
    ]
    if run := runs.get("encoder"):
        rows.append(["Our encoder alone, without start-up", run.files, "", f"{1 / run.seconds_each:.2f}", "", ""])
    note = (
        f"Rates are for the whole process, from start to exit. A run on fewer photos is extended to {count} at its "
        "own pace, with its start-up counted once. Memory is that of the whole process tree."
    )
    return table(["Run", "Photos run", "Seconds", "Photos a second", "First caption", "Peak memory"], rows, note)


def _one_photo(runs: Runs) -> str:
    titles = {"one": "`stylecap caption`", "torch": '`python -c "import torch"`'}
    rows = [[title, f"{run.seconds:.2f}", _memory(run)] for title, run in _among(runs, titles)]
    return table(["Run", "Seconds", "Peak memory"], rows, "The best of two runs.")


def _formats(runs: Runs) -> str:
    rows = [
        [title, run.files, f"{run.seconds_each:.2f}", f"{run.seconds_each / small.seconds_each:.2f}", _memory(run)]
        for title, run in _among(runs, FORMATS)
        if (small := runs.get("small"))
    ]
    note = "`stylecap caption`, timed from when its networks are loaded, so that start-up hides no decoding."
    return table(["Files", "Number", "Seconds each", "In small photos", "Peak memory"], rows, note)


def _shares(runs: Runs, count: int) -> str:
    rows = []
    for name, title in (CAPTIONERS | FORMATS).items():
        if run := runs.get(name):
            whole = run.seconds_for(count) if name in CAPTIONERS else run.seconds_each * count
            shares = [run.stages.get(stage, 0.0) * count / run.files / whole for stage in STAGES]
            rows.append([title, *(f"{share:.0%}" if share > 1e-6 else "" for share in [1 - sum(shares), *shares])])
    note = "stylecap decodes, and on few cores encodes, in the background, so those are only the time spent waiting."
    return table(["Run", START_UP, *STAGES], rows, note)


def _first_captions(runs: Runs) -> list[list[str]]:
    return [[title, " ".join(run.captions[0].split()).replace("|", r"\|")] for title, run in _among(runs, CAPTIONERS)]


def _among(runs: Runs, titles: Mapping[str, str]) -> list[tuple[str, Run]]:
    return [(title, runs[name]) for name, title in titles.items() if name in runs]


def _first(run: Run) -> str:
    return f"{run.arrivals[0]:.1f} s"


def _memory(run: Run) -> str:
    return f"{run.peak_bytes / 1e9:.2f} GB"


def table(header: Sequence[str], rows: Sequence[Iterable[object]], note: str = "") -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join([*lines, "", note]).strip() if rows else ""
