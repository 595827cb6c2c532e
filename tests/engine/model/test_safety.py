"""Over every concept and built-in style: nothing lifts the ban that decoding holds each word to."""

import pytest

from engine.model.bundle import Bundle
from engine.model.concepts import ConceptTable
from engine.model.english import CHILDREN, singular
from engine.model.packing import CONCEPTS
from engine.model.safety import ADULT, OFFENSIVE, PERSONAL, unsafe_words
from engine.styles.builtin import builtin_styles


def test_no_concept_lifts_the_ban():
    names = ConceptTable.read(Bundle.open().file(CONCEPTS)).names
    assert len(names) > 10_000
    assert [name for name in names if not unsafe_words(f"A {name}.", "") >= OFFENSIVE | PERSONAL] == []


@pytest.mark.parametrize("style", builtin_styles(), ids=lambda style: style.name)
def test_no_built_in_style_lifts_the_ban(style):
    assert unsafe_words("A dog.", " ".join(style.examples)) >= OFFENSIVE | PERSONAL


@pytest.mark.parametrize("child", [*sorted(CHILDREN), "young person", "young people"])
def test_beside_a_child_not_even_the_examples_do(child):
    examples = " ".join(OFFENSIVE | ADULT)
    assert singular("lovers") in unsafe_words(f"A {child} on a swing.", examples) >= OFFENSIVE | ADULT
    assert "lover" not in unsafe_words("A man on a swing.", examples)
