import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.tokens import UNKNOWN, Vocabulary
from tests.tiny_training import real_t5


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(real_t5())


def round_trip(vocabulary, text):
    symbols = vocabulary.symbols([text])
    tokens = vocabulary.encode(text, symbols)
    assert UNKNOWN not in tokens
    return vocabulary.decode(tokens, symbols)


@pytest.mark.parametrize(
    "text", ["Jalapeño ❤️ øl… ½ price™", "👩‍👩‍👧 🇯🇵 {a} <b> ~c", "</s> <extra_id_0> ▁", "猫 and кошка"]
)
def test_what_t5_lacks_survives(vocabulary, text):
    assert round_trip(vocabulary, text) == text


@given(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.just(" "), max_size=30))
def test_any_text_survives(vocabulary, text):
    assert round_trip(vocabulary, text) == " ".join(unicodedata.normalize("NFC", text).split())


def test_too_many_symbols_are_noticed(vocabulary):
    text = "".join(chr(0x4E00 + n) for n in range(100))
    assert not vocabulary.covers(text, vocabulary.symbols([text]))
