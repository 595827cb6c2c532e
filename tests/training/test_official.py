import json

import pytest

from engine.errors import UsageError
from training.official import Photo, read_annotations, read_personality_captions, read_senticap

NAME = "COCO_val2014_000000000042.jpg"


def written(path, data):
    path.write_text(json.dumps(data))
    return path


def test_karpathys_restval_is_for_training(tmp_path):
    images = [
        {"cocoid": n, "filepath": "val2014", "filename": f"{n}.jpg", "split": split, "sentences": [{"raw": "A cat."}]}
        for n, split in enumerate(["restval", "test"])
    ]
    assert read_annotations(written(tmp_path / "dataset_coco.json", {"images": images, "dataset": "coco"})) == [
        Photo("000000000000", "train", ["A cat."], "0.jpg"),
        Photo("000000000001", "test", ["A cat."], "1.jpg"),
    ]


def test_msr_vtt_clips_gather_their_sentences(tmp_path):
    videos = [{"id": 0, "video_id": "video0", "split": "train"}, {"id": 1, "video_id": "video1", "split": "validate"}]
    sentences = [{"video_id": f"video{n % 2}", "caption": f"clip {n}", "sen_id": n} for n in range(3)]
    assert read_annotations(written(tmp_path / "info.json", {"videos": videos, "sentences": sentences})) == [
        Photo("video0", "train", ["clip 0", "clip 2"]),
        Photo("video1", "val", ["clip 1"]),
    ]


def test_each_personality_is_one_unlabelled_document(tmp_path):
    rows = [("Happy", "So  nice!"), ("Gloomy", "Rain again."), ("Happy", " "), ("Happy", "Yay!")]
    path = written(tmp_path / "train.json", [{"personality": p, "comment": c, "image_hash": "0"} for p, c in rows])
    assert read_personality_captions(path) == [["So nice!", "Yay!"], ["Rain again."]]
    with pytest.raises(UsageError, match="not a file of Personality-Captions"):
        read_personality_captions(written(path, {"images": []}))


def test_senticap_is_joined_with_cocos_plain_captions(tmp_path):
    sentences = [{"raw": "a nice dog", "sentiment": 1}, {"raw": "a mean dog", "sentiment": 0}]
    path = written(tmp_path / "s.json", {"images": [{"filename": NAME, "split": "test", "sentences": sentences}]})
    coco = {"images": [{"id": 42, "file_name": NAME}], "annotations": [{"image_id": 42, "caption": "A dog."}]}
    rows = list(read_senticap(path, written(tmp_path / "c.json", coco)))
    assert {row["style"]: row["text"] for row in rows} == {
        "positive": "a nice dog",
        "negative": "a mean dog",
        "plain": "A dog.",
    }
    assert {(row["id"], row["split"]) for row in rows} == {(NAME.removesuffix(".jpg"), "test")}
    with pytest.raises(UsageError, match="Can't read SentiCap"):
        list(read_senticap(path, tmp_path / "missing.json"))
