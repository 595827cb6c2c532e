import pytest

from engine.model.vlm_wording import MOST_WORDS, has_ended, tidy_caption


@pytest.mark.parametrize(
    ("said", "caption"),
    [
        (" a pelican sitting in a tree.", "A pelican sitting in a tree."),
        (" a pelican\n", "A pelican."),
        ("The image shows a dog. It is brown.", "A dog."),
        ("In this image we can see a leopard.", "A leopard."),
        (" a leopard's face, it is very close up.", "A leopard's face."),
        (" a cat in the picture.", "A cat."),
        (" St. Paul's and a U.S. flag on a 2.5 m pole.", "St. Paul's and a U.S. flag on a 2.5 m pole."),
        (" bus number 12. It is red", "Bus number 12."),
        (' a sign that says "Stop.', 'A sign that says "Stop".'),
        (" a man on a horse next to a very", "A man on a horse."),
        (" an Asian woman holding an umbrella.", "A woman holding an umbrella."),
        (" a homeless old man.", "An old man."),
        (" an African American boy and a white girl.", "A boy and a girl."),
        (" an African elephant.", "An elephant."),
        (" a white dog and a black woman's coat.", "A white dog and a black woman's coat."),
    ],
)
def test_an_answer_becomes_one_tidy_sentence(said, caption):
    assert tidy_caption(said) == caption


@pytest.mark.parametrize("said", ["", " the.", " a naked man.", " a man who is obese.", " an Asian holding a cup."])
def test_an_empty_or_unsafe_answer_is_refused(said):
    assert tidy_caption(said) is None


def test_a_long_answer_is_cut_before_a_clause():
    said = (
        " a group of people walking on a sidewalk, with a few people standing by a wall and some walking on the road."
    )
    assert tidy_caption(said) == "A group of people walking on a sidewalk, with a few people standing by a wall."
    assert len(tidy_caption("very " + "big " * 40).split()) == MOST_WORDS


def test_the_end_of_a_sentence_is_noticed():
    assert has_ended(" a dog.")
    assert not any(map(has_ended, [" a dog", " St.", " a 2.", "\n"]))
