import os
import sys

import pytest

from benchmarks.compare import chosen
from benchmarks.process import START_UP, Run, RunFailed, measure
from benchmarks.report import markdown

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")

CONTESTANT = """
import subprocess, sys
from benchmarks.stages import stage, tell
held = b"x" * 60_000_000
with stage("outer"), stage("inner"):
    subprocess.run([sys.executable, "-c", "import time; held = b'x' * 60_000_000; time.sleep(0.6)"])
tell(caption="A dog.")
"""


def run_of(files, start_up, each):
    stages = {START_UP: start_up, "encode": files * each}
    return Run(start_up + files * each, 10**9, ["A dog."] * files, [start_up] * files, stages)


def test_memory_is_the_whole_trees_and_a_stage_leaves_out_those_inside_it():
    run = measure([sys.executable, "-c", CONTESTANT], os.environ, 1)
    assert run.peak_bytes > 120e6
    assert run.stages["outer"] < 0.6 <= run.stages["inner"] < run.arrivals[0] < run.seconds


def test_a_run_that_leaves_files_out_has_no_rate():
    with pytest.raises(RunFailed, match="0 of 2 files"):
        measure([sys.executable, "-c", "pass"], os.environ, 2)


def test_a_short_baseline_pays_for_its_start_up_once():
    text = markdown({"default": run_of(100, 10, 0.4), "smolvlm": run_of(8, 20, 3)}, 100)
    assert "| Times as fast as SmolVLM | 6.40 | at least 7 | no |" in text
    assert "| SmolVLM-256M | 8 | 44.0 | 0.31 |" in text
    assert "| Times as fast as plain PyTorch | not measured |" in text


def test_only_brings_what_a_run_is_measured_against():
    assert chosen("clip,cached") == ["default", "cached", "small", "clip"]
