from types import SimpleNamespace

import pytest

from engine.model.naming import Kinds, named

KINDS = Kinds({"afghan hound": ["dog"], "police dog": ["dog"], "astronaut": ["person"], "ostrich": ["bird"]})


def seen(leader):
    return SimpleNamespace(leader=leader, table=SimpleNamespace(numbers={"dog bed": 0}))


@pytest.mark.parametrize(
    ("text", "leader", "expected"),
    [
        ("A dog sitting on a couch.", ("afghan hound", 0.02), "An afghan hound sitting on a couch"),
        ("A small brown dog.", ("afghan hound", 0.02), "A small afghan hound"),
        ("Two dogs on a lawn.", ("afghan hound", 0.03), "Two afghan hounds on a lawn"),
        ("A fluffy dog.", ("afghan hound", 0.02), "A fluffy afghan hound"),
        ("A woman.", ("astronaut", 0.02), "An astronaut"),
    ],
)
def test_a_clear_concept_names_the_subject(text, leader, expected):
    assert named(text, seen(leader), KINDS) == expected


@pytest.mark.parametrize(
    ("text", "leader"),
    [
        ("A dog on a couch.", ("afghan hound", 0.005)),
        ("Two dogs on a lawn.", ("afghan hound", 0.02)),
        ("Two birds on a plain.", ("ostrich", 0.05)),
        ("A dog collar on a table.", ("afghan hound", 0.05)),
        ("A cat on a couch.", ("afghan hound", 0.05)),
        ("A dog on a couch.", ("couch", 0.05)),
        ("A dog beside a police car.", ("police dog", 0.05)),
        ("A dog and an afghan hound.", ("afghan hound", 0.05)),
        ("A woman holding a helmet.", ("astronaut", 0.05)),
        ("A dog bed.", ("afghan hound", 0.05)),
        ("A bird of paradise.", ("ostrich", 0.05)),
        ("Two.", ("afghan hound", 0.05)),
    ],
)
def test_a_caption_is_otherwise_left_alone(text, leader):
    assert named(text, seen(leader), KINDS) == text


def test_kinds_survive_packing():
    assert Kinds.from_bytes(KINDS.to_bytes()) == KINDS
