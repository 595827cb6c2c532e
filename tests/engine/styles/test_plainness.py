from pathlib import Path

import pytest

from engine.styles.builtin import builtin_styles
from engine.styles.plainness import seems_plain

PLAIN = [
    "A brown dog runs along a sandy beach.",
    "Two people sit on a bench in a park.",
    "a cup of coffee and a slice of cake on a wooden table",
    "A red tram crosses a bridge at night.",
    "A hiker looks out over snowy mountains.",
]
SHIPPED = {style.name: style.examples for style in builtin_styles()} | {
    path.name: path.read_text(encoding="utf-8").splitlines()
    for path in (Path(__file__).parents[3] / "examples").glob("*.txt")
}


def test_plain_captions_are_noticed():
    assert seems_plain(PLAIN)
    assert seems_plain(PLAIN[:1])
    assert seems_plain([*PLAIN, "What a day!"])


@pytest.mark.parametrize("form", ["{}!", "{} 🌿", "{} #daily", "sks style, {}", "{}, by Acme Studio", "lovely, {}"])
def test_a_mark_a_formula_or_a_word_is_a_style(form):
    assert not seems_plain([form.format(plain.rstrip(".")) for plain in PLAIN])


def test_capitals_are_a_style():
    assert not seems_plain([plain.upper() for plain in PLAIN])


@pytest.mark.parametrize("name", SHIPPED)
def test_no_shipped_style_is_taken_for_plain(name):
    assert not seems_plain(SHIPPED[name])
