import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.model.tuned.pieces import Pieces, signs_of
from tests.tiny_llama import real_llama


@pytest.fixture(scope="module")
def pieces():
    return Pieces(real_llama())


def spelt(pieces, text, known):
    written, pending = "", b""
    for token in pieces.encode(text):
        if not (outcome := pieces.spell(pending, token, signs_of(known))):
            return None
        written, pending = written + outcome[0], outcome[1]
    return written


@given(st.lists(st.sampled_from(["a", " cat", "🥐", "👩‍🍳", "ñ", " —", "中", "<|endoftext|>", "#"])).map("".join))
def test_the_users_own_signs_can_be_spelt(pieces, text):
    assert spelt(pieces, text, text) == text


@pytest.mark.parametrize("text", ["A cake 🎂", "A café", "Two\nlines", "A\ttab"])
def test_no_other_sign_can(pieces, text):
    assert spelt(pieces, text, "🥐 ñ\n\t") is None


def test_a_special_token_is_no_text(pieces):
    assert pieces.spell(b"", 0, frozenset()) is None
