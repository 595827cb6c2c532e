import json

import numpy as np
import pytest
from PIL import Image

from engine.errors import UsageError
from training.photo_sets import Photo, assign_splits, find_files, read_captions, read_folders
from training.vector_store import read_vectors


def test_coco_annotations_find_their_files(tmp_path):
    name = "COCO_train2014_000000000009.jpg"
    Image.new("RGB", (8, 8)).save(tmp_path / name)
    annotations = [{"image_id": 9, "caption": "A bowl."}, {"image_id": 9, "caption": "Some food."}]
    (tmp_path / "c.json").write_text(json.dumps({"images": [{"id": 9, "file_name": name}], "annotations": annotations}))
    photos = read_captions([tmp_path / "c.json"])
    assert photos["000000000009"].captions == ["A bowl.", "Some food."]
    assert find_files(photos, [tmp_path]) == {"000000000009": tmp_path / name}
    assert find_files({"000000000009": Photo("000000000009")}, [tmp_path]) == {"000000000009": tmp_path / name}


def test_a_folder_is_captioned_by_sidecars_or_metadata(tmp_path):
    for name in "abc":
        Image.new("RGB", (8, 8)).save(tmp_path / f"{name}.jpg")
    (tmp_path / "a.txt").write_bytes("A café.\r\n\r\nA street.\r\n".encode("utf-8-sig"))
    (tmp_path / "metadata.jsonl").write_text('{"file_name": "b.jpg", "text": "A dog."}\n')
    captions = {name: photo.captions for name, photo in read_folders([tmp_path]).items()}
    assert captions == {"a.jpg": ["A café.", "A street."], "b.jpg": ["A dog."]}


def test_given_splits_stand_and_an_ids_file_overrules_them(tmp_path):
    photos = {"1": Photo("1", "test"), "2": Photo("2", "val"), "3": Photo("3")}
    assign_splits(photos, None)
    assert [photo.split for photo in photos.values()] == ["test", "val", "train"]
    (tmp_path / "ids.json").write_text('{"train": ["2"], "text_only": ["3"]}')
    assign_splits(photos, tmp_path / "ids.json")
    assert [photo.split for photo in photos.values()] == ["unused", "train", "text_only"]


def test_other_files_are_refused(tmp_path):
    (tmp_path / "c.json").write_text("[]")
    with pytest.raises(UsageError, match="neither a COCO, Karpathy"):
        read_captions([tmp_path / "c.json"])
    np.savez(tmp_path / "v.npz", ids=["1"], vectors=np.ones((1, 4)))
    assert list(read_vectors(tmp_path / "v.npz", 4)) == ["1"]
    with pytest.raises(UsageError, match="needs one of 768"):
        read_vectors(tmp_path / "v.npz", 768)
