"""What a large library costs when there is nothing to do, and whether memory stays level in a long run.

    python benchmarks/library.py [FILES ...]        default: 10000 100000

Each library is captioned once, by the real command with a stand-in model, and then again with nothing to do.
The files go in the temporary folder (TMPDIR): about 2 GB for 100,000. Exits 1 if a check fails.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from engine.model.bundle import MANIFEST, Architecture, BaseModel, manifest_text

OUTPUTS = ("-o out.csv", "-o out.jsonl", "--sidecar xmp", "--sidecar txt")
FILES_IN_A_FOLDER = 250
REPEATS = 2
MOST_SLOWDOWN = 1.5  # of the time for each file, from the smallest library to a larger one
MOST_GROWTH_MB = 40


class Library:
    def __init__(self, folder: Path, files: int) -> None:
        self.folder, self.files = folder, files
        for number in range(files):
            album = folder / "photos" / str(2010 + number * 15 // files) / f"album {number // FILES_IN_A_FOLDER}"
            if not album.exists():
                album.mkdir(parents=True)
            (album / f"IMG_{number:06}.JPG").write_bytes(b"\xff\xd8\xff%d" % number)
        (folder / "weights").mkdir()
        stand_in = BaseModel("stand-in", "0")
        (folder / "weights" / MANIFEST).write_text(manifest_text(Architecture(stand_in, stand_in), {}))

    def run(self, outputs: str) -> dict:
        """The report of stand_in.py, with the seconds from starting Python to its end."""
        command = [sys.executable, Path(__file__).resolve().with_name("stand_in.py"), "caption", "photos", "-q"]
        start = time.perf_counter()
        result = subprocess.run(
            [*command, "--model", "weights", *outputs.split()],
            cwd=self.folder,
            env=os.environ | {"STYLECAP_HOME": str(self.folder / "home")},
            capture_output=True,
            text=True,
        )
        if result.returncode:
            sys.exit(result.stderr)
        return json.loads(result.stderr.splitlines()[-1]) | {"seconds": time.perf_counter() - start}


def long_runs(library: Library) -> list[str]:
    """Caption everything. Returns the checks that failed."""
    groups = ["--sidecar xmp --no-cache", " ".join(output for output in OUTPUTS if "xmp" not in output)]
    reports = [library.run(f"{outputs} --device cpu") for outputs in groups]
    faults = []
    for outputs, report in zip(groups, reports, strict=True):
        memory = report["memory"]
        quarters = [max(memory[len(memory) * part // 4 : len(memory) * (part + 1) // 4 + 1]) for part in range(4)]
        shown = ", ".join(f"{megabytes:.0f}" for megabytes in quarters)
        print(f"  first run, {outputs}: {report['seconds']:.0f} s; peak MB in each quarter: {shown}", flush=True)
        if report["files"] != library.files or max(quarters) - quarters[0] > MOST_GROWTH_MB:
            faults.append(f"{library.files:,} files, {outputs}: memory grew, or files were missed")
    return faults


def idle_runs(library: Library, baselines: dict[str, float]) -> list[str]:
    """Rerun each output. `baselines` gets the seconds for each file of the first library."""
    faults = []
    for outputs in OUTPUTS:
        reports = [library.run(outputs) for _ in range(REPEATS)]
        best = min(reports, key=lambda report: report["seconds"])
        heavy = any(report["loaded"] or report["torch"] for report in reports)
        each = best["seconds"] / library.files
        print(
            f"  nothing to do, {outputs + ':':<15}{best['seconds']:6.2f} s ({best['cpu']:.2f} s of CPU), "
            f"{each * 1e6:.0f} µs a file; model or torch loaded: {'YES' if heavy else 'no'}",
            flush=True,
        )
        if heavy or each > MOST_SLOWDOWN * baselines.setdefault(outputs, each):
            faults.append(f"{library.files:,} files, {outputs}: loaded a model, or took time out of proportion")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=int, default=[10_000, 100_000])
    sizes = sorted(parser.parse_args().files)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print("The captioner and the decoder are stand-ins, and fsync is off: first runs show memory, not real speed.")
    print(f"Times include starting Python; best of {REPEATS}, with the file system's cache warm.")
    faults: list[str] = []
    baselines: dict[str, float] = {}
    for files in sizes:
        print(f"{files:,} files", flush=True)
        with tempfile.TemporaryDirectory(prefix="stylecap-benchmark-") as folder:
            library = Library(Path(folder), files)
            faults += long_runs(library) + idle_runs(library, baselines)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
