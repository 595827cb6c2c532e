"""A tiny data folder for `stylecap eval`, whose photos are plain greys."""

import json

from PIL import Image

from training.evaluation.data import EvalData

GREYS = range(100, 170, 10)
MOODS = {"positive": "lovely", "negative": "awful", "romantic": "beloved", "humorous": "silly"}


def plain(grey):
    return f"Grey number {grey} in 1 frames"


def write_rows(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def caption_rows(*styles):
    """Photo 100 is scored, yet its rows say train, as some of SentiCap's do."""
    splits = dict.fromkeys(GREYS, "test") | dict.fromkeys([*range(20), 100], "train") | {50: "val", 51: "val"}
    return [
        {"id": str(grey), "split": split, "style": style, "text": f"{plain(grey)} {MOODS.get(style, '')}".strip()}
        for grey, split in splits.items()
        for style in ("plain", *styles)
    ]


def scoring_sets(root):
    for folder in ("coco/test", "coco/senticap", "flickr/test", "wild/test/imagenet"):
        (root / folder).mkdir(parents=True)
        for grey in GREYS:
            Image.new("L", (8, 8), grey).save(root / folder / f"{grey}.png")
    write_rows(root / "coco/photos.jsonl", [{"id": str(grey), "captions": [plain(grey)]} for grey in GREYS])
    write_rows(root / "flickr/captions.jsonl", caption_rows("romantic", "humorous"))
    write_rows(root / "senticap/captions.jsonl", caption_rows("positive", "negative"))
    labels = {"test/imagenet/100.png": "window frame", "test/imagenet/110.png": "cat", "val/imagenet/1.png": "dog"}
    write_rows(root / "wild/labels.jsonl", [{"file": file, "label": label} for file, label in labels.items()])
    remarks = [{"style": trait, "text": f"So {trait} {n}"} for trait in ("shy", "bold") for n in range(8)]
    write_rows(root / "personality.jsonl", [*remarks, {"style": "rare", "text": "Too few"}])
    return EvalData(root, image_size=8)
