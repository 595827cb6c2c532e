"""A long styled run of the whole command against the encoder alone: python benchmarks/throughput.py PHOTOS [STYLE]

Run it on an idle machine, after one earlier run has fetched and exported the models. It needs Linux or macOS.
"""

import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from engine.media.decode import decode
from engine.media.find import find_media
from engine.model.encoder import ImageEncoder
from engine.values import Runtime
from stylecap.loading import fetch_models

ENCODER_PHOTOS = 100


def encoder_rate(paths: list[str]) -> float:
    runtime = Runtime("cpu")
    bundle, graphs = fetch_models(None, runtime)
    encoder = ImageEncoder(graphs.image_encoder, runtime)
    photos = [decode(path, bundle.architecture.image_size, 1).frames for path in paths[:ENCODER_PHOTOS]]
    encoder(photos[0])
    start = time.perf_counter()
    for frames in photos:
        encoder(frames)
    return len(photos) / (time.perf_counter() - start)


def run_command(target: str, style: str) -> tuple[float, float]:
    """Seconds from start to exit, and the peak memory of its largest process in GB."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [
            sys.executable,
            "-m",
            "stylecap_cli",
            "caption",
            target,
            "-s",
            style,
            "--device",
            "cpu",
            "--no-cache",
        ]
        start = time.perf_counter()
        child = subprocess.Popen([*command, "-q", "-o", str(Path(scratch) / "out.jsonl")])
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("stylecap caption failed.")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main(folder: str, style: str = "romantic") -> None:
    paths = [found.path for found in find_media([folder]).files]
    seconds, memory = run_command(folder, style)
    one, _ = run_command(paths[0], style)
    limit, rate = encoder_rate(paths), len(paths) / seconds
    print(f"{platform.machine()}, {os.cpu_count()} cores; {len(paths)} files; style {style}")
    print(f"encoder alone    {limit:.1f} photos/s")
    print(f"whole command    {rate:.1f} photos/s ({rate / limit:.0%} of that), peak memory {memory:.2f} GB")
    print(f"one photo        {one:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
