"""stylecap beside its baselines, on the same files and each in its own process. Prints Markdown.

    python -m benchmarks.compare PHOTOS_DIR [--count 500] [--baseline-count N] [--only default,smolvlm]

Run it from the repository, on an idle Linux machine. It exits 1 if a run fails, but not for a missed target.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import large_files
from benchmarks.prepare import warm_up
from benchmarks.process import ROOT, Run, RunFailed, measure
from benchmarks.report import FORMATS, markdown
from engine.errors import StylecapError
from engine.folders import models_dir
from engine.media.find import find_media

NAMES = ("one", "torch", "default", "cached", "fast", "pytorch", "smolvlm", "encoder", *FORMATS)  # in running order
NEEDS = {"one": "torch", "cached": "default", "jpeg": "small", "heic": "small", "clip": "small"}
STYLE, SECOND_STYLE = ROOT / "examples" / "romantic.txt", ROOT / "examples" / "shop.txt"  # five examples each
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")  # which the baselines can open too
ENCODER_PHOTOS, FEWEST_JPEGS, HEICS, CLIPS = 32, 16, 8, 4


@dataclass(frozen=True)
class Bench:
    photos: Sequence[str]
    baseline_count: int
    work: Path  # outlives the run
    scratch: Path

    def run(self, name: str) -> Run:
        files = self._files(name)
        listing = self.scratch / f"{name}.txt"
        listing.write_text("".join(f"{path}\n" for path in files), encoding="utf-8")
        if name != "torch":
            warm_up(name, say)
        home = self.scratch / ("default" if name == "cached" else name)
        own = {"STYLECAP_HOME": str(home), "STYLECAP_MODELS": str(models_dir().resolve()), "PYTHONUNBUFFERED": "1"}
        command = [sys.executable, *map(str, _arguments(name, listing))]
        runs = [measure(command, os.environ | own, len(files)) for _ in range(2 if name in ("one", "torch") else 1)]
        return min(runs, key=lambda run: run.seconds)

    def _files(self, name: str) -> Sequence[str | Path]:
        photos, some = self.photos, self.photos[: max(FEWEST_JPEGS, len(self.photos) // 10)]
        match name:
            case "jpeg":
                return large_files.jpegs(some, self.work)
            case "heic":
                return large_files.heics(photos[:HEICS], self.work)
            case "clip":
                return large_files.clips(photos, self.work, min(CLIPS, len(photos)))
            case "pytorch" | "smolvlm":
                return photos[: self.baseline_count]
        return {"torch": [], "one": photos[:1], "small": some, "encoder": photos[:ENCODER_PHOTOS]}.get(name, photos)


def _arguments(name: str, listing: Path) -> list[str | Path]:
    style = SECOND_STYLE if name == "cached" else STYLE
    caption = ["caption", "--files-from", listing, "--style", style, "--device", "cpu", "--format", "jsonl", "--quiet"]
    timed = ["-m", "benchmarks.timed_stylecap"]
    if name in FORMATS:
        return [*timed, "--loaded", *caption]
    return {
        "one": ["-m", "stylecap_cli", *caption, "--no-cache"],
        "torch": ["-c", "import torch"],
        "default": [*timed, *caption],
        "cached": [*timed, *caption],
        "fast": [*timed, *caption, "--fast"],
        "pytorch": ["-m", "benchmarks.plain_torch", listing, style],
        "smolvlm": ["-m", "benchmarks.smolvlm", listing, style],
        "encoder": ["-m", "benchmarks.encoder_alone", listing],
    }[name]


def run_all(bench: Bench, names: Sequence[str]) -> dict[str, Run]:
    """One failure does not cost the other results."""
    runs: dict[str, Run] = {}
    for name in names:
        try:
            if name == "cached" and "default" not in runs:
                raise RunFailed("the default run did not fill the cache")
            runs[name] = bench.run(name)
            say(f"{name}: {runs[name].seconds:.1f} s")
        except (RunFailed, StylecapError, OSError) as error:
            say(f"{name} failed: {error}")
    return runs


def say(message: str) -> None:
    print(message, file=sys.stderr)


def chosen(text: str) -> list[str]:
    """The runs named, and those that they are measured against."""
    names = set(text.split(","))
    if unknown := names - set(NAMES):
        raise argparse.ArgumentTypeError(f"no run is called {min(unknown)!r}; choose from {', '.join(NAMES)}")
    return [name for name in NAMES if name in names or name in map(NEEDS.get, names)]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.compare", description=__doc__.splitlines()[0])
    parser.add_argument("photos", type=Path, metavar="PHOTOS_DIR", help="a folder of small photos")
    parser.add_argument("--count", type=positive, default=500, help="photos to caption (default: 500)")
    parser.add_argument("--baseline-count", type=positive, help="fewer for SmolVLM and PyTorch; best a multiple of 32")
    parser.add_argument("--only", type=chosen, default=NAMES, metavar="A,B", help=f"some of {', '.join(NAMES)}")
    parser.add_argument("--work", type=Path, default=ROOT / "runs" / "benchmark", help="where large files are kept")
    options = parser.parse_args()
    if sys.platform != "linux":
        parser.error("it reads memory from /proc, so it needs Linux")
    found = find_media([str(options.photos.resolve())]).files if options.photos.is_dir() else []
    photos = [file.path for file in found if file.path.lower().endswith(PHOTO_SUFFIXES)][: options.count]
    if len(photos) < options.count:
        parser.error(f"{options.photos} has {len(photos)} JPEG, PNG or WebP photos, and --count is {options.count}")

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(photos, options.baseline_count or options.count, options.work.resolve(), Path(scratch))
        runs = run_all(bench, options.only)
    print(markdown(runs, options.count))
    if failed := [name for name in options.only if name not in runs]:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
