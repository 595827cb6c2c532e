import os
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.values import Wording
from tests.echo_captioner import EchoCaptioner
from tests.scoring_sets import MOODS, scoring_sets
from training.evaluation import java_metrics
from training.evaluation.all_metrics import TextTower, clipscore, with_all_metrics
from training.evaluation.java_metrics import CannotRunError, java_scores
from training.evaluation.perplexity import END, TrigramModel
from training.evaluation.results import Scored
from training.evaluation.suites import SUITES

TOWER = TextTower("someone/small", lambda texts: np.tile([1.0, 1.0, -1.0], (len(texts), 1)))  # cosine 1/3 to a grey
LINE = [Scored("part", "id", "style", "", "A dog", ("A dog", "A pup"))]
# Meteor's protocol: a line of statistics for each SCORE, and for EVAL one score a caption and then their aggregate.
FAKE_METEOR = """
for line in sys.stdin:
    print("\\n".join(["0.25"] * (line.count("|||") + 1)) if line.startswith("EVAL") else "1 2", flush=True)
"""


@pytest.fixture(autouse=True)
def java(tmp_path, monkeypatch):
    """There is no Java until a test installs a stand-in."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def install(program):
        if os.name == "nt":
            pytest.skip("the stand-in is a script")
        (tmp_path / "java.py").write_text(f"import sys\n{program}")
        (tmp_path / "java").write_text(f'#!/bin/sh\nexec "{sys.executable}" "{tmp_path / "java.py"}"\n')
        (tmp_path / "java").chmod(0o755)

    return install


def scored(suite, folder, split="test"):
    data, captioner = scoring_sets(folder), EchoCaptioner(lambda plain, style: f"{plain} {MOODS[style.name]}")
    return with_all_metrics(SUITES[suite](captioner, data, split, Wording()), data.seen, TOWER)


def test_a_styled_suite_gets_every_metric_or_a_reason(tmp_path):
    result = scored("senticap", tmp_path)
    figures = result["positive"]
    assert [figures[name] for name in ("bleu1", "bleu3", "bleu4")] == pytest.approx([100] * 3, abs=0.01)
    assert (figures["clipscore"], figures["gm2"]) == pytest.approx((250 / 3, (100 * 250 / 3) ** 0.5))
    assert 1 < figures["perplexity"] < 5
    assert [note.split(":")[0] for note in result.notes[:2]] == ["No METEOR", "No SPICE"]
    assert "someone/small: not comparable" in result.notes[2]


def test_what_a_suite_has_no_data_for_is_left_out(tmp_path):
    assert set(scored("wild", tmp_path)["wild"]) == {"named", "clipscore"}
    (tmp_path / "again").mkdir()
    result = scored("senticap", tmp_path / "again", "val")
    assert "gm2" not in result["positive"]
    assert "not made from pictures" in result.notes[-1]


def test_clipscore_averages_frames_and_counts_opposites_as_zero():
    clips = [np.array([[1, 0], [0, 1]]), np.array([[-1, 0]])]
    assert clipscore(clips, np.array([[1.0, 0], [1, 0]])) == pytest.approx(250 * 0.5**0.5 / 2)


def test_meteor_scores_every_line_in_one_start(java):
    java(FAKE_METEOR)
    assert java_scores("meteor", [LINE, LINE * 2]) == [25, 25]


def test_a_failing_java_is_a_reason_and_no_hang(java):
    java("sys.exit(1)")
    with pytest.raises(CannotRunError, match="Java program failed"):
        java_scores("meteor", [LINE])


def test_spice_is_not_started_where_it_would_download(java, tmp_path, monkeypatch):
    java("")
    monkeypatch.setattr(java_metrics, "package_folder", lambda: tmp_path)
    monkeypatch.delattr(java_metrics, "subprocess")
    with pytest.raises(CannotRunError, match="get_stanford_models"):
        java_scores("spice", [LINE])


@given(st.lists(st.text("ab c", max_size=12), min_size=1, max_size=5), st.tuples(*[st.sampled_from("abz")] * 2))
def test_the_trigram_models_probabilities_sum_to_one(sentences, context):
    model = TrigramModel(sentences)
    vocabulary = {*" ".join(sentences).split(), END, "unseen"}
    assert sum(model.probability(context, word) for word in vocabulary) == pytest.approx(1)


def test_perplexity_prefers_the_corpus_word_order():
    model = TrigramModel(["a dog runs to his love", "a cat runs to her love"])
    familiar, shuffled, strange = (model.perplexity([text]) for text in ("A dog runs to her love", "to dog a", "x y z"))
    assert familiar < shuffled < strange
