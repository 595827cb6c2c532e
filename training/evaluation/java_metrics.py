"""METEOR and SPICE, which pycocoevalcap runs in Java. Nothing here downloads anything."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from training.evaluation.metrics import for_coco_scorers
from training.evaluation.results import Scored

# Relative to the package. `Spice()` downloads CoreNLP where it is missing, so that must be checked first.
NEEDED = {
    "meteor": ("meteor/meteor-1.5.jar", "meteor/data/paraphrase-en.gz"),
    "spice": ("spice/lib/stanford-corenlp-3.6.0.jar", "spice/lib/stanford-corenlp-3.6.0-models.jar"),
}
REMEDY = {
    "meteor": "Reinstall pycocoevalcap.",
    "spice": "`python -m pycocoevalcap.spice.get_stanford_models` downloads Stanford CoreNLP.",
}
# The scorers get a process of their own: SPICE prints to standard output, and after a failure METEOR's destructor
# waits for ever on its own lock, which is also why the child leaves without running destructors.
CHILD = """
import importlib, json, os, sys
name = sys.argv[1]
try:
    scorer = getattr(importlib.import_module(f"pycocoevalcap.{name}.{name}"), name.title())()
    answer = {"scores": [float(scorer.compute_score(*line)[0]) for line in json.load(sys.stdin)]}
except Exception as error:
    answer = {"error": type(error).__name__}
print("\\n" + json.dumps(answer), flush=True)
os._exit(0)
"""


class CannotRunError(Exception):
    """Says why, to follow the metric's name."""


def java_scores(name: str, lines: Sequence[Sequence[Scored]]) -> list[float]:
    """`meteor` or `spice`, times 100, for each set of captions. Java starts slowly, so one call takes all the sets."""
    if shutil.which("java") is None:
        raise CannotRunError("it needs Java, and there is no `java` on the PATH.")
    if missing := [file for file in NEEDED[name] if not (package_folder() / file).is_file()]:
        raise CannotRunError(f"pycocoevalcap lacks {missing[0]}. {REMEDY[name]}")
    request = json.dumps([for_coco_scorers(captions) for captions in lines]).encode()
    child = subprocess.run([sys.executable, "-P", "-c", CHILD, name], input=request, capture_output=True, check=False)
    answer = {"error": f"exit status {child.returncode}"} if child.returncode else _last_line(child.stdout)
    if "error" in answer:
        said = [line.strip() for line in child.stderr.decode(errors="replace").splitlines() if "Exception" in line]
        raise CannotRunError(
            f"its Java program failed ({said[0] if said else answer['error']}). Check `java -version`."
        )
    return [100 * float(score) for score in answer["scores"]]


def package_folder() -> Path:
    spec = find_spec("pycocoevalcap")
    if spec is None or not spec.submodule_search_locations:
        raise CannotRunError("pycocoevalcap is not installed.")
    return Path(next(iter(spec.submodule_search_locations)))


def _last_line(output: bytes) -> dict:
    return json.loads(output.splitlines()[-1])
