"""A small photo library in the working folder, and ways to run `stylecap caption` on it."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

from PIL import Image
from typer.testing import CliRunner

from engine.batch import pipeline
from engine.errors import MediaError
from engine.media.decode import decode
from engine.outputs.xmp import read_xmp
from stylecap_cli import caption
from stylecap_cli.main import app
from tests.fake_captioner import FakeCaptioner, write_weights

REPOSITORY = Path(__file__).parents[1]


class Library:
    def __init__(self, folder, monkeypatch):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(caption, "load", self._load)
        monkeypatch.setattr(pipeline, "Decoder", self._decoder)
        self.captioner = FakeCaptioner()
        self.calls = self.captioner.calls  # of the last run
        self.weights = write_weights(folder / "weights")
        self._model = ("--model", str(self.weights), "--device", "cpu")  # "auto" would import torch
        self._colour = 0
        Path("photos").mkdir()
        Path("warm.txt").write_text("so lovely\n")
        Path("cold.txt").write_text("how dull\n")

    def add(self, *names):
        """Pictures below photos/, each with a colour of its own. They are PNG files, whatever their names."""
        for name in names:
            self._colour += 1
            path = Path("photos", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (24, 16), (self._colour * 37 % 256, self._colour // 256, 90)).save(path, "PNG")
            os.utime(path, (self._colour, self._colour))

    def run(self, *arguments, code=0, paths=("photos",), input=None):
        self.calls.clear()
        result = CliRunner().invoke(app, ["caption", *paths, *self._model, *arguments], input=input)
        assert result.exit_code == code, result.stderr
        return result

    def start(self, *arguments, paths=("photos",), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **environment):
        command = [sys.executable, "-m", "tests.caption_driver", "caption", *paths, *self._model, *arguments]
        environment = os.environ | {"PYTHONPATH": str(REPOSITORY)} | environment
        return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=stdout, stderr=stderr)

    def spawn(self, *arguments, **settings):
        process = self.start(*arguments, **settings)
        out, err = process.communicate(timeout=300)
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def _load(self, model, runtime, vocabulary):
        self.calls["load"] += 1
        return self.captioner

    def _decoder(self, size, frames):
        return InProcessDecoder(size, frames, self.calls)


class InProcessDecoder:
    """The real decoding, without the wait for a child process."""

    def __init__(self, size, frames, calls):
        self._size, self._frames, self._calls = size, frames, calls

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        return None

    def decode_all(self, paths):
        for path in paths:
            self._calls["decode"] += 1
            try:
                yield path, decode(path, self._size, self._frames)
            except MediaError as error:
                yield path, error


def text(path):
    return Path(path).read_text(encoding="utf-8")


def description(path):
    return read_xmp(Path(path).read_bytes()).text


def jsonl(path):
    return [json.loads(line) for line in text(path).splitlines()]


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


def csv_rows(path, separator=","):
    return list(
        csv.DictReader(io.StringIO(Path(path).read_bytes().decode("utf-8-sig"), newline=""), delimiter=separator)
    )


def names(rows):
    return [row["file_name"] for row in rows]


def snapshot(folder="."):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
