import pytest

from engine.values import Wording
from tests.echo_captioner import EchoCaptioner
from training.evaluation.data import EvalData
from training.evaluation.unseen import held_out_styles, unseen


@pytest.fixture(scope="module")
def styles():
    return held_out_styles(EvalData(), "test")


def test_the_reference_rewrites_get_their_known_scores(styles):
    answers = {(name, row["plain"]): row["text"] for name, style in styles.items() for row in style.rewrites[25:]}
    result = unseen(EchoCaptioner(lambda plain, style: answers[style.name, plain]), EvalData(), "test", Wording())
    assert [(score.name, score.count) for score in result.scores] == [("unseen", 540), ("loose", 540)]
    assert result["unseen"]["match"] == pytest.approx(74.4, abs=0.4)
    assert result["unseen"]["kept"] == pytest.approx(87, abs=0.5)
    assert result["unseen"]["leak"] == 0
    assert "leak" not in result["loose"]
    first, last = result.captions[0], result.captions[-1]
    assert first.examples == tuple(row["text"] for row in styles[first.style].rewrites[:5])
    assert last.examples == tuple(styles[last.style].sentences[:5])


def test_copying_an_example_leaks():
    assert unseen(EchoCaptioner(), EvalData(), "test", Wording())["unseen"]["leak"] > 90


def test_a_stock_phrase_keeps_everything_and_is_found_out():
    result = unseen(EchoCaptioner(lambda plain, style: f"{plain} Qq ww ee."), EvalData(), "test", Wording())
    assert result["unseen"]["match"] < 10
    assert (result["unseen"]["kept"], result["unseen"]["phrase_share"]) == (100, 100)
    assert result.scores[0].phrase == "qq ww ee"
