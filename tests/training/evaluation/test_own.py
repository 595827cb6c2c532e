import json

import pytest
from PIL import Image

from engine.values import Style, Wording
from tests.echo_captioner import EchoCaptioner
from tests.scoring_sets import plain, write_rows
from training.evaluation.data import EvalData
from training.evaluation.own import own


@pytest.fixture(autouse=True)
def photos(tmp_path):
    (tmp_path / "trip").mkdir()
    for name, grey in [("a.png", 10), ("trip/a.png", 20), ("b.png", 30), ("uncaptioned.png", 40)]:
        Image.new("L", (8, 8), grey).save(tmp_path / name)


def run(folder, **settings):
    return own(EchoCaptioner(), EvalData(folder, image_size=8, **settings), "test", Wording())


def pairs(result):
    return {row.plain: row.references for row in result.captions}


def test_sidecars_and_metadata_give_each_photo_its_own_references(tmp_path):
    (tmp_path / "a.txt").write_text("One\n\nTwo\n", encoding="utf-16")
    (tmp_path / "trip/a.png.caption").write_text("Three")
    (tmp_path / "uncaptioned.txt").write_text("...")
    rows = [{"file_name": "b.png", "text": "Four"}, {"file_name": "uncaptioned.png", "text": "Five", "split": "train"}]
    write_rows(tmp_path / "metadata.jsonl", rows)
    assert pairs(run(tmp_path)) == {plain(10): ("One", "Two"), plain(20): ("Three",), plain(30): ("Four",)}


def test_coco_annotations_may_name_more_photos_than_there_are(tmp_path):
    images = [{"id": 1, "file_name": "b.png"}, {"id": 2, "file_name": "gone.png"}]
    annotations = [{"image_id": n, "caption": f"Photo {n}"} for n in (1, 2)]
    (tmp_path / "coco.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    result = run(tmp_path, annotations=[tmp_path / "coco.json"])
    assert pairs(result) == {plain(30): ("Photo 1",)}
    assert "1 of 2" in result.notes[0]


def test_a_style_is_scored_beside_the_plain_captions(tmp_path):
    for name, grey in [("a", 10), ("b", 30)]:
        (tmp_path / f"{name}.txt").write_text(f"{plain(grey)} how lovely")
    result = run(tmp_path, styles=[Style("mine", ("how lovely",))])
    assert result["plain"]["cider"] < result["mine"]["cider"] == pytest.approx(1000)
    assert "Most mine captions equal their references" in result.notes[0]
