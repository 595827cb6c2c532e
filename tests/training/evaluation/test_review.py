from collections import Counter
from pathlib import Path

import pytest

from engine.errors import UsageError
from engine.values import Wording
from tests.echo_captioner import EchoCaptioner
from tests.scoring_sets import scoring_sets, write_rows
from training.evaluation.data import EvalData
from training.evaluation.review import draw, items, review, score_answers

YES = {"true": True, "in_style": True, "makes_sense": True}


@pytest.fixture
def data(tmp_path):
    return scoring_sets(tmp_path)


def test_the_draw_crosses_its_halves_and_follows_the_seed(data):
    draws = draw(data, "test", 0)
    assert list(Counter(item.part for item in draws).values()) == [50] * 4
    sets = Counter(item.picture.relative_to(data.folder).parts[0] for item in draws)
    assert sets == {"wild": 100, "flickr": 50, "coco": 50}
    traits = {(item.style.name, len(set(item.style.examples))) for item in draws if "personality" in item.part}
    assert traits == {("shy", 5), ("bold", 5)}
    assert draws == draw(data, "test", 0) != draw(data, "test", 1)


def test_the_real_test_split_repeats_no_picture(public):
    assert len({item.picture for item in draw(EvalData(public), "test", 0)}) == 200


def test_items_show_the_judge_the_picture_the_examples_and_the_caption(data):
    asked = items(review(EchoCaptioner(), data, "test", Wording()))
    assert set(asked[0]) == {"part", "id", "picture", "examples", "caption", "questions"}
    for item in asked:
        assert item["caption"] == f"Grey number {Path(item['picture']).stem} in 1 frames {item['examples'][0]}"
    other = items(review(EchoCaptioner(lambda plain, style: plain), data, "test", Wording()))
    assert not {item["id"] for item in asked} & {item["id"] for item in other}


ASKED = [{"id": "a", "part": "wild/built-in"}, {"id": "b", "part": "flickr and coco/built-in"}]


def test_answers_may_come_in_several_files(tmp_path):
    write_rows(tmp_path / "1.jsonl", [{"id": "b", **YES, "why": "extra fields are fine"}])
    write_rows(tmp_path / "2.jsonl", [{"id": "a", **YES, "true": False}])
    result = score_answers(ASKED, [tmp_path / "1.jsonl", tmp_path / "2.jsonl"])
    assert result["review"] == {"true": 50, "in_style": 100, "makes_sense": 100}
    assert (result["wild"]["true"], result["flickr and coco"]["true"]) == (0, 100)


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ([], "1 of 2 items have no answers, first b"),
        ([{"id": "a", **YES}], "a second time"),
        ([{"id": "c", **YES}], "another run"),
        ([{"id": "b", **YES, "in_style": "false"}], "`in_style` must be true or false"),
        ([{"id": "b", "true": True}], "line 2"),
    ],
)
def test_answers_that_would_bend_the_figures_are_refused(tmp_path, more, cause):
    write_rows(tmp_path / "answers.jsonl", [{"id": "a", **YES}, *more])
    with pytest.raises(UsageError, match=cause):
        score_answers(ASKED, [tmp_path / "answers.jsonl"])
