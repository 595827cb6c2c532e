import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.trimming import mentions, shorten, without, word_count

CAPTION = "A brown dog chasing a ball on the beach near an old pier."
texts = st.lists(st.sampled_from([*CAPTION.split(), "dogs,", "❤️", "#dog", "something"]), min_size=1, max_size=15).map(
    " ".join
)


@pytest.mark.parametrize(
    ("most", "expected"),
    [(13, CAPTION), (10, "A brown dog chasing a ball on the beach."), (6, "A brown dog chasing a ball."), (1, "Dog.")],
)
def test_shortening_drops_whole_phrases(most, expected):
    assert shorten(CAPTION, most) == expected


@pytest.mark.parametrize(
    ("avoid", "expected"),
    [
        ("old", "A brown dog chasing a ball on the beach near a pier."),
        ("Beaches", "A brown dog chasing a ball near an old pier."),
        ("dog", "Something chasing a ball on the beach near an old pier."),
        ("old pier", "A brown dog chasing a ball on the beach."),
    ],
)
def test_avoiding_leaves_a_sentence(avoid, expected):
    assert without(CAPTION, [avoid]) == expected


@given(texts, st.integers(1, 12))
def test_the_cap_always_holds(text, most):
    assert 1 <= word_count(shorten(text, most)) <= most


@given(
    texts, st.lists(st.sampled_from(["dog", "a", "an", "the beach", "❤️", "something", "on"]), min_size=1, max_size=3)
)
def test_avoided_words_are_always_gone(text, avoid):
    assert not mentions(without(text, avoid), avoid)
