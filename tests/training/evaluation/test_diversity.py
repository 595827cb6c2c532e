import pytest

from engine.values import Styled, Wording
from tests.echo_captioner import EchoCaptioner
from tests.scoring_sets import GREYS, scoring_sets
from training.evaluation.diversity import across_photos, diversity, style_phrase, within_photos
from training.evaluation.results import Scored


def variants(plain, *captions):
    return [Scored("part", "id", "style", plain, caption) for caption in captions]


@pytest.mark.parametrize(
    ("caption", "phrase"),
    [
        ("A dog runs on the sand, to meet a lover.", "to meet a lover"),
        ("A happy dog dances on the sand", "happy dances"),
        ("On the sand, a dog runs free.", "free"),
        ("A DOG runs on the sand!", ""),
    ],
)
def test_the_style_phrase_is_what_a_caption_adds(caption, phrase):
    assert style_phrase("A dog runs on the sand.", caption) == tuple(phrase.split())


def test_repeated_empty_and_missing_variants_are_not_distinct():
    group = variants("red car", "red car in love", "in love, red car", "car in bloom", "red car")
    assert within_photos([group], 5) == pytest.approx(
        {"distinct": 40, "div1": 3 / 6, "div2": 2 / 3, "kept": 87.5, "least_kept": 50}
    )


def test_across_photos_takes_only_scenes_with_ten():
    dogs = variants("a dog", *["a dog in love"] * 10)
    cats = variants("a cat", "a cat purrs", "a cat naps")
    assert across_photos(dogs + cats) == {"scene_distinct": 10, "entropy": 1}
    assert across_photos(cats) == {"scene_distinct": 100, "entropy": 1}


def test_the_suite_asks_for_five_romantic_variants(tmp_path):
    class Varied(EchoCaptioner):
        def restyle(self, plains, style, wording):
            texts = [tuple(f"{plain} so take{n}" for n in range(wording.variants)) for plain in plains]
            return [Styled(group[0], group, 1) for group in texts]

    result = diversity(Varied(), scoring_sets(tmp_path), "test", Wording())
    assert len(result.captions) == 5 * len(GREYS)
    assert [result["romantic"][name] for name in ("distinct", "div1", "div2")] == pytest.approx([100, 0.6, 1])
