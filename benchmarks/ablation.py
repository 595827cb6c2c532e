"""What each part of the two papers adds: python -m benchmarks.ablation DATA [--work DIR] [--only A,B]

It trains those runs of `benchmarks.short_runs` that the folder lacks, scores them on val splits, and prints Markdown.
"""

import argparse
import json
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from benchmarks.process import ROOT
from benchmarks.report import table
from benchmarks.short_runs import RUNS, train
from engine.model.captioner import Captioner
from engine.values import Runtime, Style, Wording
from stylecap.loading import load_captioner
from training.evaluation.data import EvalData
from training.evaluation.judges import character_judge
from training.evaluation.metrics import kept, percent
from training.evaluation.plain import coco
from training.evaluation.unseen import EXAMPLES, FOR_JUDGE, SCORED, held_out_styles

CAPTIONS_A_STYLE = 4
SEEDS = ("default", "seed-2", "seed-3")
COLUMNS = {"Caption loss": ".3f", "Text loss": ".3f", "`coco` CIDEr": ".1f", "Match": ".1f", "Kept": ".1f"}
Figures = list[float]


def in_new_styles(captioner: Captioner, data: EvalData) -> Figures:
    """`unseen`'s match and kept, on the first few captions of each val style."""
    styles = held_out_styles(data, "val").values()
    judge = character_judge(tuple((row["text"], style.name) for style in styles for row in style.rewrites[FOR_JUDGE]))
    matches, keeps = [], []
    for style in styles:
        examples = Style(style.name, tuple(row["text"] for row in style.rewrites[EXAMPLES]))
        plains = [row["plain"] for row in style.rewrites[SCORED][:CAPTIONS_A_STYLE]]
        captions = [styled.caption for styled in captioner.restyle(plains, examples, Wording())]
        matches += [verdict == style.name for verdict in judge(captions)]
        keeps += map(kept, plains, captions)
    return [percent(matches), percent(keeps)]


def score(folder: Path, data: EvalData) -> Figures:
    """Each caption is G's greedy draft, which shows the training best, and is quick."""
    log = (folder / "log.txt").read_text(encoding="utf-8")
    losses = [float(re.findall(rf"validation {name} loss ([\d.]+\d)", log)[-1]) for name in ("caption", "text")]
    captioner = load_captioner(folder, Runtime("cpu"), pictures=False)
    captioner.restyler.settings = replace(captioner.restyler.settings, temperatures=(0.0,), least_kept=0)
    return [*losses, coco(captioner, data, "val", Wording())["coco"]["cider"], *in_new_styles(captioner, data)]


def remembered(path: Path, measure: Callable[[], Figures]) -> Figures:
    if not path.exists():
        path.write_text(json.dumps(measure()), encoding="utf-8")
    return json.loads(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.ablation", description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA", help="as for `stylecap eval`, with COCO's vectors")
    parser.add_argument("--work", type=Path, default=ROOT / "runs" / "ablation", help="where the runs are kept")
    parser.add_argument("--only", type=lambda text: text.split(","), default=list(RUNS), metavar="A,B")
    options = parser.parse_args()
    if unknown := set(options.only) - set(RUNS):
        parser.error(f"no run is called {min(unknown)!r}; choose from {', '.join(RUNS)}")
    data, results = EvalData(options.data, vectors=True), {}
    for name in (name for name in RUNS if name in ("default", *options.only)):
        train(name, options.data, options.work)
        folder = options.work / name
        results[name] = remembered(folder / "scores.json", lambda folder=folder: score(folder, data))
    if len(seeds := [results[name] for name in SEEDS if name in results]) > 1:
        results["Range of the seeds"] = [max(column) - min(column) for column in zip(*seeds, strict=True)]
    rows = [[name, *map(format, figures, COLUMNS.values())] for name, figures in results.items()]
    print(table(["Run", *COLUMNS], rows))


if __name__ == "__main__":
    main()
