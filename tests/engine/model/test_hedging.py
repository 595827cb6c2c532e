from types import SimpleNamespace

import pytest

from engine.model import hedging
from engine.model.hedging import hedge
from engine.model.rules import Draft, units_of
from engine.model.trimming import shortenings


class Picture:
    table = SimpleNamespace(numbers={"red panda": 0})
    subject = ("red", "panda")
    nouns = ("bench", "umbrella")

    def __init__(self, chances):
        self.chance = lambda word: chances.get(word, 0.0)


@pytest.fixture
def hedged(monkeypatch):
    def run(text, doubtful="", **chances):
        def risk(evidence, word, before, surprise, trust):
            return 0.0 if word in hedging.FUNCTION_WORDS or word == "." else 0.9 if word in doubtful.split() else 0.1

        monkeypatch.setattr(hedging, "word_risk", risk)
        units = tuple(units_of(text))
        return hedge(Draft(text, units, marks=(0.0,) * len(units)), Picture(chances), 0.3)

    return run


@pytest.mark.parametrize(
    ("text", "doubtful", "expected"),
    [
        ("A dog sitting on a couch.", "", "A dog sitting on a couch."),
        ("A dog that is sitting on a couch.", "sitting", "A dog on a couch."),
        ("A dog that is sitting on a couch.", "sitting couch", "A dog."),
        ("A dog running on grass near a fence.", "fence", "A dog running on grass."),
        ("Two cats sitting on a chair.", "chair", "Two cats."),
        ("A red umbrella on a beach.", "red", "An umbrella on a beach."),
        ("A red panda.", "red", "A red panda."),
        ("A dog on a wooden bench.", "wooden", "A dog on a bench."),
        ("A man and a woman on a bench.", "woman", "People on a bench."),
        ("A dog with its tongue out.", "", "A dog with its tongue out."),
        ("A black and white cat.", "black", "A black and white cat."),
        ("Two dogs on a beach.", "two", "dogs on a beach."),
        ("A tall building on a hill.", "building", "A tall building on a hill."),
        ("A cat on a sofa eating a fish.", "eating fish", "A cat on a sofa."),
    ],
)
def test_doubtful_words_go_and_the_rest_still_reads(hedged, text, doubtful, expected):
    assert hedged(text, doubtful).text == expected


@pytest.mark.parametrize(
    ("text", "chances", "expected"),
    [
        ("A man on a bike.", {"man": 0.6, "woman": 0.05}, "A man on a bike."),
        ("A man on a bike.", {"man": 0.3, "woman": 0.3}, "A person on a bike."),
        ("Two men on a bike.", {"men": 0.3, "boy": 0.3}, "Two people on a bike."),
        ("A little boy on a bike.", {"boy": 0.4, "girl": 0.4}, "A little child on a bike."),
        ("A little boy on a bike.", {"boy": 0.4, "man": 0.4}, "A young person on a bike."),
    ],
)
def test_sex_and_age_are_named_only_when_sure(hedged, text, chances, expected):
    assert hedged(text, **chances).text == expected


def test_truth_is_of_what_is_left(hedged):
    assert hedged("A dog on grass near a fence.", "fence").truth == pytest.approx(0.81)


def test_no_cut_parts_a_tongue_from_its_out():
    assert shortenings("A dog with its tongue out.") == ["A dog."]
