"""Ways to decode with the shipped G alone, on Flickr's val photos: python -m benchmarks.decoding DATA"""

import math
import random
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.report import table
from engine.values import Runtime, Style, Wording
from stylecap.loading import load_captioner
from training.evaluation.data import EvalData, texts_by_id
from training.evaluation.metrics import cider, percent
from training.evaluation.results import Scored
from training.evaluation.styled import DRAWS, FIELDS, style_judge

STYLES = ("romantic", "humorous")
PHOTOS = 100
# How many examples, and how they are used.
WAYS = {
    "Two passes, recheck, 5 examples": (5, "recheck"),
    "1 example": (1, "recheck"),
    "100 examples": (100, "recheck"),
    "Without recheck": (5, "greedy"),
    "One pass, without recheck": (5, "one pass"),
}


def main(folder: str) -> None:
    captioner, data = load_captioner(None, Runtime(), pictures=False), EvalData(Path(folder), vectors=True)
    rows, photos = data.rows("flickr/captions.jsonl", *FIELDS), dict(list(data.files("flickr/val").items())[:PHOTOS])
    plains = dict(zip(photos, data.describe(captioner, list(photos.values())), strict=True))
    captioner.restyler.mimic = lambda: None
    default = captioner.restyler.settings
    greedy = replace(default, temperatures=(0.0,), borrowed=0, least_kept=0)

    def caption(ids: list[str], style: Style, way: str) -> list[str]:
        if way == "one pass":
            return captioner.one_pass([data.seen[str(photos[id_])] for id_ in ids], style)
        captioner.restyler.settings = greedy if way == "greedy" else default
        return [styled.caption for styled in captioner.restyle([plains[id_] for id_ in ids], style, Wording())]

    lines = {title: [title] for title in WAYS}
    for name in STYLES:
        references = texts_by_id(row for row in rows if row["style"] == name and row["id"] in plains)
        pool = [r["text"] for r in rows if (r["style"], r["split"]) == (name, "train") and r["id"] not in references]
        judge = style_judge(rows, name, pool)
        for title, (count, way) in WAYS.items():
            scored = []
            for draw in range(DRAWS):
                ids, style = (
                    sorted(references)[draw::DRAWS],
                    Style(name, tuple(random.Random(draw).sample(pool, count))),
                )
                pairs = zip(ids, caption(ids, style, way), strict=True)
                scored += [Scored(name, id_, name, plains[id_], text, tuple(references[id_])) for id_, text in pairs]
            content, accuracy = cider(scored), percent(said == name for said in judge([row.caption for row in scored]))
            lines[title].append(f"{content:.1f} / {accuracy:.0f} / {math.sqrt(content * accuracy):.1f}")
    print(table(["CIDEr / sACC / GM1", *STYLES], list(lines.values())))


if __name__ == "__main__":
    main(*sys.argv[1:])
