import random

import numpy as np
import pytest
from PIL import Image

from engine.errors import UsageError
from engine.values import Wording
from tests.echo_captioner import EchoCaptioner
from tests.scoring_sets import GREYS, MOODS, plain, scoring_sets, write_rows
from training.evaluation.data import EvalData
from training.evaluation.metrics import percent
from training.evaluation.styled import style_judge
from training.evaluation.suites import SUITES


@pytest.fixture
def data(tmp_path):
    return scoring_sets(tmp_path)


def run(suite, data, captioner=None, split="test"):
    return SUITES[suite](captioner or EchoCaptioner(), data, split, Wording())


@pytest.mark.parametrize("suite", ["coco", "flickr"])
def test_each_photo_is_held_against_its_own_plain_references(data, suite):
    result = run(suite, data)
    assert [(row.caption, row.references) for row in result.captions] == [(plain(n), (plain(n),)) for n in GREYS]
    assert result[suite]["cider"] == pytest.approx(1000)


def test_ready_vectors_stand_in_for_the_encoder_only_when_asked(data):
    np.savez(data.path("coco/vectors.npz"), ids=["100", "110"], vectors=[[1.0], [2.0]])
    captioner = EchoCaptioner()
    result = run("coco", EvalData(data.folder, vectors=True, image_size=8), captioner)
    assert [row.caption for row in result.captions[:3]] == [plain(1), plain(2), plain(120)]
    assert captioner.encoded == len(GREYS) - 2
    assert run("coco", data).captions[0].caption == plain(100)


def test_wild_scores_the_splits_labelled_pictures(data):
    result = run("wild", data)
    assert (result["wild"], [row.passed for row in result.captions]) == ({"named": 50}, [True, False])


def test_msvd_has_the_middle_frame_as_its_baseline(data):
    write_rows(data.path("msvd/captions.jsonl"), [{"id": "fade", "text": "a fade"}])
    data.path("msvd/test").mkdir()
    first, *rest = (Image.new("L", (8, 8), grey) for grey in range(60, 170, 10))
    first.save(data.path("msvd/test/fade.gif"), save_all=True, append_images=rest, duration=100)
    clip, middle = run("msvd", data).captions
    assert clip.caption.endswith("in 8 frames")
    assert (middle.part, middle.caption) == ("middle frame", plain(110))


@pytest.mark.parametrize(("suite", "style"), [("senticap", "negative"), ("flickrstyle", "romantic")])
def test_styled_suites_draw_examples_from_other_photos_and_judge_the_style(data, suite, style):
    result = run(suite, data, EchoCaptioner(lambda plain, style: f"{plain} {MOODS[style.name]}"))
    pool = [f"{plain(grey)} {MOODS[style]}" for grey in range(20)]
    examples = [list(row.examples) for row in result.captions if row.style == style]
    assert examples == [random.Random(n % 5).sample(pool, 5) for n in range(len(GREYS))]
    assert result[style]["sacc"] == 100
    assert result[style]["gm1"] == pytest.approx((1000 * 100) ** 0.5)
    assert run(suite, data, EchoCaptioner(lambda plain, style: plain))[style]["gm1"] == 0


def test_senticaps_val_restyles_peoples_plain_captions(data):
    captioner = EchoCaptioner()
    assert [row.plain for row in run("senticap", data, captioner, "val").captions] == [plain(50), plain(51)] * 2
    assert captioner.encoded == 0


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("coco/photos.jsonl", '\n{"id": "100"}', "line 2: expected a JSON object with id, captions"),
        ("coco/photos.jsonl", "", "100.png has no reference captions"),
        ("coco/test/100.png", "not a picture", "Can't score .*100.png"),
        ("coco/vectors.npz", "not a table", "Leave --vectors out"),
    ],
)
def test_bad_data_is_named(data, name, content, cause):
    data.path(name).write_text(content)
    with pytest.raises(UsageError, match=cause):
        run("coco", EvalData(data.folder, vectors=True, image_size=8))


@pytest.mark.parametrize(
    ("name", "style", "passed"),
    [
        ("senticap", "positive", 94),
        ("senticap", "negative", 94),
        ("flickr", "romantic", 75),
        ("flickr", "humorous", 65),
    ],
)
def test_the_judges_pass_peoples_styled_captions_and_few_plain_ones(public, name, style, passed):
    rows = EvalData(public).rows(f"{name}/captions.jsonl")

    def texts(split, wanted):
        return [row["text"] for row in rows if (row["split"], row["style"]) == (split, wanted)]

    judge = style_judge(rows, style, texts("train", style))
    assert percent(said == style for said in judge(texts("test", style))) == pytest.approx(passed, abs=1)
    assert percent(said == style for said in judge(texts("test", "plain"))) < 8
