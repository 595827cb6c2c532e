import numpy as np
import pytest

from engine.model.borrowing import borrow, lenders
from engine.model.bundle import Bundle
from engine.model.concepts import ConceptTable
from engine.model.habits import EMOJI, LOWER, UNSTOPPED, habits_of, typed
from engine.model.packing import CONCEPTS
from engine.model.precedents import Precedent, Precedents

REWRITES = [
    ("A dog on a lawn.", "A dog on a lawn, wagging for joy.", 1),
    ("A dog on a lawn.", "A dog on a lawn. What a dog!", 1),
    ("A cake on a plate.", "A cake on a plate. Dig in!", 1),
    ("A bus.", "Oh, look, a bus!", 2),
    ("A man on a bench.", "A man on a bench, lost in his thoughts.", 2),
    ("Two cats.", "Two cats. They know.", 2),
    ("Fries in a box.", "Crispy fries in a box.", 2),
]


@pytest.fixture(scope="module")
def borrowed():
    table = ConceptTable.read(Bundle.open().file(CONCEPTS))
    offered = lenders([(Precedent.of(*row), 0.6) for row in REWRITES], table)
    return lambda plain: {draft.text for draft in borrow(plain, offered, table, 9, "seed")}


@pytest.mark.parametrize(
    ("plain", "expected"),
    [
        ("A horse.", {"A horse, wagging for joy.", "Oh, look, a horse!"}),
        ("A pizza.", {"A pizza. Dig in!", "Oh, look, a pizza!"}),
        ("Cows in a field.", {"Cows in a field. They know."}),
        ("A man skiing.", {"A man skiing, lost in his thoughts."}),
        ("A woman skiing.", set()),
        ("A boy skiing.", set()),
        ("❤️", set()),
    ],
)
def test_a_thought_goes_only_to_a_subject_that_it_suits(borrowed, plain, expected):
    assert borrowed(plain) == expected


def test_a_reworded_caption_is_no_precedent():
    assert Precedent.of("A dog runs.", "A happy dog runs.", 0) is None


def test_precedents_are_found_by_likeness_after_storing(tmp_path):
    rows = [Precedent.of(*row) for row in REWRITES[:3]]
    (tmp_path / "stored").write_bytes(Precedents(rows, np.eye(3)).to_bytes())
    found = Precedents.read(tmp_path / "stored").nearest(np.array([0.0, 0.6, 0.8]), 2)
    assert found == [(rows[2], pytest.approx(0.8)), (rows[1], pytest.approx(0.6))]


def test_habits_are_what_nearly_all_examples_do():
    habits = habits_of(["a big mug 🌿 #shop", "a small apron 🍰 #shop"])
    assert habits == {LOWER, UNSTOPPED, EMOJI, "#", "#shop"}
    assert typed("A TV. What fun, I think.", habits) == "a TV. what fun, I think"
