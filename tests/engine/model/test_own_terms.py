import pytest

from engine.model.own_terms import completed, respelt


@pytest.mark.parametrize(
    ("text", "whole"),
    [
        ("A falcon launch on a pad", "A Falcon launch vehicle on a pad"),
        ("A falcon launch vehicle", "A falcon launch vehicle"),
        ("A falcon on a pad", "A falcon on a pad"),
        ("A falcon launching", "A falcon launching"),
    ],
)
def test_only_two_words_of_a_term_or_more_are_completed(text, whole):
    assert completed(text, "Falcon launch vehicle") == whole


@pytest.mark.parametrize(
    ("text", "term"),
    [("A statue of a woman.", "statue of liberty"), ("A black and white bird.", "black and white warbler")],
)
def test_a_phrase_that_goes_on_otherwise_is_left(text, term):
    assert completed(text, term) == text


def test_a_term_is_spelt_as_listed_even_in_the_plural():
    assert respelt(r"Two ac\dc mugs by an ac\dc mugshot", r"AC\DC mug") == r"Two AC\DC mugs by an ac\dc mugshot"
