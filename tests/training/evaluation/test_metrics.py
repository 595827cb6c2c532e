import pytest

from training.evaluation.metrics import cider, commonest_added_phrase, kept, names_subject, stems
from training.evaluation.results import Scored


def scored(caption, references=(), plain="", examples=()):
    return Scored("part", "id", "style", plain, caption, references, examples)


def test_cider_ignores_case_and_punctuation_and_tops_out_at_1000():
    references = [("a dog runs on sand",), ("two cats sleep in bed",)]
    assert cider(list(map(scored, ["A dog runs, on SAND!", "Two cats sleep in bed."], references))) == pytest.approx(
        1000
    )
    assert cider(list(map(scored, ["two cats", ""], references))) == 0


@pytest.mark.parametrize(
    ("caption", "label", "named"),
    [
        ("Two Owls.", "great grey owl", True),
        ("A bowl", "great grey owl", False),
        ("A great grey bird", "great grey owl", False),
        ("Blue jeans", "jean", True),
        ("An afghan", "Afghans", True),
    ],
)
def test_a_subject_is_named_by_the_labels_last_word(caption, label, named):
    assert names_subject(caption, label) is named


def test_kept_counts_stems():
    assert stems("The dogs are running with a ball") == {"dog", "runn", "ball"}
    assert kept("The dogs are running with a ball", "One dog, a runner.") == pytest.approx(2 / 3)


def test_an_added_phrase_is_neither_the_plain_captions_nor_a_refrain_of_the_examples():
    examples = ("Rain, like and subscribe", "Sun, like and subscribe", "So very nice")
    captions = [
        scored(f"A red {noun}, {remark}, like and subscribe", plain=f"A red {noun}", examples=examples)
        for noun, remark in [("car", "so very nice"), ("car", "wow"), ("car", "hm"), ("hat", "so very nice")]
    ]
    assert commonest_added_phrase(captions)[1] == 50
    assert commonest_added_phrase([scored("So very nice", examples=examples)]) == ("so very nice", 100)
    assert commonest_added_phrase([scored("A red car", plain="a red car.")]) == (None, 0)
