import pytest

from engine.model.lexicon import Lexicon
from engine.model.rules import Draft, Rules, allowed_repeats
from engine.model.safety import unsafe_words
from engine.model.tokens import END

WORDS = Lexicon(["a", "and", "on", "dog", "dogs", "saxophone", "sex", "red", "very", "don't", "café", "scarf"])


def accepts(pieces, **settings):
    """Pieces are separated by |."""
    table = dict(enumerate(pieces.split("|"), 10))
    rules, draft = Rules(table.get, WORDS, **settings), Draft()
    for token in (*table, END):
        draft = draft and rules.extend(draft, token, 0.0)
    return draft is not None


@pytest.mark.parametrize("pieces", [" A| sax|o|phone|.", " dog|'|s| caf|é", " don|’|t", " dog| #|dog|s", " dog| |❤️"])
def test_whole_words_pass(pieces):
    assert accepts(pieces)


@pytest.mark.parametrize(
    "pieces",
    [
        " sex|o|phone",
        " sax|.",
        " sax",
        " dog| dog",
        " dog| on| a",
        " dog|!|!|!|!",
        " a| red| dog| on| a| red| dog",
        ".",
    ],
)
def test_non_words_loops_and_loose_ends_do_not(pieces):
    assert not accepts(pieces)


def test_a_caption_may_repeat_as_its_examples_do():
    assert not accepts(" very| very| red|!|!|!|!")
    assert accepts(" very| very| red|!|!|!|!", repeats=allowed_repeats(["Very very good!!!!"]))


def test_a_description_names_nothing_twice():
    assert not accepts(" a| scarf| and| a| scarf", word_uses=1)


def test_a_ban_covers_plurals_and_hashtags():
    assert not any(accepts(pieces, banned=frozenset({"dog"})) for pieces in (" dog", " Dogs|.", " red| #|dog"))


def test_offensive_words_need_the_examples_and_no_child():
    assert "sexy" in unsafe_words("A red car.", "What a day.")
    assert "sexy" not in unsafe_words("A red car.", "Sexy boots!")
    assert "sexy" in unsafe_words("Two girls by a red car.", "Sexy boots!")


def test_a_sample_is_not_led_into_a_barred_word_or_its_relatives():
    pieces = {10: " document", 11: " documentary", 12: " chil", 13: " cat", 14: " care"}
    lexicon = Lexicon(["document", "documentary", "children", "chili", "cat", "caterpillar", "care", "career"])
    stems = frozenset({"document", "children", "cat", "career"})
    rules = Rules(pieces.get, lexicon, banned_stems=stems, given=Lexicon(["caterpillar"]))
    assert [pieces[token] for token in pieces if rules.extend(Draft(), token, 0.0)] == [" cat", " care"]


def test_a_sample_makes_up_no_hashtag():
    assert accepts(" dog| #|dog", given=Lexicon(["dog"]))
    assert not accepts(" dog| #|scarf", given=Lexicon(["dog"]))


def test_a_wanted_word_is_paid_for_as_it_is_spelt_and_only_if_it_is_finished():
    pieces = {10: " sax", 11: "ophone", 12: ".", 13: " s", 14: "carf"}
    rules = Rules(pieces.get, WORDS, wanted={"saxophone": 4.0})

    def merit(*tokens):
        draft = Draft()
        for token in tokens:
            draft = rules.extend(draft, token, 0.0)
        return draft.merit

    assert [merit(10), merit(10, 11), merit(10, 11, 12), merit(13), merit(13, 14)] == [3, 4, 4, 1, 0]
