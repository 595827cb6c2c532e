"""The papers' data sets, in the files that their authors publish."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from engine.errors import UsageError

SPLITS = {"restval": "train", "validate": "val"}  # Karpathy's 113,287 training photos include `restval`
SENTIMENTS = {0: "negative", 1: "positive"}
MALFORMED = (OSError, ValueError, KeyError, TypeError, AttributeError)


@dataclass
class Photo:
    """Or a clip."""

    id: str
    split: str | None = None
    captions: list[str] = field(default_factory=list)
    file_name: str | None = None


def read_annotations(path: Path) -> list[Photo]:
    """COCO's captions_*.json, Karpathy's dataset_coco.json, or MSR-VTT's *videodatainfo.json. Raises MALFORMED."""
    data = json.loads(path.read_bytes())
    if "videos" in data:
        photos = {clip["video_id"]: Photo(clip["video_id"], _split(clip)) for clip in data["videos"]}
        captions = [(row["video_id"], row["caption"]) for row in data["sentences"]]
    elif "annotations" in data:
        photos = {image["id"]: Photo(_id(image["id"]), file_name=image["file_name"]) for image in data["images"]}
        captions = [(row["image_id"], row["caption"]) for row in data["annotations"]]
    else:
        return [
            Photo(_id(image.get("cocoid", image["filename"])), _split(image), _raw(image), image["filename"])
            for image in data["images"]
        ]
    for key, caption in captions:
        photos[key].captions.append(caption)
    return list(photos.values())


def read_personality_captions(path: Path) -> list[list[str]]:
    """Personality-Captions' train.json: each trait's comments in file order, without the trait's name."""
    documents: dict[str, list[str]] = {}
    try:
        for row in json.loads(path.read_bytes()):
            if row["comment"].strip():
                documents.setdefault(row["personality"], []).append(" ".join(row["comment"].split()))
    except MALFORMED as error:
        raise UsageError(f"{path} is not a file of Personality-Captions ({type(error).__name__}: {error}).") from error
    return list(documents.values())


def read_senticap(path: Path, coco: Path) -> Iterator[dict[str, str]]:
    """senticap_dataset.json as rows of `id`, `split`, `style` and `text`, with the plain captions in COCO's file."""
    try:
        plain = {photo.file_name: photo.captions for photo in read_annotations(coco)}
        for image in json.loads(path.read_bytes())["images"]:
            texts = [(SENTIMENTS[row["sentiment"]], row["raw"]) for row in image["sentences"]]
            for style, text in [*texts, *(("plain", text) for text in plain[image["filename"]])]:
                yield {"id": Path(image["filename"]).stem, "split": _split(image), "style": style, "text": text}
    except MALFORMED as error:
        raise UsageError(f"Can't read SentiCap from {path} and {coco} ({type(error).__name__}: {error}).") from error


def _id(key: int | str) -> str:
    return f"{key:012d}" if isinstance(key, int) else key


def _split(row: dict) -> str:
    return SPLITS.get(row["split"], row["split"])


def _raw(image: dict) -> list[str]:
    return [sentence["raw"] for sentence in image["sentences"]]
