import pytest

from engine.styles.builtin import builtin_styles
from engine.styles.language import seems_english


@pytest.mark.parametrize(
    "text",
    [
        "Un perro corre por la playa al atardecer.",
        "Ein Hund läuft über die Wiese und bellt.",
        "Le chat dort sur une chaise.",
        "Собака бежит по берегу.",
        "犬が浜辺を走っています。",
    ],
)
def test_other_languages(text):
    assert not seems_english([text])


@pytest.mark.parametrize("text", ["Mug, stoneware, blue.", "Crème brûlée at the café de la Paix in my dreams", "🌿"])
def test_terse_or_borrowed_english(text):
    assert seems_english([text])


def test_built_in_styles_are_english():
    assert all(seems_english(style.examples) for style in builtin_styles())
